"""Writing the audit log. No view takes part, so none can forget to."""

import logging
from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_in, user_logged_out, user_login_failed
from django.db import DatabaseError
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponseBase

from config.access.actors import Actor
from config.access.models import AuditEntry
from config.web.audit.changes import Change, Subject, collected
from config.web.audit.wording import deeds_of
from config.web.limits import address_of

logger = logging.getLogger(__name__)
Action, Via = AuditEntry.Action, AuditEntry.Via


def audited(respond: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        with collected() as changes:
            response = respond(request)
        if caller := _caller(request):
            try:
                for deed in deeds_of(request, response, changes):
                    _record(request, *caller, deed)
            except DatabaseError:
                # It is done, and a caller who was told otherwise would do it again.
                logger.exception("%s %s is missing from the audit log.", request.method, request.path)
        return response

    return middleware


def _caller(request: HttpRequest) -> tuple[Actor, str] | None:
    # Pages leave it under the first name, and REST under the second.
    if isinstance(actor := vars(request).get("actor") or vars(request).get("auth"), Actor):
        return actor, Via.EMBED if actor.is_embedded else Via.API if actor.key_id else Via.PAGE
    if request.path.startswith("/v1/"):
        return (Actor("push", None), Via.PUSH) if request.path.endswith("/pushes") else None
    if request.path.startswith(("/admin/", "/password")) and request.user.is_authenticated:
        return Actor(request.user.get_username(), None), Via.PAGE if request.path == "/password" else Via.ADMIN
    return None


def _record(request: HttpRequest, actor: Actor, via: str, deed: Change) -> None:
    AuditEntry.unscoped.create(
        customer_id=actor.customer_id or deed.subject.customer_id,
        actor=actor.name,
        is_by_staff=actor.is_staff and via != Via.PUSH,
        via=via,
        address=address_of(request) or "",
        action=deed.action,
        subject_id=deed.subject.id,
        summary=deed.summary,
    )


def _record_log_in(request: HttpRequest | None, user: User | None, summary: str) -> None:
    if request is not None:
        # A name that is nobody's may be a password in the wrong box.
        actor = Actor(user.get_username() if user else "unknown user", None)
        via = Via.ADMIN if request.path.startswith("/admin/") else Via.PAGE
        _record(request, actor, via, Change(Action.LOG_IN, Subject(), summary))


@receiver(user_logged_in)
def _logged_in(request: HttpRequest, user: User, **_: Any) -> None:
    _record_log_in(request, user, "Logged in")


@receiver(user_logged_out)
def _logged_out(request: HttpRequest, user: User | None, **_: Any) -> None:
    if user:
        _record_log_in(request, user, "Logged out")


@receiver(user_login_failed)
def _failed(request: HttpRequest | None, credentials: dict[str, str], **_: Any) -> None:
    _record_log_in(request, User.objects.filter(username=credentials.get("username", "")).first(), "Failed to log in")
