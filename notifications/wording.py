"""An execution's end in words that hold no cell's value."""

from typing import Any

from django.conf import settings
from django.urls import reverse

from config.access.actors import Actor
from config.core.words import counted, quoted
from notifications.news import News
from pipelines.engine.report import Report
from pipelines.executions.results import message_for
from pipelines.models import Execution

Status = Execution.Status

# The messages of these faults are about servers, limits and whole files.
# Any other may quote a cell, or a server that quotes one.
_TOLD_IN_FULL = {
    *("access_refused", "address_refused", "certificate_refused", "connector_gone", "database_unknown"),
    *("destination_unreachable", "disk_full", "extra_missing", "file_gone", "file_too_large", "host_key_changed"),
    *("host_key_unknown", "host_unknown", "internal", "login_refused", "no_file", "older_delivery", "rate_limited"),
    *("root_missing", "secret_missing", "secrets_unreadable", "source_too_slow", "table_missing", "time_limit"),
    *("correction_misplaced", "only_rejected_rows", "repeated_delivery", "already_loaded", "discarded"),
    *("cut_off", "cut_row", "file_expired", "nothing_to_fix", "too_many_edits"),
    *("timed_out", "tls_missing", "too_large", "unreachable", "worker_died"),
}
_TITLES = {
    "failed": "{} failed",
    "needs_review": "{} needs review",
    "recovered": "{} works again",
    "succeeded": "{} has loaded a delivery",
}


def address_of(page: str, id: str) -> str | None:
    return settings.PUBLIC_URL + reverse(page, args=[id]) if settings.PUBLIC_URL else None


def for_subscriber(execution: Execution, left_out: int, event: str, reader: Actor) -> News:
    return News(
        type=event,
        title=_TITLES[event].format(f"{execution.customer}: {execution.pipeline}"),
        text=_text(execution, reader),
        url=address_of("execution", execution.pk),
        left_out=left_out,
        data=_data(execution),
    )


def for_contact(execution: Execution) -> News:
    """Its link is made when it is sent, so that none is stored."""
    rejected = execution.counts.rows_rejected
    need = f"{counted(rejected, 'row needs', 'rows need')} fixing" if rejected else "a delivery needs your review"
    text = _text(execution, execution.customer.as_actor)
    return News(type="needs_review", title=f"{execution.pipeline}: {need}", text=text, data=_data(execution))


def _data(execution: Execution) -> dict[str, Any]:
    assert execution.report
    names = {"id": execution.id, "number": execution.number, "deliveryId": execution.delivery_id}
    outcome = {"status": execution.status, "code": execution.report["code"], "counts": execution.counts.as_json()}
    return {"execution": names | outcome}


def _text(execution: Execution, reader: Actor) -> str:
    report = execution.parsed_report
    assert report
    if execution.status == Status.SUCCEEDED and not execution.delivery:
        return "Its input can be fetched again. Nothing new was there."
    if execution.status == Status.SUCCEEDED:
        said = f"{report.message} {_bad_columns(report)}"
    elif report.code in _TOLD_IN_FULL or (report.code == "request_refused" and not execution.delivery):
        said = message_for(reader, execution)
    elif execution.status == Status.NEEDS_REVIEW:
        said = f"Nothing was loaded: {_objection(report)}. {_bad_columns(report)}"
    else:
        said = f"It failed ({_in_words(report.code)}). The details may quote data, so only its page has them."
    file = execution.correction or execution.delivery
    return f'The file "{file}" arrived. {said}'.strip() if file else said.strip()


def _objection(report: Report) -> str:
    if report.missing_columns:  # Its message lists the file's headers, which are cells where the header row is lost.
        proposal = (
            ", and a repair is proposed" if report.repair and any(c.proposed for c in report.repair.columns) else ""
        )
        return f"it has no column {quoted(report.missing_columns)}{proposal}"
    if report.code == "ambiguous_encoding":
        return "its letters can be read in several encodings"
    if report.questions:
        return f"the dates or numbers of {quoted([each.column for each in report.questions])} can be read in two ways"
    if report.code == "shrinks":  # Its message names the table.
        return "it would leave fewer than half of the stored rows, and may be cut off"
    if rejected := report.counts.rows_rejected:
        return f"{rejected:,} of {counted(report.counts.rows_read, 'row')} did not pass the checks"
    return f"a person must look at it first ({_in_words(report.code)})"


def _bad_columns(report: Report) -> str:
    columns = list(dict.fromkeys(each.column for each in report.problems if each.column and each.level == "error"))
    return f"Look at {quoted(columns[:3])}." if columns else ""


def _in_words(code: str) -> str:
    return code.replace("_", " ")
