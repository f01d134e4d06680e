"""What is known of a step's output before any row flows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import reduce
from operator import or_
from typing import Annotated

import polars as pl
from pydantic import StringConstraints

from config.core.errors import ReviewNeeded
from config.core.frames import with_columns, without_columns
from config.core.sources import HIDDEN, ROW, native_mask
from config.core.storage_types import Storage, as_text, dtype_of
from config.core.words import quoted
from tdm.types.base import Cells

FILE = f"{HIDDEN}file"
"""UInt16: the place of the row's source among the definition's."""
REJECTED = f"{HIDDEN}rejected"
"""Boolean. A rejected row flows on until a step needs good rows, so that all its bad cells are found at once."""
IDENTITY = (FILE, ROW)
BOOKKEEPING = (*IDENTITY, REJECTED)
WORKING_PREFIX = "#sql "
"""Of the columns that hold the parts of a statement. No `*` takes them, and no message names them."""

SourceName = Annotated[str, StringConstraints(min_length=1, max_length=10_000, pattern=r"^[^\x00\x1f]*$")]


def edited_mask(column: str) -> str:
    """Boolean, optional: true where a person gave the text, which then says nothing about the column's spelling."""
    return f"{HIDDEN}edited {column}"


def as_arrived(column: str) -> str:
    """The name under which a column of the file travels beside the mapped ones, for transformations to read."""
    return f"{HIDDEN}arrived {column}"


@dataclass(frozen=True)
class Field:
    storage: Storage = Storage.TEXT
    origins: Mapping[int, str] = field(default_factory=dict)
    """By file, the column that holds the value as it arrived."""
    partner: str | None = None
    """The join that brought it from a right row, if one did. A batch has that row's identity in `partner_columns`."""
    may_nest: bool = False
    """It comes from nested data: a dot in its name parts two levels, and a cell may hold a list as JSON."""

    def holding(self, storage: Storage) -> "Field":
        """For values that were made from its own."""
        return Field(storage, self.origins, self.partner)


def partner_columns(join: str) -> dict[str, str]:
    return {name: f"{HIDDEN}partner {join}{name}" for name in IDENTITY}


Schema = dict[str, Field]


def no_rows(schema: Schema) -> pl.DataFrame:
    columns = {name: dtype_of(field.storage) for name, field in schema.items()}
    return pl.DataFrame(schema=columns | {FILE: pl.UInt16(), ROW: pl.UInt32(), REJECTED: pl.Boolean()})


def merged_origins(fields: Iterable[Field]) -> dict[int, str]:
    return {file: column for field in fields if not field.partner for file, column in field.origins.items()}


def renamed(batch: pl.DataFrame, sources: Mapping[str, str]) -> dict[str, pl.Series]:
    """Columns under new names, each with the masks that belong to it. `sources` is by the new name."""
    present, columns = batch.to_dict(), {}
    for target, source in sources.items():
        columns[target] = present[source]
        for mask in (native_mask, edited_mask):
            if mask(source) in present:
                columns[mask(target)] = present[mask(source)]
    return columns


def projected(batch: pl.DataFrame, sources: Mapping[str, str], schema: Schema) -> pl.DataFrame:
    """Only these columns, and the bookkeeping that the fields of the `schema` need."""
    joins = {field.partner for field in schema.values() if field.partner}
    hidden = [*BOOKKEEPING, *(name for join in joins for name in partner_columns(join).values())]
    return pl.DataFrame(renamed(batch, sources) | {name: batch[name] for name in hidden if name in batch})


def stacked(batches: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Batches of one step may differ in their masks, and in the scale of their decimals."""
    if len(batches) == 1:
        return batches[0]
    rows = pl.concat(batches, how="diagonal_relaxed")
    masks = [name for name, dtype in rows.schema.items() if name.startswith(HIDDEN) and dtype == pl.Boolean]
    return rows.with_columns(rows[name].fill_null(False) for name in masks)


class MissingColumns(ReviewNeeded):
    def __init__(self, names: list[str], cause: str, fix: str) -> None:
        super().__init__("missing_column", cause, fix)
        self.names = names


def require_columns(schema: Schema, wanted: Iterable[str], fix: str) -> None:
    if missing := [name for name in dict.fromkeys(wanted) if name not in schema]:
        raise missing_columns(missing, list(schema), fix)


def missing_columns(missing: list[str], others: list[str], fix: str) -> ReviewNeeded:
    others = [name for name in others if not name.startswith(WORKING_PREFIX)]
    cause = f"The delivery has no column {quoted(missing)}."
    if closest := get_close_matches(missing[0], others, n=1):
        cause += f' The closest is "{closest[0]}".'
    elif others:
        cause += f" It has {quoted(others)}."
    return MissingColumns(missing, cause, fix)


def no_columns(step: str) -> ReviewNeeded:
    return ReviewNeeded("no_columns", f'The step "{step}" leaves no column.', "Check their names.")


def cells_of(batch: pl.DataFrame, column: str) -> Cells:
    values = batch[column]
    if values.dtype != pl.String:
        return Cells(as_text(values), values.is_not_null())
    return Cells(values, batch.get_column(native_mask(column), default=None))


def edited_of(batch: pl.DataFrame, column: str) -> pl.Series | None:
    mask: pl.Series | None = batch.get_column(edited_mask(column), default=None)
    return mask


def any_of(masks: Iterable[pl.Series | None]) -> pl.Series | None:
    present = [mask for mask in masks if mask is not None]
    return reduce(or_, present) if present else None


def with_values(batch: pl.DataFrame, columns: Mapping[str, pl.Series]) -> pl.DataFrame:
    """Replace columns with values that are no longer the source's own cells."""
    batch = with_columns(batch, (values.alias(name) for name, values in columns.items()))
    return without_columns(batch, map(native_mask, columns))
