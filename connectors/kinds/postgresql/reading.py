"""Reading with COPY TO, on libpq's own calls: they never block, and hand over rows without a Python step for each."""

import selectors
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import repeat, takewhile
from operator import itemgetter

import psycopg
from psycopg import errors, pq, sql
from psycopg.postgres import types

from config.core.storage_types import Storage
from connectors.kinds.databases.readers import (
    BLOCK_BYTES,
    LOCK_SECONDS,
    POLL_SECONDS,
    Column,
    Reader,
    interrupted,
    refused,
)
from connectors.kinds.databases.requests import DatabaseRequest
from connectors.kinds.fetches import Fetch
from connectors.kinds.postgresql.connection import PostgresConfig, connect
from connectors.kinds.site import Site

# Whatever the server or the user has set, values are spelt in one way and with all their digits.
_BEGIN = sql.SQL("""
    rollback;
    begin isolation level repeatable read, read only;
    set local timezone = 'UTC';
    set local datestyle = 'ISO';
    set local intervalstyle = 'postgres';
    set local extra_float_digits = 3;
    set local bytea_output = 'hex';
    set local standard_conforming_strings = on;
    set local statement_timeout = {timeout};
    set local lock_timeout = {lock_timeout};
    select set_config(
        'search_path', concat_ws(', ', quote_ident({schema}), nullif(current_setting('search_path'), '')), true
    )
""")
_KEYS = "select conrelid, unnest(conkey) from pg_constraint where contype = 'p' and conrelid = any(%s::oid[])"
_STORAGES = {
    **dict.fromkeys(("int2", "int4", "int8", "oid"), Storage.INTEGER),
    **dict.fromkeys(("numeric", "money"), Storage.DECIMAL),
    **dict.fromkeys(("float4", "float8"), Storage.FLOAT),
    **dict.fromkeys(("timestamp", "timestamptz"), Storage.TIMESTAMP),
    **dict.fromkeys(("json", "jsonb"), Storage.JSON),
    "bool": Storage.BOOLEAN,
    "date": Storage.DATE,
    "time": Storage.TIME,
    "uuid": Storage.UUID,
}
_NO_CURSORS = ("money", "json", "jsonb", "bool", "float4", "float8")


class PostgresRequest(DatabaseRequest):
    dialect = "postgres"


class PostgresReader(Reader):
    def __init__(self, config: PostgresConfig, site: Site, request: DatabaseRequest, fetch: Fetch) -> None:
        super().__init__(request, fetch, config.schema_name)
        self._connection = connect(config, site)
        self._link = self._connection.pgconn
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._link.socket, selectors.EVENT_READ)

    def identifier(self, name: str) -> str:
        return sql.Identifier(name).as_string(self._connection)

    def literal(self, text: str) -> str:
        return sql.Literal(text).as_string(self._connection)

    def _describe(self, source: str) -> list[Column]:
        limits = {"timeout": f"{self.request.timeout_seconds}s", "lock_timeout": f"{LOCK_SECONDS}s"}
        with self._reported():
            self._connection.execute(_BEGIN.format(schema=self.schema, **limits))
            self._link.nonblocking = 0  # So that a long statement is sent whole.
            self._link.send_prepare(b"", source.encode())
            self._finish()
            self._link.send_describe_prepared(b"")
            described = self._finish()
            origins = [(described.ftable(place), described.ftablecol(place)) for place in range(described.nfields)]
            keys = self._connection.execute(_KEYS, [[table for table, _ in origins]]).fetchall()
        return [
            _column((described.fname(place) or b"").decode(), f"c{place}", described.ftype(place), origin in keys)
            for place, origin in enumerate(origins)
        ]

    def read(self, outputs: list[Column], rest: str) -> Iterator[bytes]:
        listed, source = ", ".join(each.spelt for each in outputs), f"({self._source}\n) as source ({self._aliases})"
        statement = f"copy (select {listed} from {source} {rest}) to stdout (format csv)"
        block = bytearray()
        with self._reported():
            self._link.send_query_params(statement.encode(), None)
            is_drained = False
            # Until the copy has ended, each result only says that it goes on.
            while (result := self._next_result()) and result.status == pq.ExecStatus.COPY_OUT:
                if is_drained:
                    self._receive()
                block += b"".join(takewhile(bool, map(itemgetter(1), map(self._link.get_copy_data, repeat(1)))))
                is_drained = True
                if len(block) >= BLOCK_BYTES:
                    yield bytes(block)
                    block.clear()
            self._next_result()  # libpq takes another statement only once it has said that none is left.
        if block:
            yield bytes(block)

    def open_writers(self, cursor: Column, floor: str | None, newest: int) -> range:
        query = "select txid_snapshot_xmin(s), txid_snapshot_xmax(s) from txid_current_snapshot() s"
        with self._reported():
            return range(*self._connection.execute(query).fetchall()[0])

    def close(self) -> None:
        if self._link.transaction_status == pq.TransactionStatus.ACTIVE:
            with suppress(psycopg.Error):
                self._connection.cancel_safe(timeout=5)
        self._selector.close()
        self._connection.close()

    def _receive(self) -> None:
        self._selector.select(POLL_SECONDS)
        self.check_time()
        self._link.consume_input()

    def _next_result(self) -> pq.abc.PGresult | None:
        while self._link.is_busy():
            self._receive()
        result = self._link.get_result()
        if result and result.status == pq.ExecStatus.FATAL_ERROR:
            raise errors.error_from_result(result)
        return result

    def _finish(self) -> pq.abc.PGresult:
        (result,) = iter(self._next_result, None)
        return result

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            self.check_time()
            reason = error.diag.message_primary or str(error).partition("\n")[0]
            raise (interrupted if isinstance(error, psycopg.OperationalError) else refused)(reason) from None


def _column(name: str, alias: str, oid: int, is_key: bool) -> Column:
    known = types.get(oid)
    type = known.name if known and known.oid == oid else "other"  # An array is found under the type of its items.
    spelling = "{}::numeric" if type == "money" else "{}"
    return Column(name, alias, _STORAGES.get(type, Storage.TEXT), spelling, type not in _NO_CURSORS, is_key=is_key)
