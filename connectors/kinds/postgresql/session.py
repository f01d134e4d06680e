"""One connection, whose COPY runs in the background while the next batch is cleaned."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import polars as pl
import psycopg
from psycopg.sql import Literal

from config.core.destinations import TableWriter
from config.core.errors import HeadraceError
from config.core.sources import ROW
from config.core.tables import ExistingColumn
from connectors.kinds.postgresql import binary_copy, catalog, direct
from connectors.kinds.postgresql.connection import Connection
from connectors.kinds.postgresql.errors import reported
from connectors.kinds.sql.catalog import MADE_HERE, Column, Table, listed, quote
from connectors.kinds.sql.layout import Layout
from connectors.kinds.sql.session import NOT_PERMITTED, Session, no_ledger, table_declarations

_BATCHES_IN_FLIGHT = 3
_LEDGER_COLUMNS = "execution_id text primary key, receipt text not null, loaded_at timestamptz not null default now()"
# pg_input_is_valid would do this, from version 16 on.
_CASTS = """
    create or replace function pg_temp.headrace_casts(value text, type text) returns bool strict language plpgsql as $$
    begin
        execute format('select cast($1 as %s)', type) using value;
        return true;
    exception when data_exception or integrity_constraint_violation or syntax_error then
        return false;
    end $$
"""


class PostgresSession(Session):
    until_commit = "on commit drop"  # Behind a pooler, the connection outlives the load.

    def __init__(self, connection: Connection, default_schema: str) -> None:
        super().__init__(default_schema)
        self._connection = connection
        # Apart, so that neither the steps nor the server wait for the encoding.
        self._encoder, self._sender = ThreadPoolExecutor(1, "encode"), ThreadPoolExecutor(1, "copy")
        self._in_flight: deque[Future[None]] = deque()
        self._fresh: set[str] = set()
        # So that comparing a delivery with its table seldom spills to disk.
        self.run("set local work_mem = '128MB'")

    def rows(self, statement: str) -> list[tuple[Any, ...]]:
        return self._execute(statement).fetchall()

    def run(self, statement: str) -> int:
        return self._execute(statement).rowcount

    def copy(self, table: str, batch: pl.DataFrame, columns: Mapping[str, Column]) -> None:
        # Freezing, which only a table of this transaction allows, spares later reads a check of every row.
        statement = f"copy {table} ({listed(columns)}) from stdin (format binary, freeze {table in self._fresh})"
        types = {name: column.type for name, column in columns.items()}
        self.settle(leave=_BATCHES_IN_FLIGHT - 1)
        data = self._encoder.submit(binary_copy.encode, batch.clone(), types)
        self._in_flight.append(self._sender.submit(self._send, statement, data, batch.get_column(ROW, default=None)))

    def commit(self) -> None:
        self.settle()
        with reported():
            self._connection.commit()

    def describe(self, schema: str, table: str, spelling: Iterable[str] = ()) -> Table | None:
        self.settle()
        with reported():
            return catalog.describe(self._connection, schema, table)

    def dependants(self, table: Table) -> list[str]:
        found = self.rows(
            "select distinct relname from pg_constraint join pg_class c on c.oid = conrelid"
            f" where confrelid = {self.text(table.sql)}::regclass and confdeltype in ('c', 'n', 'd')"
        )
        return [name for (name,) in found]

    def column_for(self, wanted: ExistingColumn) -> Column:
        return catalog.column_for(wanted)

    def lock(self, *name: str) -> None:
        self.run(f"select pg_advisory_xact_lock({self._lock_number(name)})")

    def seize(self, *name: str) -> None:
        self.run(
            "select pg_terminate_backend(pid) from pg_locks join pg_stat_activity using (pid)"
            " where locktype = 'advisory' and objsubid = 1 and datname = current_database() and usename = session_user"
            f" and (classid::int8 << 32 | objid::int8) = {self._lock_number(name)}"
        )
        self.lock(*name)

    def _lock_number(self, name: Sequence[str]) -> str:
        return f"hashtextextended({self.text(repr(('headrace', *name)))}, 0)"

    def create(self, table: Table, keys: Sequence[str] = ()) -> bool:
        # Where a page has room for a row's new version, an update writes no index entry.
        if is_new := self._create(table, table_declarations(table), "with (fillfactor = 85)" if keys else ""):
            self.run(f"comment on table {table.sql} is {self.text(MADE_HERE)}")
        return is_new

    def index(self, table: Table, keys: Sequence[str]) -> None:
        if keys and table.sql in self._fresh:
            self.run(f"create unique index on {table.sql} ({listed(keys)})")

    def open_ledger(self, ledger: Table) -> None:
        try:
            self._create(ledger, _LEDGER_COLUMNS)
        except HeadraceError as error:
            if error.code == NOT_PERMITTED:
                raise no_ledger(ledger, f"{ledger.sql} ({_LEDGER_COLUMNS})") from None
            raise

    def short_cut(self, layout: Layout) -> TableWriter | None:
        return direct.DirectWriter(self, layout) if direct.would_do(layout) else None

    def _create_scratch(self, name: str, columns: Mapping[str, Column], key: Sequence[str]) -> None:
        super()._create_scratch(name, columns, key)
        self._fresh.add(name)

    def expect_bulk(self) -> None:
        """Until the table is next analysed, the planner takes a new customer to have one row."""
        self.run("set local enable_nestloop = off")

    def uncastable(self, scratch: str, slot: str, column: Column) -> str | None:
        if column.type in binary_copy.ENCODED_TYPES or column.limits.choices or column.folds:
            return None
        self.run(_CASTS)
        type = self.text(column.declared)
        return f"select place from {scratch} where not pg_temp.headrace_casts(cast({slot} as text), {type})"

    def filled(self, scratch: str, columns: Iterable[str] = ()) -> None:
        names = listed(dict.fromkeys(columns))
        self.run(f"analyze {scratch} {f'({names})' if names else ''}")

    def carrier(self, column: Column) -> Column:
        is_encoded = column.type in binary_copy.ENCODED_TYPES
        return column if is_encoded else self.column_for(ExistingColumn(column.limits.storage))

    def cast(self, value: str, column: Column) -> str:
        return f"cast({value} as {column.declared})"

    def text(self, value: str) -> str:
        return Literal(value).as_string(self._connection)

    def count_of_nulls(self, value: str) -> str:
        # Where most rows have a value, this spares a call for each. Unlike IS NULL, it looks into no composite.
        return f"count(*) filter (where {value} is not distinct from null)"

    def differs(self, one: str, other: str, column: Column) -> str:
        return f"({self.exact(one, column)} is distinct from {self.exact(other, column)})"

    def exact(self, value: str, column: Column) -> str:
        # Some types, such as json, have no equality.
        if column.folds or column.type == "json" or column.type not in binary_copy.ENCODED_TYPES:
            return f'cast({value} as text) collate "C"'
        return value

    def insert_traced(self, table: Table, columns: Iterable[str], query: str) -> tuple[int, str | None]:
        identity = [f"t.{quote(name)}" for name in table.primary_key or ("tableoid", "ctid")]
        marks = ", ".join(f"{value} as mark_{place}" for place, value in enumerate(identity))
        written = self.kept(f"select {marks} from {table.sql} t limit 0")
        inserted = self.run(
            f"with inserted as (insert into {table.sql} as t ({listed(columns)}) overriding system value {query}"
            f" returning {marks}) insert into {written} select * from inserted"
        )
        self.filled(written)
        return inserted, f"({', '.join(identity)}) in (select * from {written})"

    def insert(self, table: Table, columns: Iterable[str], query: str) -> int:
        return super().insert(table, columns, f"overriding system value {query}")

    def settle(self, leave: int = 0) -> None:
        """Wait for the copies."""
        while len(self._in_flight) > leave:
            # A failed copy stays in the queue, so that every later call raises its error and not a follow-up.
            self._in_flight[0].result()
            self._in_flight.popleft()

    def close(self) -> None:
        if not all(copy.done() for copy in self._in_flight):
            with suppress(psycopg.Error):
                self._connection.cancel_safe(timeout=5)
        self._sender.shutdown(cancel_futures=True)
        self._encoder.shutdown(cancel_futures=True)

    def _execute(self, statement: str) -> psycopg.Cursor[tuple[Any, ...]]:
        self.settle()
        with reported():
            return self._connection.execute(statement)

    def _create(self, table: Table, columns: str, options: str = "") -> bool:
        """IF NOT EXISTS would fail against a concurrent creation, and needs the right to create even for nothing."""
        if self.describe(table.schema, table.name):
            return False
        has_schema = f"select from pg_namespace where nspname = {self.text(table.schema)}"
        if not self.run(has_schema):
            self.lock(table.schema)
            if not self.run(has_schema):
                self.run(f"create schema {quote(table.schema)}")
        self.lock(table.schema, table.name)
        if self.describe(table.schema, table.name):
            return False
        self.run(f"create table {table.sql} ({columns}) {options}")
        self._fresh.add(table.sql)
        return True

    def _send(self, statement: Any, data: Future[list[memoryview]], rows: pl.Series | None) -> None:
        parts: list[bytes | memoryview] = [binary_copy.HEADER, *data.result(), binary_copy.TRAILER]
        with reported(rows), self._connection.cursor() as cursor, cursor.copy(statement) as copy:
            for part in parts:
                copy.write(part)
