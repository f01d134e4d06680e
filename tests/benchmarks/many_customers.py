"""Copies one pipeline and its executions into two months of many customers. It runs in the server's `shell`."""

import itertools
import random
import time
from collections import defaultdict
from datetime import timedelta

from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from config.access.models import Customer
from pipelines.health import lateness
from pipelines.health.models import Leftover
from pipelines.models import Delivery, Pipeline, Version

DAYS = 67
_NAMES = itertools.product(
    ["Logistics", "Health", "Foods", "Energy", "Retail", "Bank", "Labs", "Motors", "Travel", "Media"],
    ["", " Europe", " Americas", " Asia", " Nordics"],
    ["Alder", "Birch", "Cedar", "Dune", "Elm", "Fjord", "Granite", "Harbour", "Iris", "Juniper"],
)
_chance, _numbers = random.Random(1), itertools.count(100)


@transaction.atomic
def fill(pipeline_id):
    """Its executions are a clean one, one with rejected rows, one that needs review and one that failed."""
    model = Pipeline.unscoped.get(pk=pipeline_id)
    outcomes = list(model.executions.order_by("number"))
    reading, leftover = model.readings.earliest("arrived_at"), Leftover.objects.get()
    copies, for_sql = defaultdict(list), connection.ops.adapt_datetimefield_value

    def copy(item, **changes):
        copies[type(item)].append({"original": item.pk} | changes)
        return changes.get("id")

    for trade, region, name in _NAMES:
        customer = Customer.unscoped.create(name=f"{name} {trade}{region}", external_id=f"c{next(_numbers)}")
        own, care = {"customer_id": customer.pk}, _chance.choice([1, 5, 100, 1000])
        for feed in ("People", "Orders", "Stock"):
            version = Version.new_id()
            ours = own | {"pipeline_id": copy(model, id=model.new_id(), name=feed, current_version_id=version, **own)}
            copy(model.version, id=version, **ours)
            for number, (outcome, at, rows) in enumerate(_history(outcomes, [care * 10, 4, 1, 0.3]), 1):
                moment, day = for_sql(at), at.date()
                delivery = copy(outcome.delivery, id=Delivery.new_id(), number=next(_numbers), created_at=moment, **own)
                links = ours | {"delivery_id": delivery}
                run = copy(outcome, id=outcome.new_id(), number=number, created_at=moment, version_id=version, **links)
                rate = outcome.report["errorRate"] * _chance.random()
                copy(reading, arrived_at=moment, day=day, rows=rows, error_rate=rate, **links)
                if outcome.pk == leftover.pk:
                    copy(leftover, execution_id=run, **own)
    for kind, changes in copies.items():
        _insert(kind, changes)


def _history(outcomes, weights):
    size, silent_days = _chance.lognormvariate(7, 1), _chance.choices([0, 4], [30, 1])[0]
    last = timezone.now() - timedelta(days=silent_days, hours=_chance.uniform(0, 20))
    for number, outcome in enumerate(_chance.choices(outcomes, weights, k=DAYS), 1):
        at = last - timedelta(days=DAYS - number)
        yield outcome, at, round(size * _chance.uniform(0.8, 1.2) * (0.4 if at.weekday() > 4 else 1))


def _insert(kind, changes):
    """The database copies the other columns itself. Through models, that takes minutes."""
    meta, places = kind._meta, {name: f"given.column{place}" for place, name in enumerate(changes[0], 1)}
    names = [field.column for field in meta.concrete_fields if field is not meta.auto_field]
    columns = ", ".join(f'"{name}"' for name in names)
    values = ", ".join(places.get(name, f'old."{name}"') for name in names)
    for start in range(0, len(changes), 2000):
        some = changes[start : start + 2000]
        rows = ", ".join([f"({', '.join(['%s'] * len(places))})"] * len(some))
        with connection.cursor() as cursor:
            cursor.execute(
                f"insert into {meta.db_table} ({columns}) select {values} from (values {rows}) given"
                f" cross join {meta.db_table} old where old.{meta.pk.column} = given.column1",
                [value for each in some for value in each.values()],
            )


def time_the_chore():
    while Pipeline.unscoped.filter(watch=None).exists():
        lateness.check_all()
    with CaptureQueriesContext(connection) as queries:
        began = time.perf_counter()
        lateness.check_all()
        print(time.perf_counter() - began, len(queries))
