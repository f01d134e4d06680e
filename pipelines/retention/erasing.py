"""What a customer has left in shared connectors, where no foreign key reaches.

Only a version knows which table it stamped. It leaves a note of that when it is deleted, alone or with its customer,
as a run without a version does at once. The note stays until the rows are gone, so a crash in between loses nothing.
"""

import hashlib
import json
import logging
import shutil
import sqlite3
from collections.abc import Collection
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models.signals import post_delete, pre_delete
from django.dispatch import receiver
from django.utils import timezone

from config.access.models import Customer, RetiredId
from config.core.destinations import LEDGER
from config.core.errors import HeadraceError
from config.core.options import Options
from connectors.kinds.sql.catalog import quote
from connectors.kinds.sqlite import BuiltIn
from connectors.models import Connector, Note
from pipelines.engine.load_settings import LoadOptions
from pipelines.models import Execution, Version

logger = logging.getLogger(__name__)

_PREFIX = "left by/"
_LONGEST_COMMIT = timedelta(hours=1)


class _Trace(Options):
    external_id: str
    stamped: list[tuple[str, str]]
    """Tables, each with the column that holds the external id."""
    load_prefixes: list[str]
    settles_at: float
    """Until then, an execution that was committing may still add rows."""


def rejected_folder(customer_id: str) -> Path:
    """Of the runs that have no execution to keep their rejected rows."""
    return Path(settings.DATA_DIR, "rejected", customer_id)


def fix_external_id(customer: Customer, loads: Collection[LoadOptions]) -> None:
    """Before a load that stamps rows with it, since a crash could hide its commit from us."""
    if not (stamping := [load.connector for load in loads if load.customer_column]) or customer.has_rows_outside:
        return
    facts = {"has_stamped_rows": True}
    if any(connector.kind_class is not BuiltIn for connector in Connector.unscoped.filter(pk__in=stamping)):
        facts["has_rows_outside"] = True
    if not Customer.unscoped.filter(pk=customer.pk, external_id=customer.external_id).update(**facts):
        cause = "The customer's external id was changed just as the load began."
        raise HeadraceError("customer_changed", cause, "Run it again.", retryable=True)


def leave_trace(customer: Customer, loads: Collection[LoadOptions], prefixes: list[str], is_running: bool) -> None:
    """`prefixes` start the ids under which the loads stand in ledgers."""
    for connector in Connector.unscoped.filter(pk__in=[load.connector for load in loads], shared=True):
        own = [load for load in loads if load.connector == connector.pk]
        trace = _Trace(
            external_id=customer.external_id,
            stamped=[(load.table_name, load.customer_column) for load in own if load.customer_column],
            load_prefixes=prefixes,
            settles_at=(timezone.now() + _LONGEST_COMMIT * is_running).timestamp(),
        )
        name = hashlib.sha256(json.dumps([trace.stamped, prefixes]).encode()).hexdigest()
        connector.site.notes[f"{_PREFIX}{customer.pk}/{name}"] = trace.model_dump_json()


@receiver(pre_delete, sender=Version)
def _trace_version(instance: Version, **_: Any) -> None:
    if instance.executions.filter(attempts__gt=0).exists():
        is_running = instance.executions.filter(status=Execution.Status.RUNNING).exists()
        leave_trace(instance.customer, instance.loads, [f"{instance.pipeline_id}/", f"{instance.pk}/"], is_running)


@receiver(post_delete, sender=Customer)
def _erase_after_commit(instance: Customer, **_: Any) -> None:
    id = instance.pk
    transaction.on_commit(lambda: _erase(id), robust=True)


def finish_interrupted() -> None:
    keys = Note.objects.filter(key__startswith=_PREFIX).values_list("key", flat=True)
    ids = {key.split("/")[1] for key in keys}
    ids.update(RetiredId.objects.filter(has_rows_outside=False).values_list("former_owner", flat=True))
    ids.update(folder.name for folder in rejected_folder("").glob(f"{Customer.id_prefix}_*"))
    for id in ids.difference(Customer.unscoped.values_list("pk", flat=True)):
        _erase(id)


def _erase(customer_id: str) -> None:
    notes = Note.objects.filter(key__startswith=f"{_PREFIX}{customer_id}/")
    for connector in Connector.unscoped.filter(pk__in=notes.values("connector")):
        traces = {note.pk: _Trace.parse(json.loads(note.value)) for note in notes.filter(connector=connector)}
        settled = [pk for pk, trace in traces.items() if trace.settles_at <= timezone.now().timestamp()]
        if connector.kind_class is BuiltIn and (path := BuiltIn(Options(), connector.site).path).exists():
            try:
                _erase_rows(path, list(traces.values()))
            except sqlite3.OperationalError as error:
                logger.warning("Rows of %s are still in %s (%s). It is tried again.", customer_id, connector.pk, error)
                continue
        for prefix in {prefix for trace in traces.values() for prefix in trace.load_prefixes}:
            connector.notes.filter(key__startswith=prefix).delete()
        notes.filter(pk__in=settled).delete()
    if not notes.exists():
        RetiredId.objects.filter(former_owner=customer_id, has_rows_outside=False).delete()
    shutil.rmtree(rejected_folder(customer_id), ignore_errors=True)
    if connection.vendor == "sqlite":
        # Its log holds pages as they were before.
        with connection.cursor() as cursor:
            cursor.execute("pragma wal_checkpoint(truncate)")


def _erase_rows(path: Path, traces: list[_Trace]) -> None:
    with closing(sqlite3.connect(path, timeout=30, isolation_level="IMMEDIATE")) as database:
        with database:
            for trace in traces:
                for prefix in trace.load_prefixes:
                    database.execute(f"delete from {LEDGER} where instr(execution_id, ?) = 1", [prefix])
            for table, column, stamp in {(*each, trace.external_id) for trace in traces for each in trace.stamped}:
                found = "select 1 from pragma_table_info(?) where name = ? collate nocase"
                is_there = database.execute(found, [table, column]).fetchall()
                # A new customer may have taken the id over, and the rows with it.
                if is_there and not Customer.unscoped.filter(external_id=stamp).exists():
                    database.execute(f"delete from {quote(table)} where {quote(column)} = ?", [stamp])
        # Free pages still hold these rows, and every earlier state of them.
        database.execute("vacuum")
        database.execute("pragma wal_checkpoint(truncate)")
