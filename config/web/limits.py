"""Refusals that come before any work: of bodies that are too large, and of log-ins that failed too often."""

import ipaddress
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from config.access.rates import TooOften
from config.web.api.problems import problem, problem_of
from config.web.embedding import is_embedded
from config.web.error_pages import error_page

_MOST_BYTES_OF_STRANGERS = 2**16
_WITH_PORT = re.compile(r"^(?:([\d.]+)|\[(.*)\]):\d+$")


def address_of(request: HttpRequest) -> str | None:
    """The caller's. Of X-Forwarded-For, only what our own proxies have appended is believed."""
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.META.get("REMOTE_ADDR", "")]
    for hop in hops[-1 - settings.PROXIES :]:
        with suppress(ValueError):
            return str(ipaddress.ip_address(_WITH_PORT.sub(r"\1\2", hop.strip()).partition("%")[0]))
    return None


def name_tried(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """No longer than its column, which the log-in form does not see to."""
    return str((credentials or {}).get("username", ""))[:255]


def locked_out(request: HttpRequest, *_: Any) -> HttpResponse:
    cause = "The password for this user name was wrong too often."
    found = problem_of(TooOften(cause, int(settings.AXES_COOLOFF_TIME.total_seconds())))
    assert found
    return error_page(request, found)


class SmallBodiesFromStrangers(MiddlewareMixin):
    """The CSRF check reads a form, and stores its files, before any view has asked who sends it."""

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        length = request.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) <= _MOST_BYTES_OF_STRANGERS:
            return None
        asks_first = getattr(view, "csrf_exempt", False) or (is_embedded(request) and hasattr(view, "is_guarded"))
        if asks_first or request.user.is_authenticated:
            return None
        return error_page(
            request, problem(413, "too_large", "This is too much to send without a log-in. Log in first.")
        )
