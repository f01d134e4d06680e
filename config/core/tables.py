"""Names and columns in a database."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator

from config.core.options import Name
from config.core.storage_types import Storage

MAX_NAME_BYTES = 63  # PostgreSQL cuts longer names without a word.


def _short_enough(name: str) -> str:
    if len(name.encode()) > MAX_NAME_BYTES:
        raise ValueError(f"A name in a database can have at most {MAX_NAME_BYTES} bytes.")
    return name


def _not_reserved(name: str) -> str:
    if name.lower().startswith(("headrace_", "sqlite_")):
        raise ValueError('Table names that start with "headrace_" or "sqlite_" are reserved.')
    return name


Identifier = Annotated[Name, AfterValidator(_short_enough)]
TableName = Annotated[Identifier, AfterValidator(_not_reserved)]


@dataclass(frozen=True)
class ExistingColumn:
    """What a column of a table can hold without changing a value."""

    storage: Storage
    required: bool = False
    max_length: int | None = None
    max_bytes: int | None = None
    foreign_characters: str | None = None
    """A pattern that finds what its character set lacks."""
    minimum: Decimal | None = None
    maximum: Decimal | None = None
    period: tuple[datetime, datetime] | None = None
    precision: int | None = None
    """A decimal's digits in all."""
    scale: int | None = None
    """Decimal places, of a number or of seconds."""
    choices: tuple[str, ...] | None = None
    single_precision: bool = False
    unique: bool = False
    in_primary_key: bool = False
    is_generated: bool = False
    """The database numbers or computes it."""
    declared: tuple[str, str] | None = field(default=None, compare=False)
    """A dialect and, as its catalogue spells it, one of its built-in types. A new table there gets that type."""


def decimal_column(precision: int, scale: int) -> ExistingColumn:
    largest = Decimal(f"{'9' * precision}e{-scale}")
    return ExistingColumn(
        Storage.DECIMAL, minimum=largest.copy_negate(), maximum=largest, precision=precision, scale=scale
    )


def integer_column(bits: int, *, is_signed: bool = True) -> ExistingColumn:
    low = -(2 ** (bits - 1)) if is_signed else 0
    return ExistingColumn(Storage.INTEGER, minimum=Decimal(low), maximum=Decimal(min(low + 2**bits, 2**63) - 1))


_NUMBERS = {Storage.INTEGER, Storage.DECIMAL, Storage.FLOAT}
_KINDRED = (
    _NUMBERS | {Storage.JSON},
    {Storage.DATE, Storage.TIMESTAMP},
    {Storage.BOOLEAN, Storage.JSON},
)


def can_hold(column: Storage, given: Storage) -> bool:
    """Whether any value could fit. Those that do not are bad cells."""
    if column is given or Storage.TEXT in (column, given) or (column, given) == (Storage.BOOLEAN, Storage.INTEGER):
        return True
    return any({column, given} <= kin for kin in _KINDRED)
