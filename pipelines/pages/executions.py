from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from config.web.exports import download
from config.web.pages import ROWS_PER_PAGE, PageRequest, editable, page, paged, visible
from config.web.storage import stored_download
from pipelines.engine.gate import percent
from pipelines.executions import queueing, results
from pipelines.models import Delivery, Execution

_ANSWER = "answer:"


@page
def execution_list(request: PageRequest) -> HttpResponse:
    executions = (
        Execution.objects.visible_to(request.actor).select_related("pipeline", "delivery").order_by("-created_at")
    )
    if status := request.GET.get("status"):
        executions = executions.filter(status=status)
    return render(
        request, "executions/list.html", {"page": paged(request, executions), "statuses": Execution.Status.choices}
    )


@page
def execution_detail(request: PageRequest, pk: str) -> HttpResponse:
    execution = visible(request, Execution, pk)
    report, counts = execution.parsed_report, execution.counts
    numbers = paged(request, range(counts.error_cells + counts.warning_cells))
    taken_by = queueing.taken_by(execution.pipeline, execution.delivery) if execution.delivery else None
    context = {
        "execution": execution,
        "pipeline": execution.pipeline,
        "message": results.message_for(request.actor, execution),
        "report": report,
        "counts": counts,
        "error_rate": percent(report.error_rate) if report else "",
        "page": numbers,
        "errors": results.errors_page(execution, (numbers.number - 1) * ROWS_PER_PAGE, ROWS_PER_PAGE).to_dicts(),
        "can_retry": execution.delivery and not taken_by,
        "successor": taken_by if taken_by != execution else None,
    }
    return render(request, "executions/detail.html", context)


@page
@require_POST
def retry(request: PageRequest, pk: str) -> HttpResponse:
    answers = {
        name.removeprefix(_ANSWER): str(value) for name, value in request.POST.items() if name.startswith(_ANSWER)
    }
    again = queueing.retry(request.actor, editable(request, Execution, pk), answers, "confirm_older" in request.POST)
    return redirect("execution", again.pk)


@page
def rejected_rows(request: PageRequest, pk: str) -> HttpResponseBase:
    return download(
        results.rejected_rows(visible(request, Execution, pk)), "rejected rows", request.GET.get("download")
    )


@page
def delivery_file(request: PageRequest, pk: str) -> HttpResponseBase:
    delivery = visible(request, Delivery, pk)
    return stored_download(delivery.stored_as, delivery.file_name)
