"""Requests from the iframe. They carry a token, and neither send nor get a cookie."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponseBase

from config.access.roles import role_of

HOST_ORIGIN_HEADER = "X-Host-Origin"


def bearer(request: HttpRequest) -> str:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def is_embedded(request: HttpRequest) -> bool:
    return HOST_ORIGIN_HEADER in request.headers


def cookieless_embed(respond: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not is_embedded(request):
            return respond(request)
        # Without cookies there is no log-in to forge a request with, nor one for the token to borrow.
        request.COOKIES = {}
        request._dont_enforce_csrf_checks = True  # type: ignore[attr-defined]
        response = respond(request)
        response.cookies.clear()
        return response

    return middleware


def layout(request: HttpRequest) -> dict[str, Any]:
    """A context processor: the iframe changes only the outer shell of a page."""
    return {
        "layout": "layouts/embedded.html" if is_embedded(request) else "layouts/site.html",
        # An error page can be drawn before the log-in has been looked at.
        "staff_role": lambda: role_of(request.user) if hasattr(request, "user") else None,
    }
