"""What every page does: find the actor, and show errors in plain words."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails
from rest_framework.permissions import SAFE_METHODS

from config.access.actors import Actor
from config.access.keys import NotAuthenticated
from config.access.rates import count_request_of
from config.access.roles import actor_for_user
from config.access.scoping import Scoped
from config.access.tokens import actor_for_token
from config.core.errors import HeadraceError
from config.web.api.problems import headers_of, problem_of
from config.web.embedding import HOST_ORIGIN_HEADER, bearer, is_embedded
from config.web.error_pages import error_page

ModelT = TypeVar("ModelT", bound=Scoped)
View = Callable[..., HttpResponseBase]

ROWS_PER_PAGE = 50
_FOR_THE_EMBEDDED = {
    "token_expired": "Your session has expired. Reload the page to go on: your work is saved.",
    "token_revoked": "Your session has ended. Reload the page to go on: your work is saved.",
    "misconfigured": "This importer is not set up correctly. Please tell the site's support.",
}


class Misconfigured(HeadraceError):
    """The host page's mistake. Its developer gets the details in the console, and its user a plain word."""


class PageRequest(HttpRequest):
    actor: Actor
    htmx: HtmxDetails


token_readers: dict[str, Callable[[PageRequest], Actor]] = {}
"""By prefix, other tokens than the embed's. Each judges the page that is asked for."""


def _read_embed_token(request: PageRequest) -> Actor:
    return actor_for_token(bearer(request), request.headers[HOST_ORIGIN_HEADER])


def page(view: View) -> View:
    """For staff alone. A viewer can only GET it."""
    return _guarded(view, lambda actor: actor.require_staff("see this page"))


def embeddable(right: str) -> Callable[[View], View]:
    """For staff, and in the iframe for a token, with this right."""
    return lambda view: _guarded(view, lambda actor: actor.require(right))


def _guarded(view: View, admit: Callable[[Actor], None]) -> View:
    @wraps(view)
    def guarded(request: PageRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not is_embedded(request) and not request.user.is_authenticated:
            login = redirect_to_login("/" if request.htmx else request.get_full_path())
            return HttpResponseClientRedirect(login.url) if request.htmx else login
        try:
            if is_embedded(request):
                request.actor = token_readers.get(bearer(request)[:4], _read_embed_token)(request)
                count_request_of(request.actor)
            else:
                request.actor = actor_for_user(request.user)
                request.actor.require("read" if request.method in SAFE_METHODS else "write")
            admit(request.actor)
            response = view(request, *args, **kwargs)
        except HeadraceError as error:
            response = _refusal(request, error)
        add_never_cache_headers(response)
        return response

    guarded.is_guarded = True  # type: ignore[attr-defined]
    return guarded


def _refusal(request: PageRequest, error: HeadraceError) -> HttpResponse:
    found = problem_of(error)
    assert found
    if not request.htmx:
        return error_page(request, found)
    plain = _FOR_THE_EMBEDDED["misconfigured"] if isinstance(error, NotAuthenticated | Misconfigured) else found.detail
    # The page stays as it is, with whatever was typed into it, and gets a notice.
    response = render(
        request, "parts/refusal.html", {"text": _FOR_THE_EMBEDDED.get(found.code, plain)}, status=found.status
    )
    for name, value in headers_of(found).items():
        response[name] = value
    response["HX-Retarget"], response["HX-Reselect"] = "#notices", ".notice"
    response["HX-Reswap"], response["HX-Push-Url"] = "innerHTML show:window:top", "false"
    response["X-Problem"] = json.dumps({"code": found.code, "detail": found.detail[:1000]})
    return response


def visible(request: PageRequest, model: type[ModelT], pk: str) -> ModelT:
    return get_object_or_404(model.objects.visible_to(request.actor), pk=pk)


def editable(request: PageRequest, model: type[ModelT], pk: str) -> ModelT:
    return get_object_or_404(model.objects.editable_by(request.actor), pk=pk)


def paged(request: HttpRequest, rows: QuerySet[Any] | range, size: int = ROWS_PER_PAGE) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))
