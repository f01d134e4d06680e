"""Every customer's health, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any

from django.db.models import Count, F, Min, OuterRef, Q, QuerySet, Subquery, Sum
from django.utils import timezone

from config.access.actors import Actor
from config.access.models import Customer
from pipelines.health import waiting
from pipelines.health.models import Alert, Leftover, Reading
from pipelines.models import Execution, Pipeline

DAYS = 30
CONCERNS = {
    "failed": "Failed",
    "needs_review": "Needs review",
    "late": "Late",
    "outdated": "Outdated",
    "unusual": "Unusual",
    "rejected_rows": "Partly loaded",
}
"""The worst first, each with its label."""
STATES = (*CONCERNS, "healthy", "no_pipelines")


@dataclass(frozen=True)
class Day:
    date: date
    rows: int = 0
    error_rate: float | None = None


@dataclass
class Health:
    customer_id: str
    name: str
    external_id: str
    pipelines: int = 0
    concerns: dict[str, int] = field(default_factory=lambda: dict.fromkeys(CONCERNS, 0))
    an_execution: dict[str, str] = field(default_factory=dict)
    last_delivery_at: datetime | None = None
    days: Sequence[Day] = ()

    @property
    def state(self) -> str:
        worst = (concern for concern, count in self.concerns.items() if count)
        return next(worst, "healthy" if self.pipelines else "no_pipelines")

    @property
    def open_concerns(self) -> list[tuple[str, str, int, str | None]]:
        """Each with its label, its count, and its execution where there is only one."""
        return [
            (name, CONCERNS[name], count, self.an_execution.get(name) if count == 1 else None)
            for name, count in self.concerns.items()
            if count
        ]

    def matches(self, wanted: str) -> bool:
        return wanted.strip().casefold() in f"{self.name}\n{self.external_id}\n{self.customer_id}".casefold()


def worst_first(actor: Actor, customer_id: str | None = None) -> list[Health]:
    """Without their history, which `add_history` gives to those that are shown."""
    customers = Customer.objects.visible_to(actor).order_by()
    own = Q()
    if only := customer_id or actor.customer_id:
        customers, own = customers.filter(pk=only), Q(customer=only)
    found = {row[0]: Health(*row) for row in customers.values_list("id", "name", "external_id")}

    def counted(rows: QuerySet[Any], *keys: str, **more: Any) -> Iterable[tuple[Any, ...]]:
        groups = rows.filter(own).order_by().values_list("customer", *keys).annotate(count=Count("*"), **more)
        return ((found[id], *rest) for id, *rest in groups if id in found)

    for health, count, outdated in counted(Pipeline.unscoped.all(), outdated=Count("pk", ~Q(stale_reason=""))):
        health.pipelines, health.concerns["outdated"] = count, outdated
    for health, status, count, one in counted(waiting.stopped(Execution.unscoped.all()), "status", one=Min("pk")):
        health.concerns[status], health.an_execution[status] = count, one
    for health, count, one in counted(waiting.untaken(Leftover.objects.all()), one=Min("execution")):
        health.concerns["rejected_rows"], health.an_execution["rejected_rows"] = count, one
    for health, kind, count in counted(Alert.unscoped.filter(status=Alert.Status.OPEN), "kind"):
        health.concerns["late" if kind == Alert.Kind.LATE else "unusual"] += count
    return sorted(found.values(), key=_rank)


def _rank(health: Health) -> tuple[Any, ...]:
    counts = [-count for count in health.concerns.values()]
    return counts, not health.pipelines, health.name.casefold(), health.customer_id


def totals_of(customers: Sequence[Health]) -> list[tuple[str, str, int]]:
    return [(name, label, sum(each.concerns[name] for each in customers)) for name, label in CONCERNS.items()]


def add_history(shown: Sequence[Health]) -> None:
    ids = [health.customer_id for health in shown]
    by_customer = defaultdict(list)
    for id, *figures in _daily(Reading.objects.filter(customer__in=ids), "customer"):
        by_customer[id].append(figures)
    newest = Reading.objects.filter(customer=OuterRef("pk")).order_by("-day", "-arrived_at").values("arrived_at")
    last = dict(Customer.unscoped.filter(pk__in=ids).values_list("pk", Subquery(newest[:1])))
    for health in shown:
        health.days, health.last_delivery_at = _days(by_customer[health.customer_id]), last.get(health.customer_id)


def days_of_all() -> list[Day]:
    return _days(_daily(Reading.objects.all()))


def _dates() -> list[date]:
    today = timezone.now().date()
    return [today - timedelta(days=ago) for ago in reversed(range(DAYS))]


def _daily(readings: QuerySet[Reading], *keys: str) -> Iterable[Sequence[Any]]:
    groups = readings.filter(day__gte=_dates()[0]).values_list(*keys, "day")
    return groups.annotate(read=Sum("rows"), bad=Sum(F("rows") * F("error_rate")))


def _days(figures: Iterable[Sequence[Any]]) -> list[Day]:
    known = {day: Day(day, rows, bad / rows if rows else None) for day, rows, bad in figures}
    return [known.get(day) or Day(day) for day in _dates()]


def error_rate_of(days: Sequence[Day]) -> float | None:
    rows = sum(day.rows for day in days)
    return sum(day.rows * (day.error_rate or 0) for day in days) / rows if rows else None
