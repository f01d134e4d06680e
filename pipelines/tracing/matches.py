"""A row that a search has found, as it is shown."""

from datetime import datetime

import polars as pl
from pydantic import Field

from config.core.options import Options
from config.core.sources import FAULT_VALUE, ROW
from connectors.formats.needles import Needle
from connectors.formats.stacking import FILE_COLUMN, ROW_COLUMN, SHEET_COLUMN
from pipelines.corrections.rules import AppliedRule, beneath
from pipelines.engine.fixes import Fixes
from pipelines.models import Delivery, Execution
from pipelines.tracing.fates import RowFate, fates_of
from pipelines.tracing.scanning import cell_columns


class FoundCell(Options):
    column: str | None = Field(description="Null for values beyond the header's last column.")
    value: str | None = Field(description="As it arrived.")
    matches: bool
    edited_to: str | None = Field(description="What a fix or a rule made of it, if there was one.")


class Origin(Options):
    file: str
    sheet: str | None
    row: int


class Match(RowFate):
    delivery_id: str
    file_name: str
    received_at: datetime
    row: int = Field(description="As a spreadsheet would number it.")
    origin: Origin | None = Field(description="Where several files or sheets were read as one table.")
    cells: list[FoundCell]


def _fixes_of(execution: Execution) -> Fixes:
    return beneath(Fixes.model_validate(execution.fixes), map(AppliedRule.model_validate, execution.rules))


def matches_of(delivery: Delivery, execution: Execution | None, rows: pl.DataFrame, needle: Needle) -> list[Match]:
    fates = fates_of(execution, rows[ROW].to_list())
    deciders = Execution.unscoped.filter(pk__in={fate.execution_id for fate in fates.values()})
    edited = {each.pk: _fixes_of(each).apply(rows) for each in deciders} or {"": rows}
    names = cell_columns(rows)
    marks = {
        id: {name: (needle.marks(rows[name]) | needle.marks(fixed[name])).to_list() for name in names}
        for id, fixed in edited.items()
    }
    found = []
    for place, values in enumerate(rows.iter_rows(named=True)):
        fate = fates[values[ROW]]
        used = edited[fate.execution_id or ""].row(place, named=True)
        cells = [
            FoundCell(
                column=None if name == FAULT_VALUE else name,
                value=values[name],
                matches=marks[fate.execution_id or ""][name][place],
                edited_to=None if used[name] == values[name] else used[name] or "",
            )
            for name in names
            if name != FAULT_VALUE or values[name]
        ]
        origin = None
        if FILE_COLUMN in values and (own_row := str(values.get(ROW_COLUMN, values[ROW]))).isdecimal():
            origin = Origin(file=values[FILE_COLUMN] or "", sheet=values.get(SHEET_COLUMN), row=int(own_row))
        place_in_files = {"delivery_id": delivery.pk, "file_name": delivery.file_name, "row": values[ROW]}
        found.append(Match(**dict(fate), **place_in_files, received_at=delivery.created_at, origin=origin, cells=cells))
    return found
