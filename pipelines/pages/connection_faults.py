"""From an execution that could not connect to its connector, and back to all that this has held up."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render

from config.core.errors import HeadraceError
from config.web.pages import PageRequest, editable, page
from connectors.models import Connector
from pipelines.executions import reviewing
from pipelines.health import waiting
from pipelines.models import Execution

_CODES = {
    *("access_refused", "address_refused", "certificate_refused", "database_unknown", "destination_unreachable"),
    *("host_key_changed", "host_key_unknown", "host_unknown", "login_refused", "root_missing", "secret_missing"),
    *("secrets_unreadable", "timed_out", "tls_missing", "unreachable"),
}


def suspects(execution: Execution) -> list[Connector]:
    """The connectors whose settings may be why it failed. Without a delivery, it was the fetch that failed."""
    if execution.status != Execution.Status.FAILED or (execution.report or {}).get("code") not in _CODES:
        return []
    pipeline = execution.pipeline
    if not execution.delivery_id:
        return [pipeline.input_connector]
    return [other for other in pipeline.connectors.exclude(pk=pipeline.input_connector_id) if other.config]


def _held_up_by(connector: Connector) -> QuerySet[Execution]:
    failed = Execution.unscoped.filter(
        status=Execution.Status.FAILED, report__code__in=_CODES, pipeline__connectors=connector
    )
    own_input = failed.filter(pipeline__input_connector=connector)
    by_it = own_input.filter(delivery=None) | failed.exclude(pipeline__input_connector=connector).exclude(delivery=None)
    return waiting.stopped(by_it).order_by("delivery__created_at", "created_at")


@page
def held_up(request: PageRequest, pk: str) -> HttpResponse:
    connector = editable(request, Connector, pk)
    executions = _held_up_by(connector)
    if request.method != "POST":
        return render(request, "connectors/_held_up.html", {"connector": connector, "count": executions.count()})
    started = []
    for execution in executions:
        try:
            started.append(reviewing.retry(request.actor, execution, reviewing.Retry()))
        except HeadraceError as error:
            messages.warning(request, f"{execution} of {execution.pipeline}: {error}")
    return redirect("execution", started[0].pk) if len(started) == 1 else redirect("executions")
