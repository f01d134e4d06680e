"""What the engine writes to. Nothing that a transaction does is visible before its `commit`."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Any, Literal, Protocol, runtime_checkable

import polars as pl

from config.core.column_values import ColumnValue, Mark, Reference
from config.core.errors import HeadraceError
from config.core.storage_types import Storage
from config.core.tables import MAX_NAME_BYTES as MAX_NAME_BYTES
from config.core.tables import ExistingColumn as ExistingColumn
from config.core.tables import Identifier as Identifier
from config.core.tables import TableName as TableName

Mode = Literal["append", "upsert", "replace", "replace_window", "sync"]
KEYED_MODES: tuple[Mode, ...] = ("upsert", "sync")
REMOVING_MODES: tuple[Mode, ...] = ("replace", "replace_window", "sync")
"""These take away rows that the delivery does not hold."""

OUTPUT_VARIABLES = ("table", "customer", "load")
"""The last is short, differs for each delivery and each set of fixed rows, and stays the same on a retry."""

LEDGER = "headrace_ledger"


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
    is_partial: bool = False
    """These are fixed rows of a delivery whose other rows are loaded."""

    values: Sequence[ColumnValue] = ()
    """The written columns that the delivery does not fill. They never make a row count as changed."""
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    references: Mapping[str, Reference] = field(default_factory=dict)
    """By written column. The batches hold the names, and the table gets the ids."""
    sort_keys: Sequence[str] = ()
    window: str | None = None
    mark: Mark | None = None
    """Without one, a sync deletes."""
    insert_only: Collection[str] = ()
    updates: bool = True
    inserts: bool = True
    deletes_matches: bool = False
    if_exists: Literal["load", "fail", "skip"] = "load"
    may_grow: bool = True
    """Whether columns may be added to a table that Headrace made."""
    is_dry_run: bool = False
    """It will be foreseen and never published, so the table must not be touched."""
    is_careful: bool = False
    """An earlier attempt had to start again, or rows are to be `doubt`ed, so take no short cut."""


@dataclass
class Totals:
    rows: int = 0
    filled: dict[str, int] = field(default_factory=dict)

    def add(self, batch: pl.DataFrame) -> None:
        self.rows += batch.height
        for name in self.filled:
            self.filled[name] += batch[name].count()


class StartAgain(Exception):
    """The attempt rests on something that proved untrue, and another would do better."""


class LoadedMeanwhile(StartAgain):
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
    is_stored: bool = False
    """They are left out because the table has them, and count as duplicates."""


@dataclass(frozen=True)
class Published:
    """Each written row is inserted, updated, unchanged or refused."""

    inserted: int
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    refusals: Sequence[Refusal] = ()
    """What the destination said only now. The other rows stay loaded, and these can be fixed as a child execution."""


@dataclass(frozen=True)
class Sizes:
    """The customer's rows in a table, without those that are marked as absent."""

    before: int
    after: int


class TableWriter(ABC):
    existing: Mapping[str, ExistingColumn] = MappingProxyType({})
    """Empty where the table is new. Batches arrive in these columns' storage."""

    @abstractmethod
    def write(self, batch: pl.DataFrame) -> None:
        """Take the target's columns of a batch, which has others too. With keys, no key comes twice.

        The gate is still to come, so nothing may be seen from outside yet."""

    def spare(self, keys: pl.DataFrame | None) -> None:  # noqa: B027
        """For a sync: these keys came in rows that are not written, and are not absent. None spares every row."""

    def doubt(self, places: pl.Series) -> None:
        """For a `Database`: the table may have these written rows already. `screen` gives up those that it has."""
        raise NotImplementedError

    def has_rows(self) -> bool:
        """For a `Database`, after `screen`: whether the table has any of the customer's."""
        raise NotImplementedError

    def screen(self) -> Sequence[Refusal]:
        """All is written, and the gate is next. Give up the rows that cannot be published, and say why."""
        return ()

    def foresee(self) -> Published | None:
        """After `screen`: what `publish` would do, where that can be told."""
        return None

    def has_absent_rows(self) -> bool:
        """After `screen`, for a sync that spares every row: whether it would otherwise remove any."""
        return False

    def sizes(self) -> Sizes | None:
        """After `screen`, for a replace or a sync: how many rows there are, and how many `publish` would leave."""
        return None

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
        """Leaving the context without a commit rolls everything back.

        The id is the pipeline's, a slash and the load's. For a second connector, a space and its id follow."""


@runtime_checkable
class Database(Destination, Protocol):
    def describe(self, table: str, schema: str | None = None) -> dict[str, ExistingColumn]: ...

    def create_table(self, table: str, columns: Mapping[str, ExistingColumn], schema: str | None = None) -> bool:
        """False where it exists, and is left as it is."""

    def receipts(self, pipeline_id: str, ledger_schema: str | None, known: Collection[str]) -> dict[str, str]:
        """By id, those of the pipeline's loads that are not among the `known`."""

    def faults(self, target: Target) -> list[HeadraceError]:
        """What is wrong with loading this, whatever the rows."""
