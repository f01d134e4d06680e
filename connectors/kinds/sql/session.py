"""One connection to a database, and the few things that each says in its own way."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from config.core.destinations import TableWriter
from config.core.errors import HeadraceError
from config.core.storage_types import Storage, as_text
from config.core.tables import ExistingColumn
from config.core.words import quoted
from connectors.kinds.sql.catalog import Column, Table, listed, quote

if TYPE_CHECKING:
    from connectors.kinds.sql.layout import Layout

NOT_PERMITTED = "destination_not_permitted"
ONCE = "(select 1 as one) once"
"""The source of an update that needs none."""


class Session(ABC):
    """Statements come whole, with quoted names and literals: placeholders would trip over a % in a column's name.

    None may name a temporary table twice, which MySQL refuses."""

    until_commit = ""
    """What a temporary table is declared with."""
    checks_keys_row_by_row = False
    """Then one statement cannot delete a manager ahead of a report."""
    folds_on_purpose = True
    """Where a column takes different texts for equal, its maker chose that. So such keys are one."""

    def __init__(self, default_schema: str) -> None:
        self.default_schema = default_schema
        self._numbers = itertools.count(1)
        self._unindexed: dict[str, Sequence[str]] = {}
        self.number = self.column_for(ExistingColumn(Storage.INTEGER))

    @abstractmethod
    def rows(self, statement: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def run(self, statement: str) -> int:
        """Returns the number of rows that it wrote."""

    @abstractmethod
    def copy(self, table: str, batch: pl.DataFrame, columns: Mapping[str, Column]) -> None:
        """Into a table from `scratch`, whose columns are `carrier`s. It may go on in the background."""

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def describe(self, schema: str, table: str, spelling: Iterable[str] = ()) -> Table | None:
        """Where letter case makes no difference, the columns are named as in `spelling`."""

    @abstractmethod
    def dependants(self, table: Table) -> list[str]:
        """The tables whose rows are deleted or changed when one of this table's is deleted. It may be one itself."""

    @abstractmethod
    def column_for(self, wanted: ExistingColumn) -> Column:
        """The column that a new table gets."""

    @abstractmethod
    def lock(self, *name: str) -> None:
        """Take turns with Headrace's other loads until the end."""

    @abstractmethod
    def create(self, table: Table, keys: Sequence[str] = ()) -> bool:
        """False where it exists by now."""

    @abstractmethod
    def open_ledger(self, ledger: Table) -> None:
        """Create it if need be, with the columns `execution_id`, which is unique, and `receipt`."""

    @abstractmethod
    def differs(self, one: str, other: str, column: Column) -> str:
        """Whether two values are not the very same, whatever the collation. Never null."""

    def exact(self, value: str, column: Column) -> str:
        """In a form that can be sorted, and equals only the very same."""
        return value

    def schema(self, given: str | None) -> str:
        return given or self.default_schema

    def seize(self, *name: str) -> None:  # noqa: B027
        """Like `lock`, but first end the session that holds it, where that can be done."""

    def take_turn(self, table: Table) -> None:
        self.lock("change", table.sql)

    def short_cut(self, layout: "Layout") -> TableWriter | None:
        """A writer that is quicker than staging the rows, where one would do."""
        return None

    def refuse_unsafe(self, table: Table) -> None:  # noqa: B027
        """Raise where a failed load could not be taken back."""

    def index(self, table: Table, keys: Sequence[str]) -> None:  # noqa: B027
        """Make the key quick to find, where the database is Headrace's own."""

    def add_columns(self, table: Table, columns: Mapping[str, Column]) -> None:
        for name, column in columns.items():
            self.run(f"alter table {table.sql} add column {quote(name)} {column.declared}")

    def scratch(self, columns: Mapping[str, Column], key: Sequence[str] = ()) -> str:
        """An empty temporary table, whose rows may be looked up by `key`."""
        name = f"headrace_scratch_{next(self._numbers)}"
        self._create_scratch(name, columns, key)
        return name

    def kept(self, query: str) -> str:
        """A temporary table of its rows."""
        name = f"headrace_scratch_{next(self._numbers)}"
        self.run(f"create temporary table {name} {self.until_commit} as {query}")
        self.filled(name)
        return name

    def _create_scratch(self, name: str, columns: Mapping[str, Column], key: Sequence[str]) -> None:
        self.run(f"create temporary table {name} ({declarations(columns)}) {self.until_commit}")
        self._unindexed[name] = key

    def index_scratch(self, scratch: str) -> None:
        """Single rows are about to be looked up in it. Indexing is quicker once it is filled."""
        if key := self._unindexed.pop(scratch, None):
            self.run(f"create index {scratch}_key on {scratch} ({listed(key)})")

    def expect_bulk(self) -> None:  # noqa: B027
        """Many rows are about to be joined, on conditions whose yield is hard to guess."""

    def uncastable(self, scratch: str, slot: str, column: Column) -> str | None:
        """A query for the places of the values that `cast` would fail on, where it can fail."""
        return None

    def filled(self, scratch: str, columns: Iterable[str] = ()) -> None:  # noqa: B027
        """It is about to be joined on these columns."""

    def searchable(self, table: Table, keys: Sequence[str], rows: str) -> str:
        """The table, or a copy of those `rows` of it, as t, in which the keys can be looked up."""
        return table.sql

    def carrier(self, column: Column) -> Column:
        """The column in which `copy` brings its values, which `cast` then makes its own."""
        return column

    def cast(self, value: str, column: Column) -> str:
        return value

    def ordered(self, value: str, column: Column) -> str:
        """Fit for < and >."""
        return value

    def narrowed(self, value: str, query: str, column: Column) -> str:
        """A condition that holds at least where the value is among the query's."""
        return f"{value} in ({query})"

    def text(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def literal(self, value: pl.Series, column: Column) -> str:
        text: str = as_text(value).item()
        is_bare = value.dtype == pl.Boolean or value.dtype.is_integer()
        return self.cast(text if is_bare else self.text(text), column)

    def count_of_nulls(self, value: str) -> str:
        return f"count(*) - count({value})"

    def count(self, rows: str) -> int:
        return int(self.rows(f"select count(*) from {rows}")[0][0])

    def update(self, table: str, changes: Mapping[str, str], source: str, condition: str) -> int:
        """Of the table as t. Returns the number of rows that it found."""
        assignments = ", ".join(f"{quote(name)} = {value}" for name, value in changes.items())
        return self.run(f"update {table} as t set {assignments} from {source} where {condition}")

    def delete(self, table: str, condition: str) -> int:
        return self.run(f"delete from {table} as t where {condition}")

    def insert(self, table: Table, columns: Iterable[str], query: str) -> int:
        return self.run(f"insert into {table.sql} ({listed(columns)}) {query}")

    def insert_traced(self, table: Table, columns: Iterable[str], query: str) -> tuple[int, str | None]:
        """Also a condition by which to find those rows again in the table as t, if there is one."""
        return self.insert(table, columns, query), None


def declarations(columns: Mapping[str, Column]) -> str:
    return ", ".join(f"{quote(name)} {column.declared}" for name, column in columns.items())


def table_declarations(table: Table) -> str:
    """With what `create_table` can ask for beside the types."""
    columns = {
        name: replace(column, declared=f"{column.declared} not null")
        if column.limits.required or column.limits.in_primary_key
        else column
        for name, column in table.columns.items()
    }
    return declarations(columns) + (f", primary key ({listed(table.primary_key)})" if table.primary_key else "")


def still_pointed_at(tables: Sequence[str]) -> HeadraceError:
    return HeadraceError(
        "rows_pointed_at",
        f"Nothing was changed: rows of {quoted(tables)} point at a row that the load would delete or give another id.",
        "Use upsert, or a sync that marks absent rows. Or first remove what points at that row.",
    )


def no_ledger(ledger: Table, definition: str) -> HeadraceError:
    return HeadraceError(
        NOT_PERMITTED,
        f"The connector's user may not create {ledger.schema}.{ledger.name}, which keeps a load from being made twice.",
        f"Let it create tables there. Or run CREATE TABLE {definition}, and grant it SELECT and INSERT on that.",
    )
