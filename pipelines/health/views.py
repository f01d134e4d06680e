from typing import Any
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from config.access.actors import Actor
from config.access.models import Customer
from config.web.pages import PageRequest, editable, embeddable, page, paged, visible
from pipelines.health import alerts, waiting
from pipelines.health.models import Alert
from pipelines.health.overview import CONCERNS, add_history, totals_of, worst_first
from pipelines.models import Execution, Pipeline


@page
def concerns(request: PageRequest) -> HttpResponse:
    """All of one kind that wait, the oldest first, of one customer or of all."""
    customer_id = request.GET.get("customer")
    customer = visible(request, Customer, customer_id) if customer_id else None
    customers = worst_first(request.actor, customer_id)
    totals, shown = totals_of(customers), request.GET.get("show", "")
    if shown not in CONCERNS:
        shown = next((name for name, _, count in totals if count), "failed")
    rows = _rows(request.actor, shown).select_related("customer").order_by("created_at", "id")
    context: dict[str, Any] = {"customer": customer, "totals": totals, "shown": shown, "label": CONCERNS[shown]}
    if customer:
        add_history(customers)
        rows = rows.filter(customer=customer)
        context |= {"days": customers[0].days, "health": customers[0]}
    return render(request, "health/concerns.html", context | {"page": paged(request, rows)})


def _rows(actor: Actor, concern: str) -> QuerySet[Any]:
    if concern == "outdated":
        return Pipeline.objects.visible_to(actor).exclude(stale_reason="")
    if concern in ("late", "unusual"):
        found = Alert.objects.visible_to(actor).filter(status=Alert.Status.OPEN).select_related("pipeline")
        return (found.filter if concern == "late" else found.exclude)(kind=Alert.Kind.LATE)
    executions = Execution.objects.visible_to(actor).select_related("pipeline", "delivery")
    if concern == "rejected_rows":
        return waiting.with_rejected_rows(executions)
    return waiting.stopped(executions).filter(status=concern)


@embeddable("edit")
@require_POST
def dismiss_alert(request: PageRequest, pk: str) -> HttpResponse:
    alert = editable(request, Alert, pk)
    alerts.dismiss(request.actor, alert)
    if request.POST.get("show"):
        return _back_to_list(request)
    if alert.execution_id and request.POST.get("from") == "execution":
        return redirect("execution", alert.execution_id)
    return redirect("pipeline", alert.pipeline_id)


@page
@require_POST
def dismiss_rows(request: PageRequest, pk: str) -> HttpResponse:
    waiting.give_up_rows(editable(request, Execution, pk))
    return _back_to_list(request)


def _back_to_list(request: PageRequest) -> HttpResponse:
    query = {name: value for name in ("show", "customer", "page") if (value := request.POST.get(name))}
    return redirect(f"{reverse('health')}?{urlencode(query)}")
