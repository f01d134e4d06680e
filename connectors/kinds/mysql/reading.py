"""Reading. The server joins each row into a line of CSV, which spares a Python step for each cell.

Packets are read directly: PyMySQL's cursors cannot describe a query without running it, nor leave a result unread.
"""

import selectors
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

import pymysql
from pymysql.constants import COMMAND, CR, FIELD_TYPE, FLAG
from pymysql.converters import escape_string
from pymysql.protocol import FieldDescriptorPacket

from config.core.errors import HeadraceError
from config.core.storage_types import Storage
from connectors.formats.limits import MAX_ROW_BYTES
from connectors.kinds.databases.queries import Query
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
from connectors.kinds.databases.servers import CONNECT_SECONDS
from connectors.kinds.fetches import Fetch
from connectors.kinds.mysql.connection import MysqlConfig, connect
from connectors.kinds.site import Site

_ALL_ROWS = 2**64 - 1
# Without these, a query that was written for such a server would still run: "name" as a text, and || as OR.
_KEPT_MODES = ", ".join(
    f"if(find_in_set('{mode}', @@sql_mode), '{mode}', null)" for mode in ("ANSI_QUOTES", "PIPES_AS_CONCAT")
)
# The first comment is read by MariaDB alone, and the second by MySQL alone.
_SETTINGS = (
    f"set sql_mode = concat_ws(',', {_KEPT_MODES}), sql_select_limit = {_ALL_ROWS},"
    f" group_concat_max_len = {MAX_ROW_BYTES}, net_write_timeout = {LOCK_SECONDS}, lock_wait_timeout = {LOCK_SECONDS}"
    " /*M!100200 , max_statement_time = {0} */ /*!80000 , max_execution_time = {0}000 */"
)
_SOURCE = "`headrace source`"
# No UTF-8 text holds this byte. So the server need not double quotes, which takes MariaDB quadratic time.
_QUOTE = b"\xff"
_BINARY = 63
_STORAGES = {
    **dict.fromkeys(
        (FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG, FIELD_TYPE.LONGLONG, FIELD_TYPE.YEAR),
        Storage.INTEGER,
    ),
    **dict.fromkeys((FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL), Storage.DECIMAL),
    **dict.fromkeys((FIELD_TYPE.DATE, FIELD_TYPE.NEWDATE), Storage.DATE),
    **dict.fromkeys((FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP), Storage.TIMESTAMP),
    FIELD_TYPE.TIME: Storage.TIME,
}


class MysqlRequest(DatabaseRequest):
    dialect = "mysql"


class MysqlReader(Reader):
    is_null = "<=> null"  # IS NULL also finds zero dates.
    _isolation = "repeatable read"

    def __init__(self, config: MysqlConfig, site: Site, request: DatabaseRequest, fetch: Fetch) -> None:
        super().__init__(request, fetch, config.database)
        self._connection: Any = connect(config, site, request.timeout_seconds)
        self._config, self._site, self._is_reading = config, site, False

    def identifier(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def literal(self, text: str) -> str:
        return f"'{escape_string(text)}'"

    def value_of(self, column: Column, text: str) -> str:
        # Beside a text, a number would be compared as a float.
        if column.storage in (Storage.INTEGER, Storage.DECIMAL):
            return f"{Decimal(text):f}"
        return self.literal(text)

    def query(self, query: Query) -> str:
        # Without a limit, MariaDB drops the order of a subquery.
        return super().query(query) + (f" limit {_ALL_ROWS}" if query.sorts_all_rows else "")

    def _describe(self, source: str) -> list[Column]:
        connection = self._connection
        with self._reported():
            connection.query(_SETTINGS.format(self.request.timeout_seconds))
            connection.select_db(self.schema)
            connection.query(f"set session transaction isolation level {self._isolation}, read only")
            connection.query("start transaction read only")
            self._send(COMMAND.COM_STMT_PREPARE, source)
            width, parameters = struct.unpack_from("<HH", connection._read_packet().get_all_data(), 5)
            if parameters:
                raise refused("the query has a question mark where a value belongs")
            fields = [connection._read_packet(FieldDescriptorPacket) for _ in range(width)]
            if fields:
                connection._read_packet()
        return [
            replace(_column(field, f"c{place}"), is_key=bool(field.flags & FLAG.PRI_KEY))
            for place, field in enumerate(fields)
        ]

    def read(self, outputs: list[Column], rest: str) -> Iterator[bytes]:
        line = ", ',', ".join(map(_cell, outputs))
        statement = f"with {_SOURCE} ({self._aliases}) as ({self._source}\n) select concat({line}, '\\n')"
        block, read_packet = bytearray(), self._connection._read_packet
        self._is_reading = True
        with self._reported():
            self._send(COMMAND.COM_QUERY, f"{statement} from {_SOURCE} {rest}")
            while not read_packet().is_eof_packet():  # The description of the one column.
                pass
            while not (packet := read_packet()).is_eof_packet():
                if (row := packet.read_length_coded_string()) is None:
                    cause = "A row is larger than the server's max_allowed_packet, which it must fit as text."
                    raise HeadraceError("source_refused", cause, "Raise that setting, or leave out large columns.")
                block += row
                if len(block) >= BLOCK_BYTES:
                    yield _as_csv(block)
                    block.clear()
                    self.check_time()
        self._is_reading = False
        if block:
            yield _as_csv(block)

    def open_writers(self, cursor: Column, floor: str | None, newest: int) -> range:
        """Only an administrator is told of them, but their rows show in a dirty read. They all get the number 0."""
        rest = f"where {self.within(cursor, floor)} order by {cursor.alias} desc limit 1 offset {newest}"
        if not (border := self.values([Column("", cursor.alias, Storage.TEXT)], rest)):
            return range(0)
        try:
            dirty = _DirtyReader(self._config, self._site, self.request, self._fetch)
        except HeadraceError:  # The user may be allowed only one connection. Late rows are still counted.
            return range(0)
        sums = [Column("", each, Storage.INTEGER) for each in ("count(*)", f"sum(crc32({cursor.alias}))")]
        rest = f"where {self.within(cursor, floor, border[0][0])}"
        with closing(dirty):
            dirty.open()
            return range(dirty.values(sums, rest) != self.values(sums, rest))

    def close(self) -> None:
        if self._is_reading:
            with suppress(pymysql.Error, HeadraceError):
                self._stop_query()
        with suppress(pymysql.Error):
            self._connection.close()

    def _stop_query(self) -> None:
        """The server would notice a closed connection only when it has rows to send."""
        with connect(self._config, self._site, CONNECT_SECONDS) as other, other.cursor() as cursor:
            # Behind a load balancer, the same number can be another's connection.
            ours = "select id from information_schema.processlist where id = %s and instr(info, %s)"
            if cursor.execute(ours, [self._connection.thread_id(), _SOURCE]):
                cursor.execute("kill query %s", cursor.fetchone())

    def _send(self, command: int, statement: str) -> None:
        self._connection._execute_command(command, statement)
        with selectors.DefaultSelector() as selector:
            selector.register(self._connection._sock, selectors.EVENT_READ)
            while not selector.select(POLL_SECONDS):
                self.check_time()

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except pymysql.Error as error:
            self.check_time()
            is_lost = error.args[0] in (CR.CR_SERVER_LOST, CR.CR_SERVER_GONE_ERROR)
            raise (interrupted if is_lost else refused)(str(error.args[-1])) from None


class _DirtyReader(MysqlReader):
    _isolation = "read uncommitted"


def _column(field: Any, alias: str) -> Column:
    name, type = field.name, field.type_code
    if type == FIELD_TYPE.BIT:
        return Column(name, alias, Storage.DECIMAL if field.length >= 64 else Storage.INTEGER, "({} + 0)", False)
    if type in (FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE):
        # The server writes only six digits of a FLOAT.
        return Column(name, alias, Storage.FLOAT, "({} + 0e0)", False, is_single_float=type == FIELD_TYPE.FLOAT)
    if type == FIELD_TYPE.LONGLONG and field.flags & FLAG.UNSIGNED:
        return Column(name, alias, Storage.DECIMAL)
    if type == FIELD_TYPE.TIMESTAMP:
        return Column(name, alias, Storage.TIMESTAMP, "concat({}, '+00')")
    if type == FIELD_TYPE.JSON:
        return Column(name, alias, Storage.JSON, can_be_cursor=False)
    if type in _STORAGES:
        return Column(name, alias, _STORAGES[type])
    if field.charsetnr == _BINARY:
        return Column(name, alias, Storage.TEXT, r"concat('\\x', lower(hex({})))", False)
    # These sort by their place in the column's list, and compare as text.
    return Column(name, alias, Storage.TEXT, can_be_cursor=not field.flags & (FLAG.ENUM | FLAG.SET))


def _cell(column: Column) -> str:
    """CONCAT gives null for a result that is too large, which must not pass as the cell's own null."""
    if column.storage not in (Storage.TEXT, Storage.JSON):
        return f"ifnull(concat({column.spelt}), '')"
    text = f"cast(convert({column.spelt} using utf8mb4) as binary)"
    return f"if({column.alias} <=> null, '', concat(x'{_QUOTE.hex()}', {text}, x'{_QUOTE.hex()}'))"


def _as_csv(block: bytearray) -> bytes:
    return bytes(block).replace(b'"', b'""').replace(_QUOTE, b'"')
