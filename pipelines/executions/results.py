"""Reading what an execution left behind."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

import polars as pl
from django.core.files.storage import default_storage

from config.access.actors import Actor
from connectors.models import Connector
from pipelines.engine import records
from pipelines.models import Execution

# These messages name a connector's host, user or database.
_CONNECTION_CODES = {"destination_unreachable", "login_refused", "database_unknown", "host_unknown", "address_refused"}


def message_for(actor: Actor, execution: Execution) -> str:
    """A customer learns nothing of where a shared connector leads."""
    report = execution.report
    if not actor.is_staff and execution.delivery_id and report and report["status"] == "failed":
        connectors = {load.connector for load in execution.version.loads}
        own = execution.customer.connectors.filter(pk__in=connectors).values_list("pk", flat=True)
        if connectors - set(own) and (report["code"] in _CONNECTION_CODES or _names_a_setting(execution, connectors)):
            return "The destination could not be reached. Your file is kept, and staff can run it again."
    return execution.message


def _names_a_setting(execution: Execution, connectors: set[str]) -> bool:
    configs = Connector.unscoped.filter(pk__in=connectors).values_list("config", flat=True)
    settings = (value for config in configs for value in config.values() if isinstance(value, str) and value)
    names = (urlsplit(value).hostname or value if value.startswith("http") else value for value in settings)
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", execution.message) for name in names)


def record_batches(execution: Execution, name: str, offset: int = 0) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame(schema=records.SCHEMAS[name])
    if not execution.is_unfinished and default_storage.exists(execution.record_path(name)):
        with default_storage.open(execution.record_path(name)) as file:
            yield from records.read_record(file, offset)


def first_rows(batches: Iterator[pl.DataFrame], limit: int) -> pl.DataFrame:
    found = next(batches)
    while found.height < limit and (batch := next(batches, None)) is not None:
        found = pl.concat([found, batch])
    return found.head(limit)


def errors_page(execution: Execution, offset: int, limit: int) -> pl.DataFrame:
    """Bad cells and warnings, in row order."""
    if execution.counts.error_cells or execution.counts.warning_cells:
        execution.require_kept()
    return records.with_full_message(first_rows(record_batches(execution, records.ERRORS, offset), limit))
