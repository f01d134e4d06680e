"""Checks on converted values. A TDM's columns and the import format's rules both become these."""

import math
import operator
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

import polars as pl
from pydantic import AfterValidator, Field, StrictFloat, StrictInt, model_validator

from config.core.frames import has_value
from config.core.options import Name, Options
from config.core.storage_types import Storage, as_text
from config.core.words import counted, quoted
from tdm.types.base import Cells, Problem, Spelling, column_types

Level = Literal["error", "warning"]
Bound = StrictInt | StrictFloat | str

NUMBERS = (Storage.INTEGER, Storage.DECIMAL, Storage.FLOAT)
_COMPARISONS = {
    "<": (operator.lt, "less than"),
    "<=": (operator.le, "at most"),
    "=": (operator.eq, "the same as"),
    "!=": (operator.ne, "different from"),
    ">=": (operator.ge, "at least"),
    ">": (operator.gt, "greater than"),
}


def for_polars(pattern: str) -> str:
    # Polars takes the digits of every script for \d, which nobody who writes ^\d{5}$ means.
    return re.sub(r"\\.", lambda escape: {r"\d": "[0-9]", r"\D": "[^0-9]"}.get(escape[0], escape[0]), pattern)


def usable_pattern(pattern: str) -> str:
    try:
        pl.Series([""]).str.contains(for_polars(pattern))
    except pl.exceptions.PolarsError:
        raise ValueError(
            "This is not a usable regular expression. Look-around and back-references do not work."
        ) from None
    return pattern


def count_groups(pattern: str) -> int:
    # A group of its own is added, because Polars answers otherwise where there is none.
    return len(pl.Series([""]).str.extract_groups(f"(){for_polars(pattern)}").struct.fields) - 1


Pattern = Annotated[str, Field(min_length=1, max_length=2000), AfterValidator(usable_pattern)]


class RequiredWhen(Options):
    column: Name = Field(title="Required when this column is filled")
    values: list[str] | None = Field(None, title="… with one of these values")


class Comparison(Options):
    operator: Literal["<", "<=", "=", "!=", ">=", ">"] = Field(title="Must be")
    column: Name = Field(title="… compared with this column")


class Check(Options):
    """Only `required` and `required_when` look at empty cells."""

    required: bool = Field(False, title="Required")
    required_when: RequiredWhen | None = None
    pattern: Pattern | None = Field(None, title="Pattern", description=r"A regular expression, such as ^\d{5}$.")
    min: Bound | None = Field(None, title="Minimum")
    max: Bound | None = Field(None, title="Maximum")
    min_length: int | None = Field(None, ge=0, le=10**9, title="Least characters")
    max_length: int | None = Field(None, ge=1, le=10**9, title="Most characters")
    compare: Comparison | None = None
    message: Name | None = Field(None, title="Message", description="Shown in place of the standard reason.")
    level: Level = Field("error", title="Level", description="A warning is reported, and its row still loads.")

    @model_validator(mode="after")
    def _lengths_in_order(self) -> Self:
        if self.max_length and (self.min_length or 0) > self.max_length:
            raise ValueError("The least length is above the greatest.")
        return self

    @property
    def other_columns(self) -> list[str]:
        return [rule.column for rule in (self.required_when, self.compare) if rule]

    @property
    def has_rules(self) -> bool:
        return bool(self.model_dump(include=set(Check.model_fields) - {"message", "level"}, exclude_defaults=True))

    def verify(self, column: str, storages: Mapping[str, Storage]) -> None:
        """Raise ValueError unless the check makes sense among columns that are stored so."""
        low, high = (None if bound is None else _parse_bound(bound, storages[column]) for bound in (self.min, self.max))
        if low is not None and high is not None and low > high:
            raise ValueError("The minimum is above the maximum.")
        if unknown := [name for name in self.other_columns if name not in storages]:
            raise ValueError(f"There is no column {quoted(unknown)}.")
        if self.compare:
            pair = {storages[column], storages[self.compare.column]}
            if len(pair) > 1 and not pair <= set(NUMBERS):
                raise ValueError(f'"{column}" and "{self.compare.column}" have types that cannot be compared.')

    def problems(self, batch: pl.DataFrame, column: str, storage: Storage) -> list[Problem]:
        found = self._problems(batch, batch[column], storage)
        return [Problem(problem.rows, self.message or problem.message) for problem in found]

    def _problems(self, batch: pl.DataFrame, values: pl.Series, storage: Storage) -> Iterator[Problem]:
        if self.required:
            yield Problem(is_blank(values), "A value is required.")
        if self.required_when:
            yield _required_when(values, batch[self.required_when.column], self.required_when)
        if self.pattern:
            matches = as_text(values).str.contains(for_polars(self.pattern))
            yield Problem(~matches, f"This does not match the pattern {self.pattern}.")
        if self.min_length:
            too_short = as_text(values).str.len_chars() < self.min_length
            yield Problem(too_short, f"This is too short: the least is {counted(self.min_length, 'character')}.")
        if self.max_length:
            too_long = as_text(values).str.len_chars() > self.max_length
            yield Problem(too_long, f"This is too long: the most is {counted(self.max_length, 'character')}.")
        if self.min is not None or self.max is not None:
            yield from self._out_of_range(values, storage)
        if self.compare:
            holds, wording = _COMPARISONS[self.compare.operator]
            yield Problem(
                ~holds(values, batch[self.compare.column]), f'This must be {wording} "{self.compare.column}".'
            )

    def _out_of_range(self, values: pl.Series, storage: Storage) -> Iterator[Problem]:
        if storage is Storage.TEXT:
            decimal = column_types["decimal"]
            numbers = decimal(decimal.options_model(), Spelling(given="1,234.56")).convert(Cells(values))
            yield from numbers.problems
            values = numbers.values
        if self.min is not None:
            yield Problem(below(values, _parse_bound(self.min, storage)), f"This is below the minimum of {self.min}.")
        if self.max is not None:
            yield Problem(above(values, _parse_bound(self.max, storage)), f"This is above the maximum of {self.max}.")


def is_blank(values: pl.Series) -> pl.Series:
    return values.str.strip_chars().eq("").fill_null(True) if values.dtype == pl.String else ~has_value(values)


def _required_when(values: pl.Series, other: pl.Series, rule: RequiredWhen) -> Problem:
    if not rule.values:
        return Problem(is_blank(values) & ~is_blank(other), f'A value is required when "{rule.column}" is filled.')
    wanted = pl.Series(rule.values)
    if other.dtype == pl.Boolean or other.dtype.is_numeric():
        # The other column has been converted, and so must "yes" or "1.50" be to match it.
        kind = column_types[
            "boolean" if other.dtype == pl.Boolean else "float" if other.dtype.is_float() else "decimal"
        ]
        wanted = as_text(kind(kind.options_model()).convert(Cells(wanted, wanted.is_not_null())).values)
    found, wanted = (text.str.strip_chars().str.to_lowercase() for text in (as_text(other), wanted))
    applies = found.is_in(wanted.implode())
    return Problem(
        is_blank(values) & applies, f'A value is required when "{rule.column}" is {" or ".join(rule.values)}.'
    )


def _parse_bound(bound: Bound, storage: Storage) -> Any:
    text = str(bound)
    try:
        if storage is Storage.DATE:
            return date.fromisoformat(text)
        if storage is Storage.TIME:
            return time.fromisoformat(text)
        if storage is Storage.TIMESTAMP:
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if (
            storage in (*NUMBERS, Storage.TEXT)
            and (number := Decimal(text)).is_finite()
            and abs(number.adjusted()) < 400
        ):
            return number
    except (ValueError, OverflowError, InvalidOperation):
        pass
    raise ValueError(f'"{text}" cannot be a limit of a {storage} column. Write limits like 12.5 or 2024-03-01.')


def below(values: pl.Series, bound: Any) -> pl.Series:
    return _beyond(values, bound, operator.lt, math.ceil)


def above(values: pl.Series, bound: Any) -> pl.Series:
    return _beyond(values, bound, operator.gt, math.floor)


def _beyond(values: pl.Series, bound: Any, compare: Any, to_whole: Any) -> pl.Series:
    if values.dtype.is_float():
        bound = float(bound)
    elif isinstance(bound, Decimal):
        # Compared as whole numbers of the smallest unit, because a cast would round one side.
        units = to_whole(Fraction(bound) * 10 ** getattr(values.dtype, "scale", 0))
        dtype = pl.Int64 if abs(units) < 2**63 else pl.Int128
        bound = pl.Series([max(-(10**38), min(units, 10**38))], dtype=dtype)
        values = values if values.dtype.is_integer() else values.to_physical()
    found: pl.Series = compare(values, bound)
    return found
