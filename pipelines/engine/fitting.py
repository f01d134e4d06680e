"""Making a column's values fit a table that exists. What the database would round, cut or guess is a bad cell."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from config.core.destinations import ExistingColumn
from config.core.storage_types import Storage, as_text
from config.core.words import counted, quoted
from pipelines.engine.schema import cells_of, edited_of
from pipelines.engine.spellings import Spellings
from tdm.checks import above, below
from tdm.columns import type_for_storage
from tdm.types.base import Converted, Problem, column_types


def _may_hold_nul(text: pl.Series) -> bool:
    """One look at all its bytes costs a third of a search in each cell."""
    content = text.to_arrow(compat_level=pl.CompatLevel.oldest()).buffers()[2]
    return bool(content) and not np.frombuffer(content, np.uint8).min()


def unstorable(values: pl.Series, storage: Storage) -> list[Problem]:
    """PostgreSQL refuses a NUL character, and SQLite's functions stop reading at one."""
    if storage is Storage.JSON:
        found = values.str.contains(r"(?:^|[^\\])(?:\\\\)*\\u0000")
    elif storage is Storage.TEXT and _may_hold_nul(values):
        found = values.str.contains("\0", literal=True)
    else:
        return []
    return [Problem(found, "This holds a NUL character, which is invisible and which databases cannot store.")]


def _significant_digits(numbers: pl.Series) -> pl.Series:
    return as_text(numbers).str.replace_all(r"[eE][-+]?[0-9]+\s*$|[^0-9]", "").str.strip_chars("0")


class Fitting:
    def __init__(
        self, step: str, column: str, storage: Storage, existing: ExistingColumn, spellings: Spellings
    ) -> None:
        self._column, self._existing = column, existing
        self._converter = None
        if storage is not existing.storage:
            name = type_for_storage(existing.storage)
            self._converter = spellings.converter(step, column, name, column_types[name].options_model())

    def apply(self, batch: pl.DataFrame) -> Converted:
        given = batch[self._column]
        fitted = Converted(given)
        if self._converter:
            fitted = self._converter.convert(cells_of(batch, self._column), edited_of(batch, self._column))
        problems = [*fitted.problems, *self._refusals(fitted.values)]
        if self._converter and fitted.values.dtype.is_float():
            rounded = _significant_digits(given) != _significant_digits(fitted.values)
            problems.append(Problem(rounded, "The destination's column keeps about 15 digits, and would round this."))
        return Converted(fitted.values, problems)

    def _refusals(self, values: pl.Series) -> Iterator[Problem]:
        column = self._existing
        if column.required:
            yield Problem(values.is_null(), "The destination's column needs a value.")
        if column.max_length is not None:
            limit = counted(column.max_length, "character")
            too_long = values.str.len_chars() > column.max_length
            yield Problem(
                too_long,
                f"This is too long for the destination's column, which holds {limit}. Shorten it, or widen the column.",
            )
        if column.minimum is not None:
            outside = below(values, column.minimum) | above(values, column.maximum)
            yield Problem(
                outside, f"The destination's column holds numbers from {column.minimum:f} to {column.maximum:f}."
            )
        if column.choices is not None:
            message = f"The destination's column takes only {quoted(column.choices)}."
            yield Problem(~values.is_in(column.choices), message)
        if column.scale is not None and column.scale < 0:
            rounded = ~as_text(values).str.contains(f"^-?(?:0|[0-9]+0{{{-column.scale}}})$")
            yield Problem(rounded, f"The destination's column would round this to a multiple of {10**-column.scale:,}.")
        elif column.scale is not None:
            places = as_text(values).str.extract(r"\.([0-9]*[1-9])").str.len_bytes()
            limit = counted(column.scale, "decimal place")
            yield Problem(places > column.scale, f"The destination's column keeps {limit}, and would round this.")
        if column.single_precision:
            kept = values.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
            yield Problem(kept != values, "The destination's column keeps about 7 digits, and would round this.")
