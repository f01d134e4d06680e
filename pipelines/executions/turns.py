"""Whose turn it is. A message of the broker names no execution: a worker that is woken takes the fairest."""

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, QuerySet
from django.utils import timezone

from config.access.models import Customer
from connectors.models import Connector
from pipelines.executions.claims import Claim
from pipelines.models import Execution, Pipeline

Status = Execution.Status


def ready() -> QuerySet[Execution]:
    """The first of each pipeline's queue, unless its customer has all the workers that one may have."""
    running = Execution.unscoped.filter(status=Status.RUNNING).values("customer").annotate(count=Count("pk"))
    busy = running.filter(count__gte=settings.EXECUTIONS_PER_CUSTOMER).values("customer")
    earlier = Execution.unscoped.filter(
        pipeline=OuterRef("pipeline"), status__in=Execution.UNFINISHED, number__lt=OuterRef("number")
    )
    return (
        Execution.unscoped.filter(~Exists(earlier), status=Status.QUEUED)
        .exclude(not_before__gt=timezone.now())
        .exclude(pipeline__status=Pipeline.Status.PAUSED)
        .exclude(customer__in=busy)
    )


def claim_fairest() -> Claim | None:
    """Customers take turns, so one's long queue holds up no other."""
    in_turn = ready().order_by(F("customer__served_at").asc(nulls_first=True), "created_at")
    tried: set[str] = set()
    # Asked anew after a miss: another worker may have taken a customer's last place, and with it a thousand turns.
    while pipeline := next((each for each in in_turn.values_list("pipeline", flat=True) if each not in tried), None):
        if claim := claim_next(pipeline):
            return claim
        tried.add(pipeline)
    return None


@transaction.atomic
def claim_next(pipeline_id: str) -> Claim | None:
    """The pipeline's oldest unfinished execution, unless that one is running."""
    # Before the pipeline's lock, as wherever both are taken.
    fetching = Execution.unscoped.filter(pipeline=pipeline_id, status=Status.QUEUED, fetches=True)
    input_connector = Connector.unscoped.filter(pk__in=fetching.values("pipeline__input_connector"))
    holds_input = bool(input_connector.select_for_update(no_key=True).values_list("pk"))
    if (pipeline := Pipeline.unscoped.select_for_update(no_key=True).filter(pk=pipeline_id).first()) is None:
        return None
    Customer.unscoped.select_for_update(no_key=True).get(pk=pipeline.customer_id)
    execution = ready().filter(pipeline=pipeline_id).select_for_update(no_key=True, of=["self"]).first()
    if execution is None:
        return None
    if execution.fetches and (not holds_input or _is_being_fetched(execution)):
        return None
    execution.status, execution.attempts = Status.RUNNING, execution.attempts + 1
    execution.started_at = execution.heartbeat_at = timezone.now()
    execution.message, execution.report = "", None
    execution.save()
    Customer.unscoped.filter(pk=pipeline.customer_id).update(served_at=execution.started_at)
    return Claim(execution)


def _is_being_fetched(execution: Execution) -> bool:
    """Another pipeline is asking for the same, and may share what it gets."""
    read = execution.version.first_read
    running = Execution.unscoped.filter(status=Status.RUNNING, fetches=True, pipeline__input_connector=read.connector)
    return any(other.version.first_read.request == read.request for other in running.select_related("version"))
