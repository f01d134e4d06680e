"""The wizard's screens, their order, and what they all share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse

from config.web.pages import PageRequest, View, editable, embeddable
from pipelines.dialects.base import Resolver
from pipelines.models import Draft
from pipelines.wizard.drafts import forget_deleted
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


CONNECTORS = Screen("connectors", "Connectors", _has_connectors, ("name", "inputConnectorId", "outputConnectorId"))
SCREENS = [
    CONNECTORS,
    Screen("model", "Data model", lambda draft: "tdmId" in draft.document or "new_model" in draft.state, ("tdmId",)),
    Screen("file", "File", _has_seen_file),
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
    return [screen for screen in asking if screen.name != "review" or setup.loads_file != "never"]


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

    @property
    def steps(self) -> list[dict[str, Any]]:
        screens = screens_of(self.draft)
        reachable, own = screens.index(first_open(self.draft)), screens.index(self.screen)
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
        place = screens.index(self.screen)
        return url_of(self.draft, screens[place - 1]) if place else ""

    def render(self, template: str = "", **context: Any) -> HttpResponse:
        context |= {"wizard": self, "draft": self.draft, "fixed": self.setup.fixed}
        return render(self.request, f"wizard/{template or self.screen.name}.html", context)

    def again(self) -> HttpResponse:
        return redirect(url_of(self.draft, self.screen))

    def onward(self) -> HttpResponse:
        screens = screens_of(self.draft)
        following = screens[screens.index(self.screen) + 1]
        # On the way forward, a review with nothing to show is passed over.
        return redirect(url_of(self.draft, following) + ("?onward" if following.name == "review" else ""))


def screen(name: str) -> Callable[[Callable[[Wizard], HttpResponseBase]], View]:
    own = next(screen for screen in SCREENS if screen.name == name)

    def decorate(view: Callable[[Wizard], HttpResponseBase]) -> View:
        @embeddable("edit")
        @wraps(view)
        def in_order(request: PageRequest, pk: str) -> HttpResponseBase:
            draft = editable(request, Draft, pk)
            forget_deleted(draft)
            unfinished = first_open(draft)
            if own not in screens_of(draft) or SCREENS.index(unfinished) < SCREENS.index(own):
                return redirect(url_of(draft, unfinished))
            if draft.state.get("screen") != name:
                draft.state["screen"] = name
                draft.save(update_fields=["state", "updated_at"])
            return view(Wizard(request, draft, own))

        return in_order

    return decorate
