"""What the end of an execution tells of its pipeline's health."""

import logging
from datetime import UTC
from typing import Any

from django.db import transaction

from config.core.words import counted, quoted
from pipelines.engine.steps.load import FILLED
from pipelines.executions.guards import SHRINKS
from pipelines.health import lateness, usual
from pipelines.health.alerts import open_alerts, raise_alert, resolve
from pipelines.health.models import Alert, Leftover, Reading
from pipelines.models import Execution

logger = logging.getLogger(__name__)
Kind = Alert.Kind


def notice(execution: Execution, **_: Any) -> None:
    if not execution.delivery_id or execution.developer_mode:
        return
    for step in (_note_leftover, _take_reading):
        try:
            with transaction.atomic():  # A savepoint: the execution's result is in the same transaction.
                step(execution)
        except Exception:
            logger.exception("Execution %s has ended, and could not be checked for alerts.", execution.pk)


def _note_leftover(execution: Execution) -> None:
    if execution.status != Execution.Status.SUCCEEDED:
        return
    if execution.parent_id:
        Leftover.objects.filter(execution=execution.parent_id).delete()
    elif execution.counts.rows_loaded and execution.version.removes_rows:  # It is the whole truth now.
        own = Leftover.objects.filter(customer=execution.customer_id)
        own.filter(execution__pipeline=execution.pipeline_id).delete()
    if execution.is_fixable:
        rows = execution.counts.rows_rejected
        Leftover.objects.create(execution=execution, customer_id=execution.customer_id, rows=rows)


def _take_reading(execution: Execution) -> None:
    """One for a delivery, however often it runs."""
    if execution.parent_id or execution.is_nothing_new:
        return
    assert execution.delivery
    assert execution.report
    arrived_at, rows = execution.delivery.created_at, execution.counts.rows_read
    key = {"pipeline": execution.pipeline, "arrived_at": arrived_at, "delivery_id": execution.delivery_id}
    reading = Reading.objects.filter(**key).first()
    if reading is None:
        reading = Reading(customer_id=execution.customer_id, day=arrived_at.astimezone(UTC).date(), **key)
        lateness.note_arrival(execution.pipeline, arrived_at)
    if not reading.rows:
        reading.error_rate = execution.report["errorRate"]
    reading.rows = rows or reading.rows
    if execution.status == Execution.Status.SUCCEEDED:
        filled = reading.filled = execution.report["sections"].get(FILLED, {})
        loaded = execution.pipeline.readings.filter(filled__isnull=False, arrived_at__lt=arrived_at)
        recent = list(loaded.order_by("-arrived_at").values_list("rows", "filled")[: usual.RECENT])
        _judge_size(execution, [size for size, _ in recent])
        _judge_columns(execution, filled, [earlier for _, earlier in recent if earlier])
    reading.save()


def _judge_size(execution: Execution, recent: list[int]) -> None:
    pipeline, rows = execution.pipeline, execution.counts.rows_read
    size = usual.usual_size_if_far_off(rows, recent, execution.version.is_incremental)
    if size is None:
        # Elsewhere, what a cut-off file lacked is still missing.
        if rows and execution.version.removes_rows:
            resolve(open_alerts(pipeline).filter(kind=Kind.UNUSUAL_SIZE))
    elif rows > size or SHRINKS not in execution.confirmed:
        message = f'"{execution.delivery}" has {counted(rows, "row")}, where about {size:,} are usual.'
        raise_alert(pipeline, Kind.UNUSUAL_SIZE, message, {"rows": rows, "usualRows": size}, execution)


def _judge_columns(execution: Execution, filled: usual.Filled, recent: list[usual.Filled]) -> None:
    earlier, have_values = open_alerts(execution.pipeline).filter(kind=Kind.EMPTY_COLUMN), usual.filled_columns(filled)
    # Only then have the empty cells been overwritten.
    if execution.version.removes_rows:
        resolve(earlier.filter(pk__in=[each.pk for each in earlier if have_values >= set(each.details["columns"])]))
    if columns := usual.emptied_columns(filled, recent):
        verb = "is" if len(columns) == 1 else "are"
        message = f'{quoted(columns)} {verb} usually filled, and {verb} empty in all of "{execution.delivery}".'
        raise_alert(execution.pipeline, Kind.EMPTY_COLUMN, message, {"columns": columns}, execution)
