"""Errors that no view handled: a problem for the API, and a page for people."""

from collections.abc import Callable
from contextlib import suppress
from typing import cast

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import Resolver404, resolve

from config.core.errors import HeadraceError
from config.web.api.problems import Problem, headers_of, problem, problem_of, respond


def error_page(request: HttpRequest, found: Problem) -> HttpResponse:
    if request.path.startswith("/v1/"):
        return respond(found)
    page = render_to_string("error.html", {"problem": found}, request)
    return HttpResponse(page, status=found.status, headers=headers_of(found))


def refuse_nul(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware. PostgreSQL cannot even search for this character."""

    def guarded(request: HttpRequest) -> HttpResponse:
        if "%00" in request.get_full_path():
            return _in_the_view_s_words(request, HeadraceError("bad_request", "The address holds a NUL character."))
        return get_response(request)

    return guarded


def _in_the_view_s_words(request: HttpRequest, error: HeadraceError) -> HttpResponse:
    """Some calls answer with the bodies of their own specs."""
    with suppress(Resolver404, AttributeError):
        view = resolve(request.path_info).func.cls()  # type: ignore[attr-defined]
        return cast(HttpResponse, view.get_exception_handler()(error, {"request": request}))
    return error_page(request, problem(400, error.code, str(error)))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig) and (found := problem_of(exception)):
        return error_page(request, found)
    detail = "The request is malformed or too large, or names a host that HEADRACE_URL does not."
    return error_page(request, problem(400, "bad_request", detail))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, problem(404, "not_found", "There is nothing at this address."))


def server_error(request: HttpRequest) -> HttpResponse:
    return error_page(request, problem(500, "internal", "Something went wrong in Headrace. Its log has the details."))
