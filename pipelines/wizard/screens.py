"""The wizard's screens, their order, and what they all share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any

from django.db import DatabaseError
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse

from config.web.pages import PageRequest, View, editable, embeddable
from connectors.models import Connector
from pipelines.dialects.base import Resolver
from pipelines.models import Draft
from pipelines.wizard import drafts
from pipelines.wizard.setup import Setup
from tdm.models import Tdm


@dataclass(frozen=True)
class Screen:
    name: str
    label: str
    is_done: Callable[[Draft], bool]
    asks_for: tuple[str, ...] = ()
    """Where all of these are fixed, the screen is left out."""


def _has_connectors(draft: Draft) -> bool:
    return {*draft.document, *draft.parsed_setup.fixed}.issuperset(CONNECTORS.asks_for)


def _has_seen_file(draft: Draft) -> bool:
    # A pipeline that is being edited can have its schedule changed without a sample.
    return {"tdmId", "mappings"} <= draft.document.keys() and bool(draft.pipeline_id or "accepted" in draft.state)


def _has_source(draft: Draft) -> bool:
    return _has_seen_file(draft) and "source_is_unchecked" not in draft.state


FILE = Screen("file", "File", _has_seen_file)
SOURCE = Screen("source", "Source", _has_source)
CONNECTORS = Screen("connectors", "Connectors", _has_connectors, ("name", "inputConnectorId", "outputConnectorId"))
SCREENS = [
    CONNECTORS,
    Screen("model", "Data model", lambda draft: "tdmId" in draft.document or "new_model" in draft.state, ("tdmId",)),
    SOURCE,
    FILE,
    Screen(
        "mapping",
        "Mapping",
        lambda draft: bool(draft.state.get("mapped") or draft.pipeline_id) and bool(draft.document["mappings"]),
        ("mappings",),
    ),
    Screen("review", "Review", lambda draft: True),
    Screen("schedule", "Finish", lambda draft: False),
]


def screens_of(draft: Draft) -> list[Screen]:
    setup = draft.parsed_setup
    asking = [screen for screen in SCREENS if not (screen.asks_for and set(setup.fixed).issuperset(screen.asks_for))]
    is_fetched = drafts.is_fetched(draft)
    # What is fetched for a preview is never loaded, so there is nothing to edit by hand.
    has_review = setup.loads_file != "never" and (not is_fetched or draft.delivery_id)
    left_out = ("file" if is_fetched else "source", "" if has_review else "review")
    return [screen for screen in asking if screen.name not in left_out]


def _step_of(screen: Screen, screens: list[Screen]) -> Screen:
    """With an input that is fetched from, the file screen is a detour from the source screen."""
    return SOURCE if screen is FILE and SOURCE in screens else screen


def url_of(draft: Draft, screen: Screen) -> str:
    return reverse(f"wizard-{screen.name}", args=[draft.pk])


def first_open(draft: Draft) -> Screen:
    return next(screen for screen in screens_of(draft) if not screen.is_done(draft))


@dataclass
class Wizard:
    """One request to one screen."""

    request: PageRequest
    draft: Draft
    screen: Screen

    @property
    def data(self) -> Any:
        return self.request.POST if self.request.method == "POST" else None

    @property
    def is_refresh(self) -> bool:
        """A field changed and the screen is to be drawn again. Nobody asked to go on."""
        return "refresh" in self.request.POST

    @cached_property
    def setup(self) -> Setup:
        return self.draft.parsed_setup

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.request.actor, self.draft.customer)

    @cached_property
    def tdm(self) -> Tdm:
        return self.resolver.tdm(self.draft.document["tdmId"], "")

    @cached_property
    def input(self) -> Connector | None:
        return drafts.input_of(self.draft)

    @cached_property
    def time_zone(self) -> str:
        return str(self.draft.document.get("scheduleConfig", {}).get("timezone") or self.draft.customer.timezone)

    @property
    def steps(self) -> list[dict[str, Any]]:
        screens = screens_of(self.draft)
        reachable, own = screens.index(first_open(self.draft)), screens.index(_step_of(self.screen, screens))
        return [
            {
                "label": screen.label,
                "url": url_of(self.draft, screen) if place <= reachable else "",
                "is_current": place == own,
                "is_past": place < own,
            }
            for place, screen in enumerate(screens)
        ]

    @property
    def back_url(self) -> str:
        screens = screens_of(self.draft)
        if self.screen not in screens:
            return url_of(self.draft, SOURCE)
        place = screens.index(self.screen)
        return url_of(self.draft, screens[place - 1]) if place else ""

    def render(self, template: str = "", **context: Any) -> HttpResponse:
        context |= {"wizard": self, "draft": self.draft, "fixed": self.setup.fixed}
        return render(self.request, f"wizard/{template or self.screen.name}.html", context)

    def again(self) -> HttpResponse:
        return redirect(url_of(self.draft, self.screen))

    def onward(self) -> HttpResponse:
        screens = screens_of(self.draft)
        following = screens[screens.index(_step_of(self.screen, screens)) + 1]
        # On the way forward, a review with nothing to show is passed over.
        return redirect(url_of(self.draft, following) + ("?onward" if following.name == "review" else ""))


def screen(name: str) -> Callable[[Callable[[Wizard], HttpResponseBase]], View]:
    own = next(screen for screen in SCREENS if screen.name == name)

    def decorate(view: Callable[[Wizard], HttpResponseBase]) -> View:
        @embeddable("edit")
        @wraps(view)
        def in_order(request: PageRequest, pk: str) -> HttpResponseBase:
            draft = editable(request, Draft, pk)
            try:
                return shown(request, draft)
            except DatabaseError:
                if Draft.unscoped.filter(pk=pk).exists():
                    raise
                # It was finished or cancelled meanwhile, and the page has moved on.
                return HttpResponse(status=204) if request.htmx else redirect("pipelines")

        def shown(request: PageRequest, draft: Draft) -> HttpResponseBase:
            drafts.forget_deleted(draft)
            unfinished, step = first_open(draft), _step_of(own, screens := screens_of(draft))
            if step not in screens or SCREENS.index(unfinished) < SCREENS.index(step):
                return redirect(url_of(draft, unfinished))
            if draft.state.get("screen") != name:
                draft.state["screen"] = name
                draft.save(update_fields=["state", "updated_at"])
            return view(Wizard(request, draft, own))

        return in_order

    return decorate
