"""The built-in destination: a SQLite file for each connector."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import adbc_driver_sqlite.dbapi as adbc
import polars as pl

from config.core.destinations import LEDGER, ExistingColumn, LoadedMeanwhile, Published, TableWriter, Target, Totals
from config.core.errors import HeadraceError
from config.core.options import Options
from config.core.storage_types import Storage, as_text
from connectors.kinds.base import Kind, kinds

# All else is text, since SQLite would turn a decimal into a float. The first word records the storage type.
_DECLARED = {storage: f"{storage} text" for storage in Storage} | {
    Storage.TEXT: "text",
    Storage.INTEGER: "integer",
    Storage.FLOAT: "float",
    Storage.BOOLEAN: "boolean",
}
_LOCK_WAIT_MS = 600_000
_ROWS_PER_READ = 10_000


def _quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _listed(names: Iterable[str], template: str = "{}", separator: str = ", ") -> str:
    return separator.join(template.replace("{}", _quote(name)) for name in names)


def _matching(columns: Iterable[str]) -> str:
    return _listed(columns, "{} = ?", " and ") or "true"


def _declarations(columns: Mapping[str, Storage]) -> str:
    return ", ".join(f"{_quote(name)} {_DECLARED[storage]}" for name, storage in columns.items())


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except adbc.Error as error:
        cause = f"The built-in database refused the load: {str(error).splitlines()[0]}."
        raise HeadraceError("destination_refused", cause, "Correct that, and run the delivery again.") from None


class _Transaction:
    """Rows gather in temporary tables, so the file's one write lock is held only while they are published."""

    def __init__(self, connection: adbc.Connection, cursor: adbc.Cursor, execution_id: str) -> None:
        self._connection, self.cursor, self._execution_id = connection, cursor, execution_id
        self._tables, self._locked = 0, False

    def run(self, statement: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with _reported():
            self.cursor.execute(statement, parameters or None)
            return self.cursor.fetchall()

    def changed(self, statement: str, *parameters: Any) -> int:
        self.run(statement, *parameters)
        return int(self.run("select changes()")[0][0])

    def columns(self, table: str) -> dict[str, Storage]:
        """By folded name, as SQLite ignores letter case."""
        described = self.run("select name, type from pragma_table_info(?, 'main')", table)
        return {name.lower(): Storage(declared.split()[0].lower()) for name, declared in described}

    def receipt(self) -> str | None:
        found = self.run(f"select receipt from {LEDGER} where execution_id = ?", self._execution_id)
        return found[0][0] if found else None

    def open_table(self, target: Target) -> "_Writer":
        self._tables += 1
        return _Writer(self, target, f"headrace_stage_{self._tables}")

    def lock(self) -> None:
        if not self._locked:
            # Only a transaction whose first statement writes will wait for the lock.
            self._connection.commit()
            if not self.changed(f"insert or ignore into {LEDGER} (execution_id) values (?)", self._execution_id):
                raise LoadedMeanwhile
            self._locked = True

    def commit(self, receipt: str) -> None:
        self.lock()
        self.run(f"update {LEDGER} set receipt = ? where execution_id = ?", receipt, self._execution_id)
        with _reported():
            self._connection.commit()


class _Writer(TableWriter):
    def __init__(self, transaction: _Transaction, target: Target, stage: str) -> None:
        self._transaction, self._run, self._target, self._stage = transaction, transaction.run, target, stage
        self._table = f"main.{_quote(target.table)}"
        present = transaction.columns(target.table)
        storages = {name: present.get(name.lower(), storage) for name, storage in target.columns.items()}
        self.existing: Mapping[str, ExistingColumn] = {
            name: ExistingColumn(storages[name]) for name in storages if name.lower() in present
        }
        self._run(f"create temp table {stage} ({_declarations(storages)})")
        self._same_key = " and ".join(f"t.{_quote(key)} = s.{_quote(key)}" for key in target.keys) or "false"

    def write(self, batch: pl.DataFrame) -> None:
        columns = batch.to_dict()
        stored = [
            as_text(values) if values.dtype.is_decimal() or values.dtype.is_temporal() else values
            for values in (columns[name] for name in self._target.columns)
        ]
        with _reported():
            self._transaction.cursor.adbc_ingest(self._stage, pl.DataFrame(stored).to_arrow(), "append", temporary=True)

    def publish(self) -> Published:
        target, columns = self._target, _listed(self._target.columns)
        self._transaction.lock()
        self._run(f"create table if not exists {self._table} ({_declarations(target.layout)})")
        present = self._transaction.columns(target.table)
        for name, storage in target.layout.items():
            if name.lower() not in present:
                self._run(f"alter table {self._table} add column {_declarations({name: storage})}")
        if target.mode == "replace":
            self._run(f"delete from {self._table} where {_matching(target.owner)}", *target.owner.values())
        [(self._last_old_row,)] = self._run(f"select coalesce(max(_rowid_), 0) from {self._table}")
        updated = 0
        if target.keys:
            index = _quote(f"headrace_key {target.table} {target.keys}")
            self._run(f"create index if not exists main.{index} on {_quote(target.table)} ({_listed(target.keys)})")
            changes = _listed(target.columns, "{} = s.{}")
            updated = self._transaction.changed(
                f"update {self._table} as t set {changes} from {self._stage} s where {self._same_key}"
            )
        inserted = self._transaction.changed(
            f"insert into {self._table} ({columns}) select {columns} from {self._stage} s"
            f" where not exists (select 1 from {self._table} t where {self._same_key}) order by s._rowid_"
        )
        return Published(inserted, updated)

    def read_back(self) -> Totals:
        updated = f"select t._rowid_ from {self._stage} s join {self._table} t on {self._same_key}"
        ours = f"_rowid_ > {self._last_old_row} or _rowid_ in ({updated})"
        [(rows,)] = self._run(f"select count(*) from {self._table} where {ours}")
        [filled] = self._run(f"select {_listed(self._target.columns, 'count({})')} from {self._table} where {ours}")
        return Totals(rows, dict(zip(self._target.columns, filled, strict=True)))


@kinds.register("sqlite")
class BuiltIn(Kind[Options]):
    label = "Built-in database"
    description = "Needs no set-up. Headrace keeps the rows, and you can view and download them."
    directions = ("output",)

    @property
    def path(self) -> Path:
        return self.site.folder / "rows.sqlite3"

    @contextmanager
    def begin(self, execution_id: str, ledger_schema: str | None) -> Iterator[_Transaction]:
        self.site.folder.mkdir(parents=True, exist_ok=True)
        with _reported(), adbc.connect(str(self.path)) as connection, connection.cursor() as cursor:
            transaction = _Transaction(connection, cursor, execution_id)
            connection.adbc_connection.set_autocommit(True)
            transaction.run(f"pragma busy_timeout = {_LOCK_WAIT_MS}")
            transaction.run("pragma journal_mode = wal")
            transaction.run(f"create table if not exists {LEDGER} (execution_id text primary key, receipt text)")
            connection.adbc_connection.set_autocommit(False)
            yield transaction

    def tables(self) -> list[str]:
        if not self.path.exists():
            return []
        with self._reader() as reader:
            found = reader.execute(
                "select name from sqlite_schema where type = 'table' and name != ? order by 1", [LEDGER]
            )
            return [name for (name,) in found]

    def count(self, table: str, where: Mapping[str, str]) -> int:
        with self._reader() as reader:
            query = f"select count(*) from {_quote(table)} where {_matching(where)}"
            return int(reader.execute(query, list(where.values())).fetchone()[0])

    def rows(self, table: str, where: Mapping[str, str], offset: int = 0, limit: int = -1) -> Iterator[pl.DataFrame]:
        """As text, in the order of loading. There is at least one batch, which may be empty."""
        with self._reader() as reader:
            declared = dict(reader.execute("select name, lower(type) from pragma_table_info(?)", [table]))
            wording = {"boolean": "case {} when 1 then 'true' when 0 then 'false' end"}
            cells = ", ".join(_listed([name], wording.get(declared[name], "{}")) for name in declared)
            found = reader.execute(
                f"select {cells} from {_quote(table)} where {_matching(where)} order by _rowid_ limit ? offset ?",
                [*where.values(), limit, offset],
            )
            types = {
                name: {"integer": pl.Int64, "float": pl.Float64}.get(declared[name], pl.String) for name in declared
            }
            while True:
                rows = found.fetchmany(_ROWS_PER_READ)
                yield pl.DataFrame(rows, schema=types, orient="row").cast(pl.String)
                if len(rows) < _ROWS_PER_READ:
                    return

    def _reader(self) -> closing[sqlite3.Connection]:
        # ADBC guesses a column's type from its first rows, which fails where those are empty.
        return closing(sqlite3.connect(self.path, timeout=30, check_same_thread=False))
