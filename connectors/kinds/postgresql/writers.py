"""Bringing rows into a table: straight by COPY where that is safe, otherwise through a temporary table."""

import uuid
from collections.abc import Mapping
from typing import Any

import polars as pl
from psycopg.sql import SQL, Composable, Identifier

from config.core.destinations import MAX_NAME_BYTES, ExistingColumn, Published, TableWriter, Target, Totals
from config.core.errors import HeadraceError
from config.core.registry import unknown_name
from config.core.words import quoted
from connectors.kinds.postgresql.binary_copy import ENCODED_TYPES
from connectors.kinds.postgresql.catalog import TYPE_OF_STORAGE, CatalogTable
from connectors.kinds.postgresql.session import Session, listed

# Reading a direct COPY back scans the whole table, which past this size costs more than staging does.
_LARGEST_SCANNED_BYTES = 256 * 2**20


def open_writer(session: Session, schema: str, target: Target) -> TableWriter:
    if too_long := [name for name in target.layout if len(name.encode()) > MAX_NAME_BYTES]:
        cause = f"PostgreSQL would cut the column name {quoted(too_long)} to {MAX_NAME_BYTES} bytes."
        raise HeadraceError("name_too_long", cause, "Map it to a shorter name.")
    layout = {name: TYPE_OF_STORAGE[storage] for name, storage in target.layout.items()}
    is_new = session.create_missing(schema, target.table, _declarations(layout))
    table = session.describe(schema, target.table)
    assert table
    if missing := [name for name in target.columns if name not in table.columns]:
        cause = f'The table "{target.table}" has no column {quoted(missing)}.'
        hint = unknown_name("column", missing[0], list(table.columns)).partition(". ")[2]
        raise HeadraceError(
            "destination_lacks_column", f"{cause} {hint}", "Add it to the table, or change the mapping."
        )
    if target.mode == "replace" and table.dependants:
        raise HeadraceError(
            "replace_would_cascade",
            f'Replacing the rows of "{target.table}" would also delete or change rows of {quoted(table.dependants)}.',
            "Use the upsert mode, or take the ON DELETE action off the foreign key.",
        )
    encodable = all(table.columns[name].type in ENCODED_TYPES for name in target.columns)
    direct = is_new or (not target.keys and encodable and table.is_plain and table.bytes < _LARGEST_SCANNED_BYTES)
    return (_Direct if direct else _Staged)(session, Identifier(schema, target.table), target, table, is_new)


def _declarations(types: Mapping[str, str]) -> Composable:
    return SQL(", ").join(SQL("{} {}").format(Identifier(name), SQL(type)) for name, type in types.items())


class _Writer(TableWriter):
    def __init__(self, session: Session, name: Identifier, target: Target, table: CatalogTable, is_new: bool) -> None:
        self._session, self._name, self._target, self._table, self._is_new = session, name, target, table, is_new
        self.existing: Mapping[str, ExistingColumn] = (
            {} if is_new else {name: table.columns[name].limits for name in target.columns}
        )
        self._prepare()

    def _prepare(self) -> None:
        raise NotImplementedError

    def _take_turn(self) -> None:
        self._session.lock("change", self._name.as_string())

    def _delete_old_rows(self) -> None:
        """Unlike TRUNCATE, this lets readers see the old rows until the commit."""
        self._take_turn()
        owned = [SQL("{} = {}").format(Identifier(name), value) for name, value in self._target.owner.items()]
        parts = {"table": self._name, "owned": SQL(" and ").join([SQL("true"), *owned])}
        self._session.run("delete from {table} where {owned}", **parts)
        if (
            not self._table.is_plain
            and self._session.run("select from {table} where {owned} limit 1", **parts).rowcount
        ):
            cause = f'The table "{self._target.table}" kept old rows that were to be replaced, so nothing was changed.'
            raise HeadraceError("rows_not_deleted", cause, "Look for triggers, rules or row security on the table.")

    def _count(self, rows: str, **parts: Any) -> Totals:
        counts = listed(self._target.columns, "count(t.{0})")
        found = self._session.run(
            "select count(*), {counts} from {table} t " + rows, counts=counts, table=self._name, **parts
        )
        total, *filled = found.fetchall()[0]
        return Totals(total, dict(zip(self._target.columns, filled, strict=True)))


class _Direct(_Writer):
    def _prepare(self) -> None:
        self._types = {name: self._table.columns[name].type for name in self._target.columns}
        self._rows = 0

    def write(self, batch: pl.DataFrame) -> None:
        if self._target.mode == "replace" and not self._rows and not self._is_new:
            self._delete_old_rows()
        self._session.copy(self._name, batch, self._types, freeze=self._is_new)
        self._rows += batch.height

    def publish(self) -> Published:
        if self._target.keys:
            self._session.run(
                "create unique index on {table} ({keys})", table=self._name, keys=listed(self._target.keys)
            )
        return Published(self._rows)

    def read_back(self) -> Totals:
        return self._count("" if self._is_new else "where t.xmin = pg_current_xact_id()::xid")


class _Staged(_Writer):
    """Upserts by UPDATE and INSERT, which unlike ON CONFLICT needs no unique index and uses up no sequence numbers."""

    def _prepare(self) -> None:
        self._stage, self._written = (Identifier(f"headrace_{uuid.uuid4().hex}") for _ in range(2))
        self._types = {name: TYPE_OF_STORAGE[column.storage] for name, column in self.existing.items()}
        # A json column keeps its text as written, which jsonb would not.
        self._types |= {name: "json" for name in self._types if self._table.columns[name].type == "json"}
        self._identity = [name for name, column in self._table.columns.items() if column.in_primary_key] or [
            "tableoid",
            "ctid",
        ]
        self._marks = SQL(", ").join(
            SQL("t.{} as {}").format(Identifier(name), Identifier(f"mark_{place}"))
            for place, name in enumerate(self._identity)
        )
        self._session.run(
            "create temp table {stage} ({declarations}) on commit drop;"
            "create temp table {written} on commit drop as select {marks} from {table} t with no data",
            stage=self._stage,
            declarations=_declarations(self._types),
            written=self._written,
            marks=self._marks,
            table=self._name,
        )

    def write(self, batch: pl.DataFrame) -> None:
        self._session.copy(self._stage, batch, self._types, freeze=True)

    def publish(self) -> Published:
        target = self._target
        cast = {
            name: SQL("s.{}::{}").format(Identifier(name), SQL(self._table.columns[name].cast))
            for name in target.columns
        }
        pairs = {name: SQL("{} = {}").format(Identifier(name), value) for name, value in cast.items()}
        # An identity column refuses an update, even to the value that it has.
        changing = [name for name in pairs if name not in target.keys or not self.existing[name].is_generated]
        parts = {
            "table": self._name,
            "stage": self._stage,
            "columns": listed(target.columns),
            "values": SQL(", ").join(cast.values()),
            "assignments": SQL(", ").join(pairs[name] for name in changing or pairs),
            "same_key": SQL(" and ").join(SQL("t.") + pairs[key] for key in target.keys),
        }
        insert = "insert into {table} as t ({columns}) overriding system value select {values} from {stage} s"
        if target.mode == "replace":
            self._delete_old_rows()
        if not target.keys:
            return Published(self._recorded(insert, parts))
        self._take_turn()
        self._session.run("analyze {stage} ({keys})", stage=self._stage, keys=listed(target.keys))
        updated = self._recorded("update {table} t set {assignments} from {stage} s where {same_key}", parts)
        inserted = self._recorded(
            insert + " where not exists (select from {table} t where {same_key}) order by s.ctid", parts
        )
        return Published(inserted, updated)

    def read_back(self) -> Totals:
        marks = listed(self._identity, "t.{0}")
        return self._count("where ({marks}) in (select * from {written})", marks=marks, written=self._written)

    def _recorded(self, statement: str, parts: Mapping[str, Any]) -> int:
        recording = "with changed as (" + statement + " returning {marks}) insert into {written} select * from changed"
        return self._session.run(recording, marks=self._marks, written=self._written, **parts).rowcount
