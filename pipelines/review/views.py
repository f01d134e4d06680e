"""Fixing an execution's rows, and deciding what becomes of them."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from config.core.errors import Conflict
from config.web.pages import PageRequest, editable, embeddable
from pipelines.executions import endings, guards, reviewing
from pipelines.models import Execution
from pipelines.review import grid
from pipelines.review.problem_rows import ProblemRows

_ANSWER = "answer:"


@embeddable("fix")
def fix_rows(request: PageRequest, pk: str) -> HttpResponse:
    execution = editable(request, Execution, pk)
    if not execution.is_fixable or reviewing.successor_of(execution):
        if grid.is_edit(request):
            raise Conflict("taken_over", "These rows have been run again or discarded, so the edit was not kept.")
        return redirect("execution", pk)
    problems = ProblemRows(execution, execution.version.parsed_definition, execution.answers)
    if grid.is_edit(request):
        return grid.edit_row(request, problems)
    context = {
        "execution": execution,
        "pipeline": execution.pipeline,
        "report": problems.report,
    }
    return render(request, "review/fix.html", context | grid.grid_context(request, problems))


@embeddable("fix")
@require_POST
def retry(request: PageRequest, pk: str) -> HttpResponse:
    wanted = reviewing.Retry(
        answers={
            name.removeprefix(_ANSWER): str(value) for name, value in request.POST.items() if name.startswith(_ANSWER)
        },
        **{field: field in request.POST for field in (*guards.CONFIRMATIONS.values(), "good_rows_only")},
    )
    return redirect("execution", reviewing.retry(request.actor, editable(request, Execution, pk), wanted).pk)


@embeddable("fix")
@require_POST
def load_fixed_rows(request: PageRequest, pk: str) -> HttpResponse:
    child = reviewing.load_fixed_rows(request.actor, editable(request, Execution, pk), reviewing.Decision())
    return redirect("execution", child.pk)


@embeddable("fix")
@require_POST
def cancel(request: PageRequest, pk: str) -> HttpResponse:
    endings.cancel(request.actor, editable(request, Execution, pk))
    return redirect("execution", pk)


@embeddable("fix")
@require_POST
def discard(request: PageRequest, pk: str) -> HttpResponse:
    reviewing.discard(request.actor, editable(request, Execution, pk))
    return redirect("execution", pk)
