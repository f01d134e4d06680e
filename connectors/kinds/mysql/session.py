"""Loading into MySQL or MariaDB. Temporary tables commit nothing, but any other DDL does."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import polars as pl
import pymysql
from pymysql.constants import ER

from config.core.errors import HeadraceError
from config.core.storage_types import Storage, as_text
from config.core.tables import ExistingColumn
from connectors.kinds.mysql import catalog
from connectors.kinds.sql.catalog import MADE_HERE, Column, Table, listed, quote
from connectors.kinds.sql.session import (
    NOT_PERMITTED,
    Session,
    declarations,
    no_ledger,
    still_pointed_at,
    table_declarations,
)

# Strict, whatever the server's own mode: it would otherwise cut and round with a mere warning.
_MODES = "STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO,ANSI_QUOTES,NO_BACKSLASH_ESCAPES"
_LOCK_SECONDS = 600
_BYTES_PER_INSERT = 2**19
_INDEXED_CHARACTERS = 600
_LEDGER_COLUMNS = (
    "execution_id varchar(191) character set utf8mb4 collate utf8mb4_bin primary key,"
    " receipt longtext character set utf8mb4 not null, loaded_at datetime not null default current_timestamp"
)
_DENIED = (ER.DBACCESS_DENIED_ERROR, ER.TABLEACCESS_DENIED_ERROR, ER.COLUMNACCESS_DENIED_ERROR)
_CONNECTION_KILLED = 1927
_PASSING = (
    *(ER.LOCK_WAIT_TIMEOUT, ER.LOCK_DEADLOCK, ER.DISK_FULL, ER.RECORD_FILE_FULL),
    *(ER.SERVER_SHUTDOWN, ER.QUERY_INTERRUPTED, _CONNECTION_KILLED),
)
_CLIENT_ERRORS = range(2000, 3000)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except pymysql.Error as error:
        number, reason = error.args[0], str(error.args[-1]).rstrip(".")
        if number in _PASSING or number in _CLIENT_ERRORS or isinstance(error, pymysql.InterfaceError):
            cause = f"The load was interrupted: {reason or 'the connection is gone'}."
            raise HeadraceError("destination_interrupted", cause, "Run the delivery again.", retryable=True) from None
        if number == ER.ROW_IS_REFERENCED_2 and (child := re.search(r'"\."(.+?)", CONSTRAINT', reason)):
            raise still_pointed_at([child[1]]) from None
        code, fix = "destination_refused", "Correct the file or the table, and run the delivery again."
        if number in _DENIED:
            code, fix = NOT_PERMITTED, "Grant the connector's user that right, and run the delivery again."
        raise HeadraceError(code, f"The database refused the load: {reason}.", fix) from None


class MysqlSession(Session):
    checks_keys_row_by_row = True

    def __init__(self, connection: "pymysql.Connection[Any]", database: str, folds_on_purpose: bool) -> None:
        self._connection, self.folds_on_purpose = connection, folds_on_purpose
        self._is_mariadb = "MariaDB" in self.rows("select version()")[0][0]
        super().__init__(database)
        self.run(f"set sql_mode = '{_MODES}', lock_wait_timeout = {_LOCK_SECONDS}, max_sort_length = 4096")
        # By default, INSERT ... SELECT would lock every row that it reads, also those of other customers.
        self.run("set session transaction isolation level read committed")
        self.commit()

    def rows(self, statement: str) -> list[tuple[Any, ...]]:
        with _reported(), self._connection.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())

    def run(self, statement: str) -> int:
        with _reported(), self._connection.cursor() as cursor:
            return int(cursor.execute(statement))

    def copy(self, table: str, batch: pl.DataFrame, columns: Mapping[str, Column]) -> None:
        cells = pl.DataFrame([_literals(batch[name]).alias(str(number)) for number, name in enumerate(columns)])
        rows = cells.select(row=pl.concat_str(pl.all(), separator=","))
        parts = rows.group_by(part=pl.col("row").str.len_bytes().cast(pl.Int64).cum_sum() // _BYTES_PER_INSERT)
        for values in parts.agg(pl.col("row").str.join("),(")).sort("part")["row"]:
            self.run(f"insert into {table} ({listed(columns)}) values ({values})")

    def commit(self) -> None:
        with _reported():
            self._connection.commit()

    def describe(self, schema: str, table: str, spelling: Iterable[str] = ()) -> Table | None:
        found = catalog.describe(self, schema, table, self._is_mariadb)
        return found.spelt_as(spelling) if found else None

    def dependants(self, table: Table) -> list[str]:
        found = self.rows(
            "select distinct table_name from information_schema.referential_constraints"
            f" where unique_constraint_schema = {self.text(table.schema)}"
            f" and referenced_table_name = {self.text(table.name)} and delete_rule not in ('RESTRICT', 'NO ACTION')"
        )
        return [name for (name,) in found]

    def refuse_unsafe(self, table: Table) -> None:
        for (engine,) in self.rows(
            "select engine from information_schema.tables join information_schema.engines using (engine)"
            f" where table_schema = {self.text(table.schema)} and table_name = {self.text(table.name)}"
            " and transactions != 'YES'"
        ):
            cause = f'The table "{table.name}" is kept by the engine {engine}, which cannot take back a failed load.'
            raise HeadraceError("not_transactional", cause, "Convert it with ALTER TABLE ... ENGINE = InnoDB.")

    def column_for(self, wanted: ExistingColumn) -> Column:
        return catalog.column_for(wanted, self._is_mariadb)

    def lock(self, *name: str) -> None:
        """It is held until the connection closes, so also across the commit that DDL makes."""
        if not self.rows(f"select get_lock({_lock_name(name)}, {_LOCK_SECONDS})")[0][0]:
            cause = "Another load has been holding the table for ten minutes."
            raise HeadraceError("destination_interrupted", cause, "Run the delivery again.", retryable=True)

    def seize(self, *name: str) -> None:
        if holder := self.rows(f"select is_used_lock({_lock_name(name)})")[0][0]:
            with suppress(HeadraceError):  # It has ended by now, or is another user's.
                self.run(f"kill connection {holder:d}")
        self.lock(*name)

    def create(self, table: Table, keys: Sequence[str] = ()) -> bool:
        if self.describe(table.schema, table.name):
            return False
        columns = table_declarations(table) + _index(table.columns, keys)
        self._create(table, f"({columns}) comment {self.text(MADE_HERE)}")
        return True

    def open_ledger(self, ledger: Table) -> None:
        try:
            if self.describe(ledger.schema, ledger.name):
                self.refuse_unsafe(ledger)
            else:
                self._create(ledger, f"({_LEDGER_COLUMNS})")
        except HeadraceError as error:
            if error.code == NOT_PERMITTED:
                raise no_ledger(ledger, f"{ledger.name} ({_LEDGER_COLUMNS})") from None
            raise

    def _create(self, table: Table, definition: str) -> None:
        if not self.count(f"information_schema.schemata where schema_name = {self.text(table.schema)}"):
            self.run(f"create database if not exists {quote(table.schema)} character set utf8mb4")
        self.run(f"create table if not exists {table.sql} {definition} engine = InnoDB")

    def _create_scratch(self, name: str, columns: Mapping[str, Column], key: Sequence[str]) -> None:
        self.run(f"create temporary table {name} ({declarations(columns)}{_index(columns, key)}) engine = InnoDB")

    def searchable(self, table: Table, keys: Sequence[str], rows: str) -> str:
        """Without an index, MariaDB compares every row with every other."""
        if any(set(index[: len(keys)]) == set(keys) or index[0] == keys[-1] for index in table.indexes):
            return table.sql
        copy = self.scratch(table.columns, keys)
        self.run(f"insert into {copy} select {listed(table.columns)} from {table.sql} t where {rows}")
        return copy

    def narrowed(self, value: str, query: str, column: Column) -> str:
        """It cannot hash long texts."""
        return "true" if column.type.endswith("text") else super().narrowed(value, query, column)

    def differs(self, one: str, other: str, column: Column) -> str:
        return f"(not ({self.exact(one, column)} <=> {self.exact(other, column)}))"

    def exact(self, value: str, column: Column) -> str:
        is_text = column.limits.storage in (Storage.TEXT, Storage.JSON)
        return f"cast(convert({value} using utf8mb4) as binary)" if is_text else value

    def literal(self, value: pl.Series, column: Column) -> str:
        return str(_literals(value).item())

    def update(self, table: str, changes: Mapping[str, str], source: str, condition: str) -> int:
        assignments = ", ".join(f"t.{quote(name)} = {value}" for name, value in changes.items())
        self.run(f"update {table} t, {source} set {assignments} where {condition}")
        # Its count is of the rows that it changed. Those that it found are told only in words.
        return int(self._connection._result.message.split(b":")[1].split()[0])  # type: ignore[attr-defined]

    def delete(self, table: str, condition: str) -> int:
        return self.run(f"delete t from {table} t where {condition}")


def _lock_name(name: Sequence[str]) -> str:
    return f"'{hashlib.sha256(repr(('headrace', *name)).encode()).hexdigest()}'"


def _literals(values: pl.Series) -> pl.Series:
    text = values.dt.to_string("%Y-%m-%d %H:%M:%S%.f") if isinstance(values.dtype, pl.Datetime) else as_text(values)
    if not (values.dtype == pl.Boolean or values.dtype.is_integer() or values.dtype.is_decimal()):
        text = "'" + text.str.replace_all("'", "''", literal=True) + "'"
    return text.fill_null("null")


def _index(columns: Mapping[str, Column], key: Sequence[str]) -> str:
    """An entry has at most 3,072 bytes, so a long text is indexed by its start."""

    def part(name: str) -> str:
        column, room = columns[name], min(191, _INDEXED_CHARACTERS // len(key))
        is_long = column.type.endswith(("text", "blob")) or (column.limits.max_length or 0) > room
        return f"{quote(name)}({room})" if is_long else quote(name)

    return f", index ({', '.join(map(part, key))})" if key else ""
