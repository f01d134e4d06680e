"""What goes into a column other than a cell of the delivery: a constant, the time, a uuid, or another row's id."""

import json
import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, Literal, Self

import numpy as np
import polars as pl
import pyarrow as pa
from pydantic import Field, model_validator

from config.core.errors import HeadraceError
from config.core.options import Options
from config.core.storage_types import Storage, as_text
from config.core.tables import ExistingColumn, Identifier, TableName

_UUID_DIGITS = 32


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


_READERS: dict[Storage, Callable[[str], Any]] = {
    Storage.TEXT: str,
    Storage.INTEGER: lambda text: int(np.int64(int(text))),
    Storage.DECIMAL: lambda text: Decimal(f"{Decimal(text):f}"),
    Storage.FLOAT: float,
    Storage.BOOLEAN: lambda text: {"true": True, "1": True, "false": False, "0": False}[text.lower()],
    Storage.DATE: date.fromisoformat,
    Storage.TIMESTAMP: _moment,
    Storage.TIME: time.fromisoformat,
    Storage.UUID: lambda text: str(uuid.UUID(text)),
    Storage.JSON: lambda text: json.dumps(json.loads(text), ensure_ascii=False),
}


class ColumnValue(Options):
    """What goes into a column of the table that the delivery does not fill."""

    column: Identifier = Field(title="Column")
    kind: Literal["constant", "now", "uuid"] = Field("constant", title="Gets")
    value: str | bool | int | None = Field(
        None, title="Constant", description="Write numbers like 12.5 and dates like 2024-03-01."
    )
    when: Literal["insert", "write"] = Field(
        "insert", title="When", description="Only when a row is inserted, or also whenever it changes."
    )

    @model_validator(mode="after")
    def _only_a_constant_has_a_value(self) -> Self:
        if (self.kind == "constant") != (self.value is not None):
            raise ValueError('Give either a value, or the kind "now" or "uuid".')
        return self

    @property
    def storage(self) -> Storage:
        """In a new table."""
        constant = {bool: Storage.BOOLEAN, int: Storage.INTEGER}.get(type(self.value), Storage.TEXT)
        return {"now": Storage.TIMESTAMP, "uuid": Storage.UUID, "constant": constant}[self.kind]

    def values(self, height: int, now: datetime, column: ExistingColumn) -> pl.Series:
        """In the column's storage."""
        if self.kind == "uuid" and column.storage in (Storage.UUID, Storage.TEXT):
            return uuids_for(column, _new_uuids(height)).alias(self.column)
        text = str(self.value).lower() if isinstance(self.value, bool) else str(self.value)
        if self.kind == "now":
            cut = now.microsecond % 10 ** (6 - min(6, 6 if column.scale is None else max(0, column.scale)))
            moment = now.date() if column.storage is Storage.DATE else now.replace(microsecond=now.microsecond - cut)
            text = as_text(pl.Series([moment])).item()
        try:
            one = pl.Series(self.column, [_READERS[column.storage](text)])
        except (ValueError, LookupError, ArithmeticError, TypeError, RuntimeError):
            given = {"now": "the time", "uuid": "a uuid", "constant": f'"{text}"'}[self.kind]
            cause = f'The column "{self.column}" is of the type {column.storage}, and cannot hold {given}.'
            raise HeadraceError("value_does_not_fit", cause, "Give it another value.") from None
        return one.new_from_index(0, height)


def customer_stamp(name: str, customer: str, column: ExistingColumn) -> pl.Series:
    """One value. In a column of numbers, the customers 007 and 7 would share their rows."""
    with suppress(HeadraceError):
        stamp = ColumnValue(column=name, value=customer).values(1, datetime.now(UTC), column)
        if as_text(stamp).item() == customer:
            return stamp
    raise unfit_customer(name, customer)


def unfit_customer(column: str, customer: str) -> HeadraceError:
    cause = f'The column "{column}" of the table cannot hold the customer\'s external id "{customer}" as it is.'
    return HeadraceError("customer_column", cause, "Change that id, or the column's type.")


def uuids_for(column: ExistingColumn, uuids: pl.Series) -> pl.Series:
    """Where a database has no type for them, Django keeps them in char(32)."""
    return uuids.str.replace_all("-", "", literal=True) if column.max_length == _UUID_DIGITS else uuids


def _new_uuids(count: int) -> pl.Series:
    octets = np.frombuffer(os.urandom(16 * count), np.uint8).reshape(count, 16).copy()
    octets[:, 6], octets[:, 8] = octets[:, 6] & 0x0F | 0x40, octets[:, 8] & 0x3F | 0x80  # Version 4, and its variant.
    digits = np.frombuffer(octets.tobytes().hex().encode(), np.uint8).reshape(count, _UUID_DIGITS)
    spelt = pa.py_buffer(np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1).tobytes())
    return pl.Series(pa.Array.from_buffers(pa.binary(36), count, [None, spelt])).cast(pl.String)


@dataclass(frozen=True)
class Mark:
    """How a sync tells absent rows from present ones."""

    absent: ColumnValue
    present: ColumnValue | None
    """None leaves the column empty."""

    @property
    def column(self) -> str:
        return self.absent.column


class Reference(Options):
    """A cell names a row, and the column gets that row's id."""

    table: TableName | None = Field(
        None, title="Table", description="In the schema of the table that is loaded. By default that table itself."
    )
    column: Identifier = Field(title="Named by", description="The column of that table whose values the cells hold.")
    id_column: Identifier | None = Field(
        None, title="Id column", description="What is stored. By default what the foreign or the primary key says."
    )
    ignore_case: bool = Field(False, title="Ignore letter case")
    create: bool = Field(False, title="Create unknown rows", description="Otherwise an unknown value is a bad cell.")
    column_values: list[ColumnValue] = Field([], max_length=200, description="For the other columns of created rows.")
    customer_column: Identifier | None = Field(
        None, title="Its customer column", description="On a shared connector, if it has another name in that table."
    )
    common: bool = Field(
        False, title="Common to all customers", description="Such as countries: every customer may name every row."
    )

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if not self.table and (self.create or self.common or self.customer_column):
            raise ValueError("create, common and customerColumn apply only to a reference to another table.")
        if self.column_values and not self.create:
            raise ValueError("columnValues are for created rows, so they need create.")
        if self.common and self.customer_column:
            raise ValueError("A table that is common to all customers has no customerColumn.")
        return self
