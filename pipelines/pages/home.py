from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import render

from config.web.pages import PageRequest, page
from pipelines.models import Draft, Execution, Pipeline

Status = Execution.Status
_SHOWN = 8


def with_last_outcome(pipelines: QuerySet[Pipeline]) -> QuerySet[Pipeline]:
    """A run that found nothing new must not hide the delivery that failed before it."""
    later = Execution.unscoped.filter(pipeline=OuterRef("pipeline"), number__gt=OuterRef("number"))
    still_failing = Q(status=Status.FAILED) & (Q(fetches=False) | ~Exists(later.filter(status=Status.SUCCEEDED)))
    last = Execution.unscoped.filter(Q(delivery__isnull=False) | still_failing, pipeline=OuterRef("pk"))
    last = last.order_by("-number")
    fields = {f"last_{name}": Subquery(last.values(name)[:1]) for name in ("id", "status", "created_at")}
    return pipelines.select_related("customer", "input_connector", "output_connector").annotate(**fields)


@page
def home(request: PageRequest) -> HttpResponse:
    pipelines = with_last_outcome(Pipeline.objects.visible_to(request.actor))
    executions = Execution.objects.visible_to(request.actor).exclude(delivery=None, status=Status.SUCCEEDED)
    troubled = pipelines.filter(last_status__in=[Status.NEEDS_REVIEW, Status.FAILED])  # type: ignore[misc]
    context = {
        "has_pipelines": pipelines.exists(),
        "troubled": (troubled | pipelines.exclude(stale_reason=""))[:50],
        "drafts": Draft.objects.visible_to(request.actor).select_related("customer").order_by("-updated_at")[:_SHOWN],
        "executions": executions.select_related("pipeline", "delivery").order_by("-created_at")[:_SHOWN],
    }
    return render(request, "home.html", context)
