"""What the engine writes to. Nothing that a transaction does is visible before its `commit`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from decimal import Decimal
from types import MappingProxyType
from typing import Annotated, Any, Literal, Protocol

import polars as pl
from pydantic import AfterValidator

from config.core.options import Name
from config.core.storage_types import Storage

Mode = Literal["append", "upsert", "replace", "replace_window", "sync"]
KEYED_MODES: tuple[Mode, ...] = ("upsert", "sync")
REMOVING_MODES: tuple[Mode, ...] = ("replace", "replace_window", "sync")
"""These take away rows that the delivery does not hold."""

OUTPUT_VARIABLES = ("table", "customer", "load")
"""The last is short, differs for each delivery and each set of fixed rows, and stays the same on a retry."""

LEDGER = "headrace_ledger"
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
class Target:
    schema: str | None
    table: str
    mode: Mode
    keys: tuple[str, ...]
    columns: Mapping[str, Storage]
    """The columns that are written."""
    layout: Mapping[str, Storage]
    """All columns of the table, should it have to be created."""
    owner: Mapping[str, str] = field(default_factory=dict)
    """In a shared table, the customer's column and id. A replace deletes no other rows."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """For an output that is no database, what the pipeline gave for its kind's `output_model`."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """For the placeholders in `options`: the pipeline's, and the `OUTPUT_VARIABLES`."""


@dataclass(frozen=True)
class ExistingColumn:
    """What a column that is already there can hold without changing a value."""

    storage: Storage
    required: bool = False
    max_length: int | None = None
    minimum: Decimal | None = None
    maximum: Decimal | None = None
    scale: int | None = None
    """Decimal places, of a number or of seconds."""
    choices: tuple[str, ...] | None = None
    single_precision: bool = False
    unique: bool = False
    is_generated: bool = False
    """The database numbers or computes it."""


@dataclass
class Totals:
    rows: int = 0
    filled: dict[str, int] = field(default_factory=dict)

    def add(self, batch: pl.DataFrame) -> None:
        self.rows += batch.height
        for name in self.filled:
            self.filled[name] += batch[name].count()


class LoadedMeanwhile(Exception):
    """Another attempt of this execution has committed since `receipt` was asked."""


@dataclass(frozen=True)
class Refusal:
    """Written rows that the destination does not take, for one reason. They become bad cells."""

    places: Sequence[int] | pl.Series
    """Counted from 0, over all the rows that the writer was given, in that order."""
    column: str | None
    """None, or a name that is not written, blames the whole row."""
    message: str | None
    """None where the settings leave the rows out, which then count as filtered. Only before the gate."""


@dataclass(frozen=True)
class Published:
    """Each written row is inserted, updated, unchanged or refused."""

    inserted: int
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    refusals: Sequence[Refusal] = ()
    """What the destination said only now. The other rows stay loaded, and these can be fixed as a child execution."""


class TableWriter(ABC):
    existing: Mapping[str, ExistingColumn] = MappingProxyType({})
    """Empty where the table is new. Batches arrive in these columns' storage."""

    @abstractmethod
    def write(self, batch: pl.DataFrame) -> None:
        """Take the target's columns of a batch, which has others too. With keys, no key comes twice.

        The gate is still to come, so nothing may be seen from outside yet."""

    def screen(self) -> Sequence[Refusal]:
        """All is written, and the gate is next. Give up the rows that cannot be published, and say why."""
        return ()

    @abstractmethod
    def publish(self) -> Published:
        """The gate has passed. Bring in what was written, which may be no row, and remove what the mode removes."""

    def read_back(self) -> Totals | None:
        """Count what the table now holds of the written rows, or None where that cannot be seen.

        Rows that were refused, or rightly left as they are, count as they were written."""
        return None


class Transaction(Protocol):
    def receipt(self) -> str | None:
        """What an earlier attempt of this execution stored with its commit."""

    def open_table(self, target: Target) -> TableWriter: ...

    def commit(self, receipt: str) -> None:
        """Commit with a ledger row that is unique to the execution."""


class Destination(Protocol):
    def begin(self, execution_id: str, ledger_schema: str | None) -> AbstractContextManager[Transaction]:
        """Leaving the context without a commit rolls everything back."""
