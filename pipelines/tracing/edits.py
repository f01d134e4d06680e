"""Rows that hold a value only since a person typed it, in the grid or in a workbook that came back."""

from contextlib import suppress

import polars as pl

from config.core.errors import HeadraceError
from config.core.sources import ROW
from config.web.storage import local_path
from connectors.formats.needles import Needle
from connectors.formats.reading import open_table
from pipelines.engine.fixes import Fixes
from pipelines.engine.records import REJECTED_ROWS
from pipelines.executions.file_options import as_read
from pipelines.models import Execution
from pipelines.tracing.fates import line_from

_NO_ROWS = pl.DataFrame(schema={"row": pl.UInt32, "cells": pl.List(pl.String)})


def edited_rows(execution: Execution, needle: Needle, after: int) -> pl.DataFrame | None:
    """With the cells that they arrived with. An added row has none."""
    fixes = Fixes.model_validate(line_from(execution)[-1].fixes)
    typed = pl.DataFrame(
        [(cell.row, cell.column, cell.value) for cell in fixes.cells if cell.row > after],
        {"row": pl.UInt32, "column": pl.String, "value": pl.String},
        orient="row",
    ).unique(["row", "column"], keep="last")
    numbers = typed.filter(needle.marks(typed["value"])).select("row").unique().sort("row")
    if numbers.is_empty():
        return None
    report = execution.parsed_report
    columns = report.sources[0].columns if report and report.sources else typed["column"].unique().sort().to_list()
    arrived = _as_rejected(execution, numbers, columns)
    # The wizard's edits come before any execution, and a good row can be edited too. Only the file has their cells.
    if unseen := set(numbers["row"]).difference(arrived["row"], fixes.added_rows):
        columns, arrived = _as_in_the_file(execution, numbers["row"], max(set(arrived["row"]) | unseen))
    rows = numbers.join(arrived, on="row", how="left", maintain_order="left")
    found = pl.DataFrame(
        [
            rows["row"].alias(ROW),
            *(rows["cells"].list.get(place, null_on_oob=True).alias(name) for place, name in enumerate(columns)),
        ]
    )
    # A row that arrived with the value has been found in the file.
    return found.filter(~needle.marks_rows([found[name] for name in columns]))


def _as_rejected(execution: Execution, numbers: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    found = [_NO_ROWS]
    for each in execution.pipeline.executions.filter(delivery=execution.delivery_id).order_by("number"):
        if (report := each.parsed_report) and report.counts.rows_rejected and report.sources[0].columns == columns:
            with suppress(HeadraceError), local_path(each.record_path(REJECTED_ROWS)) as path:
                rejected = pl.scan_parquet(path, glob=False).filter(file=0).select("row", "cells")
                found.append(rejected.join(numbers.lazy(), on="row", how="semi").collect(engine="streaming"))
    return pl.concat(found).unique("row", keep="first")


def _as_in_the_file(execution: Execution, numbers: pl.Series, last: int) -> tuple[list[str], pl.DataFrame]:
    delivery, found = execution.delivery, [_NO_ROWS]
    assert delivery
    options = as_read(execution)
    with local_path(delivery.stored_as) as path, open_table(path, delivery.file_name, options) as table:
        for batch in table.batches():
            own = batch.filter(batch[ROW].is_in(numbers.implode()))
            found.append(pl.select(row=own[ROW], cells=pl.concat_list([own[name] for name in table.columns])))
            if (batch[ROW] >= last).any():
                break
        return table.columns, pl.concat(found)
