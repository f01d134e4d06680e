"""What every page does: find the actor, and show errors in plain words."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from config.access.actors import Actor
from config.access.scoping import Scoped
from config.core.errors import HeadraceError
from config.web.api.problems import problem_of
from config.web.error_pages import error_page

P = ParamSpec("P")
ModelT = TypeVar("ModelT", bound=Scoped)

ROWS_PER_PAGE = 50


class PageRequest(HttpRequest):
    actor: Actor
    htmx: HtmxDetails


def page(view: Callable[Concatenate[PageRequest, P], HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    @wraps(view)
    def guarded(request: PageRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponseBase:
        if not request.user.is_authenticated:
            login = redirect_to_login("/" if request.htmx else request.get_full_path())
            return HttpResponseClientRedirect(login.url) if request.htmx else login
        request.actor = Actor(request.user.get_username(), customer_id=None)
        try:
            response = view(request, *args, **kwargs)
        except HeadraceError as error:
            response = _refusal(request, error)
        add_never_cache_headers(response)
        return response

    return guarded


def _refusal(request: PageRequest, error: HeadraceError) -> HttpResponseBase:
    came_from = request.headers.get("Referer", "")
    if request.method == "POST" and url_has_allowed_host_and_scheme(came_from, request.get_host()):
        messages.error(request, str(error))
        return HttpResponseClientRedirect(came_from) if request.htmx else redirect(came_from)
    found = problem_of(error)
    assert found
    return error_page(request, found)


def visible(request: PageRequest, model: type[ModelT], pk: str) -> ModelT:
    return get_object_or_404(model.objects.visible_to(request.actor), pk=pk)


def editable(request: PageRequest, model: type[ModelT], pk: str) -> ModelT:
    return get_object_or_404(model.objects.editable_by(request.actor), pk=pk)


def paged(request: HttpRequest, rows: QuerySet[Any] | range) -> Page[Any]:
    return Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page"))
