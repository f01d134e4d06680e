"""Turning an edit into a backtest."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import Max, Q, QuerySet

from config.access.actors import Actor
from config.core.errors import HeadraceError, Invalid
from pipelines.backtests.models import Backtest, Candidate, Comparison
from pipelines.executions.failures import explaining
from pipelines.executions.queueing import wake
from pipelines.models import Execution, Pipeline
from pipelines.saving import change_pipeline, rehearsal, remapped_columns
from pipelines.templating.enforcing import fixed_fields, require_own_template
from tdm.models import Tdm
from tdm.saving import document_of

TASK = "pipelines.backtests.tasks.work"
USUAL_DELIVERIES = 3


def backtests_for(actor: Actor) -> QuerySet[Backtest]:
    return Backtest.objects.visible_to(actor).filter(Q() if actor.is_staff else Q(tdm=None))


@transaction.atomic
def backtest_pipeline(
    actor: Actor, pipeline: Pipeline, save: Callable[[], Pipeline], deliveries: int = USUAL_DELIVERIES
) -> Backtest:
    """`save` would make the edit for good. It is refused here as it would be then."""
    require_own_template(actor, pipeline)
    backtest = Backtest.unscoped.create(
        customer=pipeline.customer, pipeline=pipeline, deliveries=deliveries, created_by=actor.name
    )
    _add_candidate(backtest, pipeline.pk, save)
    wake(TASK)
    return backtest


def backtest_model(actor: Actor, tdm: Tdm, changes: dict[str, Any], deliveries: int = USUAL_DELIVERIES) -> Backtest:
    """Its pipelines may be hundreds, so a worker finds out what becomes of each."""
    actor.require_staff("backtest an edit of a model")
    columns = [column.model_dump(mode="json", exclude_defaults=True) for column in document_of(tdm, changes).columns]
    backtest = Backtest.unscoped.create(
        customer=tdm.customer, tdm=tdm, columns=columns, deliveries=deliveries, created_by=actor.name
    )
    wake(TASK)
    return backtest


def unplanned(backtest: Backtest) -> QuerySet[Pipeline]:
    users = Pipeline.unscoped.filter(tdm__backtests=backtest, created_at__lte=backtest.created_at)
    return users.exclude(pk__in=backtest.candidates.values("current__pipeline"))


def follow_model(backtest: Backtest, pipeline: Pipeline) -> None:
    def save() -> Pipeline:
        Tdm.unscoped.filter(pk=backtest.tdm_id).update(columns=backtest.columns)
        return change_pipeline(Actor(backtest.created_by, None), pipeline, fixed_fields(pipeline.template))

    current = pipeline.version
    try:
        with explaining(backtest), transaction.atomic():
            _add_candidate(backtest, pipeline.pk, save)
    except HeadraceError as error:
        reason = " ".join(fault.message for fault in error.faults) if isinstance(error, Invalid) else str(error)
        backtest.candidates.create(current=current, broken_reason=reason)


def _add_candidate(backtest: Backtest, pipeline_id: str, save: Callable[[], Pipeline]) -> None:
    before = Pipeline.unscoped.select_related("current_version").get(pk=pipeline_id)
    known_rules = list(before.rules.values_list("pk", flat=True))
    with rehearsal():
        after = save()
        version = after.version
        rules = list(after.rules.exclude(pk__in=known_rules).values("id", "column", "old", "new"))
    old, new = before.pinned_formats, after.pinned_formats
    repinned = {column for column in {*old, *new} if old.get(column) != new.get(column)}
    candidate = Candidate.objects.create(
        backtest=backtest,
        current=before.version,
        edited={name: getattr(version, name) for name in ("dialect", "document", "definition")},
        rules=rules,
        pins={column: new.get(column) for column in repinned | remapped_columns(before.version, version)},
    )
    recent = _recent(before, backtest.deliveries)
    Comparison.objects.bulk_create(Comparison(candidate=candidate, execution=execution) for execution in recent)


def _recent(pipeline: Pipeline, count: int) -> QuerySet[Execution]:
    """The last execution of each of the latest kept deliveries."""
    kept = pipeline.executions.filter(parent=None, delivery__isnull=False, delivery__expired_at=None)
    latest = kept.values("delivery").annotate(last=Max("number")).order_by("-delivery__created_at")[:count]
    return kept.filter(number__in=[each["last"] for each in latest]).order_by("-delivery__created_at")
