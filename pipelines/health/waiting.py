"""What waits for a person. It is asked of the executions themselves, so no way of dealing with one is missed."""

from django.db.models import Exists, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Coalesce

from config.core.errors import Conflict
from pipelines.health.models import Leftover
from pipelines.models import Execution

Status, Trigger = Execution.Status, Execution.Trigger

STOPPED = (Status.FAILED.value, Status.NEEDS_REVIEW.value)
_ID = Execution._meta.pk
_LINE = Coalesce("parent_id", Value(""), output_field=_ID)


def stopped(executions: QuerySet[Execution]) -> QuerySet[Execution]:
    """Those that failed or need review, and that nobody has run again or discarded."""
    # As an expression, the pipeline keeps SQLite from walking its later executions in place of the delivery's few.
    again = Execution.unscoped.alias(line=_LINE, of=Coalesce("pipeline_id", Value(""), output_field=_ID)).filter(
        delivery=OuterRef("delivery"), of=OuterRef("pipeline"), line=OuterRef("line"), number__gt=OuterRef("number")
    )
    later = Execution.unscoped.filter(pipeline=OuterRef("pipeline"), number__gt=OuterRef("number"))
    fetched = later.exclude(finished_at=None).exclude(trigger__in=[Trigger.RETRY, Trigger.FIX], delivery__isnull=False)
    delivery = Q(delivery__isnull=False) & ~Exists(again)
    # Of fetches that fail one after another, the last stands for all.
    fetch = Q(delivery=None, fetches=True) & ~Exists(fetched)
    # A file that the input held and could not give, which no later fetch brings.
    passed_over = Q(delivery=None, fetches=False, resolved_at=None)
    return executions.alias(line=_LINE).filter(delivery | fetch | passed_over, status__in=STOPPED)


def untaken(leftovers: QuerySet[Leftover]) -> QuerySet[Leftover]:
    """A child that stopped waits in its own right, and one that is discarded gives the rows back."""
    # Said outright, so that PostgreSQL reads the few children by their index, and not all executions.
    children = Execution.unscoped.filter(parent__isnull=False).exclude(status=Status.CANCELLED)
    return leftovers.filter(~Exists(children.filter(parent=OuterRef("execution"))))


def with_rejected_rows(executions: QuerySet[Execution]) -> QuerySet[Execution]:
    return executions.filter(pk__in=untaken(Leftover.objects.all()).values("execution"))


def give_up_rows(execution: Execution) -> None:
    """They no longer count as waiting, and can still be fixed."""
    if execution.status != Status.SUCCEEDED:
        raise Conflict("not_loaded", "Only the rejected rows of a success can be dismissed.", "Discard it instead.")
    Leftover.objects.filter(execution=execution).delete()


def forget_expired() -> None:
    Leftover.objects.filter(execution__delivery__expired_at__isnull=False).delete()
