"""Writing the audit log. No view takes part, so none can forget to."""

import logging
import re
from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_in, user_logged_out, user_login_failed
from django.db import DatabaseError, connection, transaction
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponseBase
from rest_framework.permissions import SAFE_METHODS

from config.access.actors import Actor
from config.access.models import AuditEntry
from config.web.audit.changes import Change, Subject, told_to
from config.web.audit.wording import deed_begun, deeds_of
from config.web.limits import address_of

logger = logging.getLogger(__name__)
Action, Via = AuditEntry.Action, AuditEntry.Via
_RECORDED_WRITE = re.compile(
    r'(INSERT|UPDATE|DELETE) [A-Z ]*"(?!access_auditentry|pipelines_draft|django_session|axes_)'
)


def audited(respond: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        journal = _Journal(request)
        with told_to(journal.note), connection.execute_wrapper(journal.before_statement):
            response = respond(request)
        try:
            journal.close(response)
        except DatabaseError:
            # It is done, and a caller who was told otherwise would do it again.
            logger.exception("The audit log was not completed for %s %s.", request.method, request.path)
        return response

    return middleware


class _Journal:
    """A request's entries. They join the transactions that it makes anyway, so a crash or a rollback takes both or
    neither, and no lock is held for longer. Only its answer tells what it came to, and then they are put in order."""

    def __init__(self, request: HttpRequest) -> None:
        self._request = request
        self._changes: list[Change] = []
        self._committed: list[tuple[Change, str]] = []
        self._latest: str | None = None

    def note(self, change: Change) -> None:
        self._write(change)
        transaction.on_commit(lambda: self._changes.append(change))

    def before_statement(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        """Not every write is told of by a model, so the request itself is recorded with its first."""
        is_first = not self._committed and self._request.method not in SAFE_METHODS and _RECORDED_WRITE.match(sql)
        # An entry that is gone was rolled back, as in a rehearsal.
        if is_first and not (self._latest and AuditEntry.unscoped.filter(pk=self._latest).exists()):
            self._write(deed_begun(self._request))
        return execute(sql, *rest)

    def close(self, response: HttpResponseBase) -> None:
        if not (caller := _caller(self._request)):
            return
        missing, outdated = deeds_of(self._request, response, self._changes), []
        for deed, id in self._committed:
            if deed in missing:
                missing.remove(deed)
            else:
                outdated.append(id)
        if missing or outdated:
            with transaction.atomic():
                AuditEntry.unscoped.filter(pk__in=outdated).delete()
                for deed in missing:
                    _record(self._request, *caller, deed)

    def _write(self, deed: Change) -> None:
        if caller := _caller(self._request):
            self._latest = id = _record(self._request, *caller, deed).id
            transaction.on_commit(lambda: self._committed.append((deed, id)))


def _caller(request: HttpRequest) -> tuple[Actor, str] | None:
    # Pages leave it under the first name, and REST under the second.
    if isinstance(actor := vars(request).get("actor") or vars(request).get("auth"), Actor):
        return actor, Via.EMBED if actor.is_embedded else Via.API if actor.key_id else Via.PAGE
    if request.path.startswith("/v1/"):
        return (Actor("push", None), Via.PUSH) if request.path.endswith("/pushes") else None
    if request.path.startswith(("/admin/", "/password")) and request.user.is_authenticated:
        return Actor(request.user.get_username(), None), Via.PAGE if request.path == "/password" else Via.ADMIN
    return None


def _record(request: HttpRequest, actor: Actor, via: str, deed: Change) -> AuditEntry:
    return AuditEntry.unscoped.create(
        actor=actor.name,
        is_by_staff=actor.is_staff and via != Via.PUSH,
        via=via,
        address=address_of(request) or "",
        **deed.as_fields() | {"customer_id": actor.customer_id or deed.subject.customer_id},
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
