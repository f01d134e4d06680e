"""The wizard's screens, their order, and what they all share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse

from config.web.pages import PageRequest, editable, page
from pipelines.models import Draft


@dataclass(frozen=True)
class Screen:
    name: str
    label: str
    is_done: Callable[[Draft], bool]


def _has(*fields: str) -> Callable[[Draft], bool]:
    return lambda draft: all(field in draft.document for field in fields)


SCREENS = [
    Screen("connectors", "Connectors", _has("name", "inputConnectorId", "outputConnectorId")),
    Screen("model", "Data model", lambda draft: _has("tdmId")(draft) or bool(draft.state.get("new_model"))),
    # A pipeline that is being edited can have its schedule changed without a sample.
    Screen("file", "File", lambda draft: _has("tdmId", "mappings")(draft)),
    Screen("mapping", "Mapping", lambda draft: bool(draft.document.get("mappings"))),
    Screen("schedule", "Schedule", lambda draft: False),
]


def url_of(draft: Draft, screen: Screen) -> str:
    return reverse(f"wizard-{screen.name}", args=[draft.pk])


def first_open(draft: Draft) -> Screen:
    return next(screen for screen in SCREENS if not screen.is_done(draft))


@dataclass(frozen=True)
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

    @property
    def steps(self) -> list[dict[str, Any]]:
        reachable = SCREENS.index(first_open(self.draft))
        return [
            {
                "label": screen.label,
                "url": url_of(self.draft, screen) if place <= reachable else "",
                "is_current": screen is self.screen,
                "is_past": place < SCREENS.index(self.screen),
            }
            for place, screen in enumerate(SCREENS)
        ]

    @property
    def back_url(self) -> str:
        place = SCREENS.index(self.screen)
        return url_of(self.draft, SCREENS[place - 1]) if place else ""

    def render(self, template: str = "", **context: Any) -> HttpResponse:
        return render(
            self.request, f"wizard/{template or self.screen.name}.html", {"wizard": self, "draft": self.draft} | context
        )

    def again(self) -> HttpResponse:
        return redirect(url_of(self.draft, self.screen))

    def onward(self) -> HttpResponse:
        return redirect(url_of(self.draft, SCREENS[SCREENS.index(self.screen) + 1]))


def screen(name: str) -> Callable[[Callable[[Wizard], HttpResponseBase]], Callable[..., HttpResponseBase]]:
    own = next(screen for screen in SCREENS if screen.name == name)

    def decorate(view: Callable[[Wizard], HttpResponseBase]) -> Callable[..., HttpResponseBase]:
        @page
        @wraps(view)
        def in_order(request: PageRequest, pk: str) -> HttpResponseBase:
            draft = editable(request, Draft, pk)
            if SCREENS.index(unfinished := first_open(draft)) < SCREENS.index(own):
                return redirect(url_of(draft, unfinished))
            return view(Wizard(request, draft, own))

        return in_order

    return decorate
