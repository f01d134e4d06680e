"""Rows gather in temporary tables, so the file's one write lock is held only once all have come."""

import fcntl
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import adbc_driver_sqlite.dbapi as adbc
import polars as pl

from config.core.destinations import LEDGER
from config.core.errors import HeadraceError
from config.core.storage_types import Storage, as_text
from config.core.tables import ExistingColumn
from connectors.kinds.sql.catalog import Column, Table, listed, quote
from connectors.kinds.sql.session import Session, still_pointed_at, table_declarations
from connectors.kinds.sqlite import catalog

_LOCK_WAIT_MS = 600_000


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except adbc.Error as error:
        reason = str(error).splitlines()[0]
        if "is locked" in reason or "disk is full" in reason:
            cause = f"The load was interrupted: {reason}."
            raise HeadraceError("destination_interrupted", cause, "Run the delivery again.", retryable=True) from None
        cause = f"The built-in database refused the load: {reason}."
        raise HeadraceError("destination_refused", cause, "Correct that, and run the delivery again.") from None


@contextmanager
def opened(path: Path) -> Iterator[Session]:
    with reported(), adbc.connect(str(path)) as connection, connection.cursor() as cursor:
        # Of two that switch a new file to WAL at once, one would fail without waiting.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            session = SqliteSession(connection, cursor)
        finally:
            os.close(folder)
        yield session


class SqliteSession(Session):
    def __init__(self, connection: adbc.Connection, cursor: adbc.Cursor) -> None:
        super().__init__(catalog.SCHEMA)
        self._connection, self._cursor, self._is_locked = connection, cursor, False
        connection.adbc_connection.set_autocommit(True)
        for setting in (f"busy_timeout = {_LOCK_WAIT_MS}", "journal_mode = wal", "foreign_keys = on"):
            self.rows(f"pragma {setting}")
        self.run(f"create table if not exists {LEDGER} (execution_id text primary key, receipt text)")
        connection.adbc_connection.set_autocommit(False)

    def rows(self, statement: str) -> list[tuple[Any, ...]]:
        with reported():
            self._cursor.execute(statement)
            return self._cursor.fetchall()

    def run(self, statement: str) -> int:
        self.rows(statement)
        return int(self.rows("select changes()")[0][0])

    def copy(self, table: str, batch: pl.DataFrame, columns: Mapping[str, Column]) -> None:
        given = batch.to_dict()
        stored = [
            as_text(values) if values.dtype.is_decimal() or values.dtype.is_temporal() else values
            for values in (given[name] for name in columns)
        ]
        with reported():
            self._cursor.adbc_ingest(table, pl.DataFrame(stored).to_arrow(), "append", temporary=True)

    def commit(self) -> None:
        with reported():
            self._connection.commit()

    def schema(self, given: str | None) -> str:
        return catalog.SCHEMA

    def describe(self, schema: str, table: str, spelling: Iterable[str] = ()) -> Table | None:
        found = catalog.describe(self.rows, table, self.text(table))
        return found.spelt_as(spelling) if found else None

    def dependants(self, table: Table) -> list[str]:
        return self._pointing_at(table.sql, "k.on_delete not in ('NO ACTION', 'RESTRICT')")

    def delete(self, table: str, condition: str) -> int:
        try:
            return super().delete(table, condition)
        except HeadraceError as error:
            if "FOREIGN KEY constraint failed" in str(error):  # It does not say which.
                raise still_pointed_at(self._pointing_at(table, "true")) from None
            raise

    def _pointing_at(self, table: str, condition: str) -> list[str]:
        parent = f"""printf('"{catalog.SCHEMA}"."%w"', k."table")"""
        found = self.rows(
            "select distinct t.name from sqlite_schema t, pragma_foreign_key_list(t.name) k where t.type = 'table'"
            f" and {parent} = {self.text(table)} collate nocase and {condition}"
        )
        return [name for (name,) in found]

    def column_for(self, wanted: ExistingColumn) -> Column:
        return catalog.column_for(wanted)

    def lock(self, *name: str) -> None:
        """There is only the write lock, and the ledger is asked again once that is held."""

    def take_turn(self, table: Table) -> None:
        if not self._is_locked:
            # Only a transaction whose first statement writes will wait for the lock.
            self.commit()
            self.run(f"delete from {LEDGER} where false")
            self._is_locked = True

    def open_ledger(self, ledger: Table) -> None:
        self.take_turn(ledger)

    def create(self, table: Table, keys: Sequence[str] = ()) -> bool:
        if self.describe(table.schema, table.name):
            return False
        self.run(f"create table {table.sql} ({table_declarations(table)})")
        return True

    def index(self, table: Table, keys: Sequence[str]) -> None:
        if keys:
            name = quote(f"headrace_key {table.name} {tuple(keys)}")
            self.run(f"create index if not exists {catalog.SCHEMA}.{name} on {quote(table.name)} ({listed(keys)})")

    def filled(self, scratch: str, columns: Iterable[str] = ()) -> None:
        """It joins in no other way."""
        self.index_scratch(scratch)

    def differs(self, one: str, other: str, column: Column) -> str:
        return f"({one} is not {other})"

    def ordered(self, value: str, column: Column) -> str:
        """Both are stored as text. The Z would sort a whole second after its fractions."""
        by_storage = {Storage.DECIMAL: f"cast({value} as real)", Storage.TIMESTAMP: f"rtrim({value}, 'Z')"}
        return by_storage.get(column.limits.storage, value)

    def insert_traced(self, table: Table, columns: Iterable[str], query: str) -> tuple[int, str | None]:
        [(last,)] = self.rows(f"select coalesce(max(_rowid_), 0) from {table.sql}")
        names = list(columns)
        brings_own_ids = any(table.columns[name].limits.is_generated for name in names)
        return self.insert(table, names, query), None if brings_own_ids else f"t._rowid_ > {last}"
