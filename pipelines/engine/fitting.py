"""Making a column's values fit a table that exists. What the database would round, cut or guess is a bad cell."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import polars as pl

from config.core.column_values import ColumnValue, customer_stamp, unfit_customer, uuids_for
from config.core.destinations import ExistingColumn, Target
from config.core.errors import HeadraceError
from config.core.storage_types import Storage, as_text
from config.core.words import counted, quoted
from pipelines.engine.attempt import Attempt
from pipelines.engine.load_settings import LoadOptions
from pipelines.engine.schema import Schema, any_of, cells_of, edited_of, with_values
from pipelines.engine.spellings import Spellings
from tdm.checks import above, below
from tdm.columns import type_for_storage
from tdm.types.base import Converted, Problem, column_types
from tdm.types.reading import text_bytes

_NEEDS_KEY = "A sync needs a key in every row, to tell which rows are absent."
_NEEDS_WINDOW = "This is empty, so the row lies in no window, and would be added again with every delivery."


def unstorable(values: pl.Series, storage: Storage) -> list[Problem]:
    """PostgreSQL refuses a NUL character, and SQLite's functions stop reading at one."""
    if storage is Storage.JSON:
        found = values.str.contains(r"(?:^|[^\\])(?:\\\\)*\\u0000")
    elif storage is Storage.TEXT and not text_bytes(values.to_arrow()).min(initial=1):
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
        self._converter, self._is_uuid = None, storage is Storage.UUID
        if storage is not existing.storage:
            name = type_for_storage(existing.storage)
            self._converter = spellings.converter(step, column, name, column_types[name].options_model())

    def apply(self, batch: pl.DataFrame) -> Converted:
        given = batch[self._column]
        fitted = Converted(given)
        if self._converter:
            fitted = self._converter.convert(cells_of(batch, self._column), edited_of(batch, self._column))
        if self._is_uuid and self._existing.storage is Storage.TEXT:
            fitted = Converted(uuids_for(self._existing, fitted.values), fitted.problems)
        problems = [*fitted.problems, *misfits(fitted.values, self._existing)]
        if self._converter and fitted.values.dtype.is_float():
            rounded = _significant_digits(given) != _significant_digits(fitted.values)
            problems.append(Problem(rounded, "The destination's column keeps about 15 digits, and would round this."))
        return Converted(fitted.values, problems)


class TableFitting:
    """Makes a batch of the delivery's columns into one of the target's."""

    def __init__(
        self,
        step: str,
        attempt: Attempt,
        options: LoadOptions,
        target: Target,
        schema: Schema,
        existing: Mapping[str, ExistingColumn],
    ) -> None:
        self._attempt, self._now, self._given = attempt, target.now, schema
        self._fittings = {
            name: Fitting(step, name, field.storage, existing[name], attempt.spellings)
            for name, field in schema.items()
            if name in existing
        }
        self.schema = {
            name: replace(field, storage=existing[name].storage) if name in existing else field
            for name, field in schema.items()
        }
        self._needed = dict.fromkeys(options.key_fields if options.mode == "sync" else (), _NEEDS_KEY)
        self._needed |= dict.fromkeys(filter(None, [options.window_column]), _NEEDS_WINDOW)
        stamps = [ColumnValue(column=name, value=customer) for name, customer in target.owner.items()]
        self._values = [
            (value, existing.get(value.column) or ExistingColumn(value.storage)) for value in (*stamps, *target.values)
        ]
        for value, column in self._values:
            if value.column in target.owner:
                customer = target.owner[value.column]
                if unfit_value(customer_stamp(value.column, customer, column), column):
                    raise unfit_customer(value.column, customer)
            elif error := unfit_value(value.values(1, self._now, column), column):
                raise error

    def converts(self, columns: Collection[str]) -> bool:
        return any(self.schema[name].storage is not self._given[name].storage for name in columns)

    def apply(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch, problems = self._fitted(batch)
        for name, found in problems.items():
            batch = self._attempt.refuse(batch, name, self.schema[name], found)
        return batch

    def without_unfit(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch, problems = self._fitted(batch)
        return without(batch, [problem for found in problems.values() for problem in found])

    def completed(self, batch: pl.DataFrame) -> pl.DataFrame:
        """With the columns that the delivery does not fill."""
        values = [value.values(batch.height, self._now, column) for value, column in self._values]
        return batch.with_columns(values) if values else batch

    def _fitted(self, batch: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, list[Problem]]]:
        fitted = {name: fitting.apply(batch) for name, fitting in self._fittings.items()}
        batch = with_values(batch, {name: each.values for name, each in fitted.items()}) if fitted else batch
        problems = {}
        for name, field in self.schema.items():
            problems[name] = [
                *(fitted[name].problems if name in fitted else ()),
                *unstorable(batch[name], field.storage),
            ]
            if name in self._needed:
                problems[name].append(Problem(batch[name].is_null(), self._needed[name]))
        return batch, problems


def without(batch: pl.DataFrame, problems: list[Problem]) -> pl.DataFrame:
    unfit = any_of(problem.rows.fill_null(False) for problem in problems)
    return batch if unfit is None else batch.filter(~unfit)


def unfit_value(value: pl.Series, column: ExistingColumn) -> HeadraceError | None:
    """Of a column that gets the same in every row."""
    for problem in [*misfits(value, column), *unstorable(value, column.storage)]:
        if problem.rows.any():
            cause = f'The value for the column "{value.name}" does not fit. {problem.message}'
            return HeadraceError("value_does_not_fit", cause, "Give it another value.")
    return None


def misfits(values: pl.Series, column: ExistingColumn) -> Iterator[Problem]:
    if column.required:
        yield Problem(values.is_null(), "The destination's column needs a value.")
    if column.max_length is not None:
        limit = counted(column.max_length, "character")
        too_long = values.str.len_chars() > column.max_length
        yield Problem(
            too_long,
            f"This is too long for the destination's column, which holds {limit}. Shorten it, or widen the column.",
        )
    if column.max_bytes is not None:
        message = f"This is too long for the destination's column, which holds {column.max_bytes:,} bytes."
        yield Problem(values.str.len_bytes() > column.max_bytes, message)
    if column.foreign_characters:
        message = "This holds a character that the character set of the destination's column lacks."
        yield Problem(values.str.contains(column.foreign_characters), message)
    if column.period:
        first, last = column.period
        message = f"The destination's column holds times from {first:%Y-%m-%d} to {last:%Y-%m-%d}."
        yield Problem(~values.is_between(first, last), message)
    if column.minimum is not None:
        outside = below(values, column.minimum) | above(values, column.maximum)
        yield Problem(outside, f"The destination's column holds numbers from {column.minimum:f} to {column.maximum:f}.")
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
