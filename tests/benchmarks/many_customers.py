"""Copies one pipeline and its executions into two months of many customers. It runs in the server's `shell`."""

import copy
import itertools
import random
import time
from datetime import timedelta

from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from config.access.models import Customer
from pipelines.health import lateness
from pipelines.health.models import Leftover, Reading
from pipelines.models import Delivery, Execution, Pipeline

DAYS = 67
_NAMES = itertools.product(
    ["Logistics", "Health", "Foods", "Energy", "Retail", "Bank", "Labs", "Motors", "Travel", "Media"],
    ["", " Europe", " Americas", " Asia", " Nordics"],
    ["Alder", "Birch", "Cedar", "Dune", "Elm", "Fjord", "Granite", "Harbour", "Iris", "Juniper"],
)
_chance, _numbers = random.Random(1), itertools.count(100)


def _copy(item, **changes):
    made = copy.copy(item)
    made._state.adding = True
    vars(made).update(id=item.new_id(), **changes)
    return made


def fill(pipeline_id):
    """Its executions are a clean one, one with rejected rows, one that needs review and one that failed."""
    model = Pipeline.unscoped.get(pk=pipeline_id)
    outcomes = list(model.executions.select_related("delivery").order_by("number"))
    for each in (Delivery, Execution):
        each._meta.get_field("created_at").auto_now_add = False
    for trade, region, name in _NAMES:
        with transaction.atomic():
            customer = Customer.unscoped.create(name=f"{name} {trade}{region}", external_id=f"c{next(_numbers)}")
            care = _chance.choice([1, 5, 100, 1000])
            for feed in ("People", "Orders", "Stock"):
                own = {"customer_id": customer.pk}
                pipeline = _copy(model, name=feed, current_version_id=None, **own)
                version = _copy(model.version, pipeline_id=pipeline.pk, **own)
                pipeline.current_version_id = version.pk
                for each in (pipeline, version):
                    type(each).unscoped.bulk_create([each])
                _history(pipeline, outcomes, [care * 10, 4, 1, 0.3])


def _history(pipeline, outcomes, weights):
    own = {"customer_id": pipeline.customer_id}
    ours = own | {"pipeline_id": pipeline.pk}
    size, silent_days = _chance.lognormvariate(7, 1), _chance.choices([0, 4], [30, 1])[0]
    last, made = timezone.now() - timedelta(days=silent_days, hours=_chance.uniform(0, 20)), []
    for number, outcome in enumerate(_chance.choices(outcomes, weights, k=DAYS), 1):
        at = last - timedelta(days=DAYS - number)
        delivery = _copy(outcome.delivery, number=next(_numbers), created_at=at, **own)
        links = {"version_id": pipeline.current_version_id, "delivery_id": delivery.pk}
        execution = _copy(outcome, number=number, created_at=at, **links, **ours)
        rows = round(size * _chance.uniform(0.8, 1.2) * (0.4 if at.weekday() > 4 else 1))
        figures = {"rows": rows, "error_rate": outcome.report["errorRate"] * _chance.random()}
        made += [delivery, execution, Reading(delivery_id=delivery.pk, arrived_at=at, day=at.date(), **figures, **ours)]
        if outcome is outcomes[1]:
            made.append(Leftover(execution_id=execution.pk, rows=1, **own))
    for kind in (Delivery, Execution, Reading, Leftover):
        kind._default_manager.bulk_create(each for each in made if isinstance(each, kind))


def time_the_chore():
    while Pipeline.unscoped.filter(watch=None).exists():
        lateness.check_all()
    with CaptureQueriesContext(connection) as queries:
        began = time.perf_counter()
        lateness.check_all()
        print(time.perf_counter() - began, len(queries))
