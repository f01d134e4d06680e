"""A connection on which COPY runs in the background, so that the server works while the next batch is cleaned."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import polars as pl
import psycopg
from psycopg.sql import SQL, Composable, Identifier

from config.core.sources import ROW
from connectors.kinds.postgresql import binary_copy
from connectors.kinds.postgresql.catalog import CatalogTable, describe
from connectors.kinds.postgresql.connection import Connection
from connectors.kinds.postgresql.errors import reported

_BATCHES_IN_FLIGHT = 3


def listed(names: Iterable[str], template: str = "{0}", separator: str = ", ") -> Composable:
    return SQL(separator).join(SQL(template).format(Identifier(name)) for name in names)


class Session:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sender = ThreadPoolExecutor(1, "copy")
        self._in_flight: deque[Future[None]] = deque()

    def run(self, statement: str, /, **parts: Any) -> psycopg.Cursor[tuple[Any, ...]]:
        """Parts that are not SQL already go in as literals. Placeholders would trip over a % in a column's name."""
        self._settle()
        with reported():
            return self._connection.execute(SQL(statement).format(**parts))

    def describe(self, schema: str, table: str) -> CatalogTable | None:
        self._settle()
        with reported():
            return describe(self._connection, schema, table)

    def lock(self, *name: str) -> None:
        """Take turns with Headrace's other loads until this transaction ends."""
        self.run("select pg_advisory_xact_lock(hashtextextended({name}, 0))", name=repr(("headrace", *name)))

    def create_missing(self, schema: str, table: str, declarations: Composable) -> bool:
        """IF NOT EXISTS would fail against a concurrent creation, and needs the right to create even for nothing."""
        if self.describe(schema, table):
            return False
        has_schema = "select from pg_namespace where nspname = {schema}"
        if not self.run(has_schema, schema=schema).rowcount:
            self.lock(schema)
            if not self.run(has_schema, schema=schema).rowcount:
                self.run("create schema {schema}", schema=Identifier(schema))
        self.lock(schema, table)
        if self.describe(schema, table):
            return False
        self.run("create table {table} ({declarations})", table=Identifier(schema, table), declarations=declarations)
        return True

    def copy(self, table: Identifier, batch: pl.DataFrame, types: Mapping[str, str], *, freeze: bool = False) -> None:
        """`freeze` is for a table that this transaction made. It spares later reads a check of every row."""
        statement = SQL("copy {} ({}) from stdin (format binary, freeze {})").format(table, listed(types), freeze)
        data = (binary_copy.HEADER, binary_copy.encode(batch, types), binary_copy.TRAILER)
        self._settle(leave=_BATCHES_IN_FLIGHT - 1)
        self._in_flight.append(self._sender.submit(self._send, statement, data, batch[ROW]))

    def commit(self) -> None:
        self._settle()
        with reported():
            self._connection.commit()

    def close(self) -> None:
        if not all(copy.done() for copy in self._in_flight):
            with suppress(psycopg.Error):
                self._connection.cancel_safe(timeout=5)
        self._sender.shutdown(cancel_futures=True)

    def _settle(self, leave: int = 0) -> None:
        while len(self._in_flight) > leave:
            # A failed copy stays in the queue, so that every later call raises its error and not a follow-up.
            self._in_flight[0].result()
            self._in_flight.popleft()

    def _send(self, statement: Any, data: Sequence[bytes | memoryview], rows: pl.Series) -> None:
        with reported(rows), self._connection.cursor() as cursor, cursor.copy(statement) as copy:
            for part in data:
                copy.write(part)
