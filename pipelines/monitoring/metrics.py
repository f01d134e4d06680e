"""Prometheus gauges, read from the database: every web process gives the same figures, and no label is a user's."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, QuerySet
from django.utils import timezone
from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from config.server.models import TICK, Pulse
from pipelines.executions.turns import ready
from pipelines.models import Execution, Pipeline

_LATEST = 500
_QUANTILES = (0.5, 0.95, 1)


def gauge(name: str, help: str, value: float) -> Metric:
    return GaugeMetricFamily(f"headrace_{name}", help, value)


def gauges(name: str, help: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"headrace_{name}", help, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def by_status(name: str, help: str, rows: QuerySet[Any]) -> Metric:
    statuses = rows.model.Status.values
    # Naming them all lets an index that starts with the status serve a range of its next column.
    found = rows.filter(status__in=statuses).order_by().values_list("status").annotate(count=Count("*"))
    return gauges(name, help, "status", dict.fromkeys(statuses, 0) | dict(found))


def _seconds_since_first(rows: QuerySet[Any], field: str) -> float:
    first: datetime | None = rows.order_by(field).values_list(field, flat=True).first()
    return (timezone.now() - first).total_seconds() if first else 0


def _state() -> Iterator[Metric]:
    now, executions = timezone.now(), Execution.unscoped.all()
    yield by_status("pipelines", "Pipelines.", Pipeline.unscoped.all())
    yield by_status("executions", "Executions on record.", executions)
    recent = executions.filter(created_at__gt=now - timedelta(hours=1))
    yield by_status("executions_last_hour", "Executions that were created in the last hour.", recent)
    waited = _seconds_since_first(ready(), "created_at")
    yield gauge("queue_wait_seconds", "Age of the oldest execution that a worker could take.", waited)
    due = Pipeline.unscoped.filter(next_run_at__lte=now).exclude(status=Pipeline.Status.PAUSED)
    yield gauge(
        "schedule_lag_seconds", "How overdue the most overdue schedule is.", _seconds_since_first(due, "next_run_at")
    )
    age = Pulse.seconds_since(TICK)
    yield gauge("tick_age_seconds", "Since the tick last ran.", float("inf") if age is None else age)


def _latest_executions() -> Iterator[Metric]:
    latest = Execution.unscoped.order_by("-created_at")[:_LATEST]
    rows = [row for row in latest.values_list("started_at", "finished_at", "report__counts") if row[2]]
    seconds = sorted((finished - started).total_seconds() for started, finished, _ in rows if started and finished)
    quantiles = {str(share): seconds[round(share * (len(seconds) - 1))] for share in _QUANTILES if seconds}
    yield gauges("latest_execution_seconds", f"Run times among the latest {_LATEST}.", "quantile", quantiles)
    fates = {fate.lower(): sum(row[2][f"rows{fate}"] for row in rows) for fate in ("Read", "Loaded", "Rejected")}
    yield gauges("latest_execution_rows", f"Rows of the latest {_LATEST}.", "fate", fates)


sources: list[Callable[[], Iterable[Metric]]] = [_state, _latest_executions]
"""Other apps add theirs."""
