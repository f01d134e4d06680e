from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import render

from config.access.models import DEFAULT_CUSTOMER
from config.web.pages import PageRequest, page
from pipelines.health import overview
from pipelines.health.models import Alert
from pipelines.models import Draft, Execution, Pipeline

Status = Execution.Status
_SHOWN = 8
_CUSTOMERS_SHOWN = 20


def with_last_outcome(pipelines: QuerySet[Pipeline]) -> QuerySet[Pipeline]:
    """A run that found nothing new must not hide the delivery that failed before it."""
    later = Execution.unscoped.filter(pipeline=OuterRef("pipeline"), number__gt=OuterRef("number"))
    still_failing = Q(status=Status.FAILED) & (Q(fetches=False) | ~Exists(later.filter(status=Status.SUCCEEDED)))
    last = Execution.unscoped.filter(Q(delivery__isnull=False) | still_failing, pipeline=OuterRef("pk"))
    last = last.order_by("-number")
    fields = {f"last_{name}": Subquery(last.values(name)[:1]) for name in ("id", "status", "created_at")}
    alerts = Alert.unscoped.filter(pipeline=OuterRef("pk"), closed_at=None).order_by("-created_at")
    fields["alert_kind"] = Subquery(alerts.values("kind")[:1])
    return pipelines.select_related("customer", "input_connector", "output_connector").annotate(**fields)


@page
def home(request: PageRequest) -> HttpResponse:
    customers = overview.worst_first(request.actor)
    # The company's own customer is there from the start, and is no news until it has a pipeline.
    customers = [each for each in customers if each.pipelines or each.customer_id != DEFAULT_CUSTOMER]
    found = [each for each in customers if each.matches(request.GET.get("q", ""))]
    shown = Paginator(found, _CUSTOMERS_SHOWN).get_page(request.GET.get("page"))
    overview.add_history(shown)
    executions = Execution.objects.visible_to(request.actor).exclude(delivery=None, status=Status.SUCCEEDED)
    context = {
        "running": sum(bool(each.pipelines) for each in customers),
        "troubled": sum(each.state in overview.CONCERNS for each in customers),
        "totals": overview.totals_of(customers),
        "days": overview.days_of_all(),
        "page": shown,
        "drafts": Draft.objects.visible_to(request.actor).select_related("customer").order_by("-updated_at")[:_SHOWN],
        "executions": executions.select_related("pipeline", "delivery").order_by("-created_at")[:_SHOWN],
    }
    return render(request, "home.html", context)
