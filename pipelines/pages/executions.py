from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render

from config.core.placeholders import placeholders_in
from config.web.pages import ROWS_PER_PAGE, PageRequest, embeddable, paged, visible
from config.web.storage import stored_download
from pipelines.corrections.sending import rejected_download
from pipelines.drift.views import repair_context
from pipelines.engine.gate import percent
from pipelines.executions import guards, results, reviewing
from pipelines.models import Delivery, Execution
from pipelines.models.execution import IDLE
from pipelines.pages.connection_faults import suspects
from pipelines.pages.graph import graph_of
from pipelines.pages.pipelines import shows_rows

# By what held an execution back, the field of a retry that overrules it.
_CONFIRMATIONS = guards.CONFIRMATIONS | {"incomplete": "good_rows_only"}


@embeddable("read")
def execution_list(request: PageRequest) -> HttpResponse:
    executions = (
        Execution.objects.visible_to(request.actor).select_related("pipeline", "delivery").order_by("-created_at")
    )
    if pipeline := request.GET.get("pipeline"):
        executions = executions.filter(pipeline=pipeline)
    if status := request.GET.get("status"):
        executions = executions.filter(status=status)
    page = paged(request, executions.exclude(IDLE))
    context = {
        "page": page,
        "run_again": reviewing.run_again(page),
        "statuses": Execution.Status.choices,
        "is_busy": any(execution.is_unfinished for execution in page),
    }
    return render(request, "executions/list.html", context)


@embeddable("read")
def execution_detail(request: PageRequest, pk: str) -> HttpResponse:
    execution = visible(request, Execution, pk)
    report, counts = execution.parsed_report, execution.counts
    numbers = paged(request, range(counts.error_cells + counts.warning_cells))
    successor = reviewing.successor_of(execution)
    is_kept, offset = not execution.is_expired, (numbers.number - 1) * ROWS_PER_PAGE
    can_run = (execution.delivery and is_kept) or execution.can_fetch_again
    is_open = can_run and not successor and "fix" in request.actor.rights
    context = {
        "execution": execution,
        "pipeline": execution.pipeline,
        "message": results.message_for(request.actor, execution),
        "shows_rows": shows_rows(request.actor, execution.pipeline),
        "report": report,
        "counts": counts,
        "error_rate": percent(report.error_rate) if report else "",
        "page": numbers,
        "errors": results.errors_page(execution, offset, ROWS_PER_PAGE).to_dicts() if is_kept else [],
        "can_retry": is_open and execution.status != Execution.Status.SUCCEEDED,
        "can_fix": is_open and execution.is_fixable,
        "successor": successor,
        "suspects": suspects(execution) if request.actor.is_staff else [],
        "confirmation": _CONFIRMATIONS.get(report.code) if report else None,
        "variables": _variables(execution),
        "graph": graph_of(execution.version.parsed_definition, report) if report else None,
    }
    return render(request, "executions/detail.html", context | repair_context(request, execution))


def _variables(execution: Execution) -> list[tuple[str, str]]:
    version = execution.version
    own = {variable.name for variable in version.variables} | {name for _, name in placeholders_in(version.definition)}
    return [(name, value) for name, value in execution.variables.items() if name in own]


@embeddable("read")
def rejected_rows(request: PageRequest, pk: str) -> HttpResponseBase:
    return rejected_download(visible(request, Execution, pk), request.GET.get("download"))


@embeddable("read")
def delivery_file(request: PageRequest, pk: str) -> HttpResponseBase:
    delivery = visible(request, Delivery, pk)
    delivery.require_kept()
    return stored_download(delivery.stored_as, delivery.file_name)
