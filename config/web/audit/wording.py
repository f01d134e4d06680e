"""A request in words. One that these tables do not know is recorded all the same."""

from contextlib import suppress
from functools import cache

from django.apps import apps
from django.http import HttpRequest, HttpResponseBase
from django.utils.http import parse_header_parameters
from rest_framework.permissions import SAFE_METHODS

from config.access.models import AuditEntry
from config.access.scoping import Scoped
from config.web.audit.changes import Change, Subject

Action = AuditEntry.Action

_UPLOAD = (Action.RAN, "Uploaded {file} to {subject}")
_RUN = (Action.RAN, "Ran {subject}")
_LOAD_FIXED = (Action.FIXED, "Loaded the fixed rows of {subject}")
_TEST = (Action.RAN, "Tested {subject}")
_BY_END_OF_PATH = {
    "backtests": (Action.RAN, "Backtested an edit of {subject}"),
    "cancel": (Action.RAN, "Cancelled {subject}"),
    "children": _LOAD_FIXED,
    "datasets": (Action.RAN, "Asked for the target tables of {subject}"),
    "discard": (Action.FIXED, "Discarded {subject}"),
    "dismiss": (Action.CHANGED, "Dismissed {subject}"),
    "executions": _RUN,
    "failures": (Action.RAN, "Ran again what had failed at {subject}"),
    "files": _UPLOAD,
    "load-fixed": _LOAD_FIXED,
    "openapi": (Action.CHANGED, "Changed the API description of {subject}"),
    "pause": (Action.CHANGED, "Paused {subject}"),
    "pushes": (Action.RAN, "Pushed {file} to {subject}"),
    "repair": (Action.CHANGED, "Accepted the repair for {subject}"),
    "restore": (Action.CHANGED, "Restored an earlier version of {subject}"),
    "resume": (Action.CHANGED, "Resumed {subject}"),
    "retry": (Action.RAN, "Ran {subject} again"),
    "run": _RUN,
    "source-previews": (Action.RAN, "Previewed what an input holds"),
    "start-over": (Action.CHANGED, "Made {subject} start over"),
    "test": _TEST,
    "tests": _TEST,
    "upload": _UPLOAD,
}
_BY_FORM_FIELD = {
    "row": (Action.FIXED, "Edited a row of {subject}"),
    "test": (Action.RAN, "Tested a connection for {subject}"),
}
# They only work something out, or open a page.
_HARMLESS = ("/previews", "/mapping-suggestions", "/schedule-previews", "/variable-previews", "/embed/open")
# Where these save nothing that the models tell of, they have done nothing: a dry run, or a step within a draft.
_ONLY_SAVING = ("/admin/", "/wizard", "/v1/sdk/")


def deeds_of(request: HttpRequest, response: HttpResponseBase, changes: list[Change]) -> list[Change]:
    if response.status_code >= 400:
        return _merged(changes)
    if name := _downloaded(response):
        subject = _subject(request)
        return [Change(Action.DOWNLOADED, subject, f"Downloaded “{name}” from {subject.words or request.path}")]
    if request.method in SAFE_METHODS or request.path.endswith(_HARMLESS):
        return []
    if deed := _known_deed(request, changes):
        return [deed]
    is_form_shown_again = response.status_code == 200 and not request.path.startswith("/v1/")
    if changes or is_form_shown_again or request.path.startswith(_ONLY_SAVING):
        return _merged(changes)
    return [_unknown_deed(request)]


def deed_begun(request: HttpRequest) -> Change:
    """As far as it can be told before the answer."""
    return _known_deed(request, []) or _unknown_deed(request)


def _known_deed(request: HttpRequest, changes: list[Change]) -> Change | None:
    # Not `request.POST`, which would read a body that the view has left alone.
    by_field = (deed for field, deed in _BY_FORM_FIELD.items() if field in vars(request).get("_post", ()))
    if not (deed := _BY_END_OF_PATH.get(request.path.rpartition("/")[2]) or next(by_field, None)):
        return None
    subject = _subject(request)
    files = (change.subject.words for change in changes if change.subject.id.startswith("del_"))
    summary = deed[1].format(subject=subject.words or "a new connector", file=next(files, "a file"))
    return Change(deed[0], subject, summary)


def _unknown_deed(request: HttpRequest) -> Change:
    subject = _subject(request)
    if request.path.endswith("/edit"):
        return Change(Action.OTHER, subject, f"Began to edit {subject.words}")
    summary = f"Sent {request.method} {request.path}" + (f" for {subject.words}" if subject.words else "")
    return Change(Action.OTHER, subject, summary)


def _merged(changes: list[Change]) -> list[Change]:
    """A row is often saved twice in one go, and the second time is no news."""
    first: dict[str, Change] = {}
    return [
        change
        for change in changes
        if first.setdefault(change.subject.id, change) is change
        or not (change.summary.startswith("Saved") or _is_finishing(first[change.subject.id], change))
    ]


def _is_finishing(first: Change, later: Change) -> bool:
    return first.action == Action.CREATED and later.summary.startswith("Changed")


def _downloaded(response: HttpResponseBase) -> str | None:
    kind, parameters = parse_header_parameters(response.get("Content-Disposition", ""))
    return parameters.get("filename", "a file") if kind == "attachment" else None


@cache
def _models() -> dict[str, type[Scoped]]:
    return {model.id_prefix: model for model in apps.get_models() if issubclass(model, Scoped)}


def _subject(request: HttpRequest) -> Subject:
    """The last that the address names."""
    for part in reversed(request.path.split("/")):
        if model := _models().get(part.partition("_")[0]):
            with suppress(model.DoesNotExist):
                return Subject.of(model.unscoped.get(pk=part))
            return Subject(part, f"the {model._meta.verbose_name} {part}")
    return Subject()
