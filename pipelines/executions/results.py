"""Reading what an execution left behind."""

from collections.abc import Iterator

import polars as pl
from django.core.files.storage import default_storage

from config.access.actors import Actor
from pipelines.engine import records
from pipelines.models import Execution

# These messages name a connector's host, user or database.
_CONNECTION_CODES = {"destination_unreachable", "login_refused", "database_unknown", "host_unknown", "address_refused"}


def message_for(actor: Actor, execution: Execution) -> str:
    if not actor.is_staff and execution.report and execution.report["code"] in _CONNECTION_CODES:
        connectors = [load.connector for load in execution.version.loads]
        if execution.customer.connectors.filter(pk__in=connectors).count() < len(set(connectors)):
            return "The destination could not be reached. Your file is kept, and staff can run it again."
    return execution.message


def _batches(execution: Execution, name: str, offset: int = 0) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame(schema=records.SCHEMAS[name])
    if not execution.is_unfinished and default_storage.exists(execution.record_path(name)):
        with default_storage.open(execution.record_path(name)) as file:
            yield from records.read_record(file, offset)


def _slice(batches: Iterator[pl.DataFrame], limit: int) -> pl.DataFrame:
    found = next(batches)
    while found.height < limit and (batch := next(batches, None)) is not None:
        found = pl.concat([found, batch])
    return found.head(limit)


def errors_page(execution: Execution, offset: int, limit: int) -> pl.DataFrame:
    """Bad cells and warnings, in row order."""
    return records.with_full_message(_slice(_batches(execution, records.ERRORS, offset), limit))


def rejected_rows(execution: Execution) -> Iterator[pl.DataFrame]:
    """The rejected rows as they arrived, each with its row number and its reasons."""
    report = execution.parsed_report
    columns = report.sources[0].columns if report and report.sources else []
    row_title, reasons_title = (_unused(title, columns) for title in ("Row", "Problems"))
    errors = _batches(execution, records.ERRORS)
    ahead = next(errors)
    for rows in _batches(execution, records.REJECTED_ROWS):
        last = rows["row"].max() or 0
        while (ahead.is_empty() or ahead["row"][-1] <= last) and (batch := next(errors, None)) is not None:
            ahead = pl.concat([ahead, batch])
        own, ahead = ahead.filter(pl.col("row") <= last), ahead.filter(pl.col("row") > last)
        reason = pl.concat_str(pl.coalesce("source", "column"), "message", separator=": ", ignore_nulls=True)
        reasons = records.with_full_message(own).group_by("row").agg(reasons=reason.str.join(" "))
        yield rows.join(reasons, on="row", how="left", maintain_order="left").select(
            *(pl.col("cells").list.get(index).alias(name) for index, name in enumerate(columns)),
            pl.col("row").alias(row_title),
            pl.col("reasons").alias(reasons_title),
        )


def _unused(title: str, columns: list[str]) -> str:
    return _unused(f"_{title}", columns) if title in columns else title
