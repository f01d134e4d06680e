"""COPY straight into the table. Should a constraint refuse a row, the load starts again by way of a stage."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import polars as pl

from config.core.destinations import Published, Refusal, Sizes, StartAgain, TableWriter, Totals
from connectors.kinds.postgresql.binary_copy import ENCODED_TYPES
from connectors.kinds.postgresql.errors import ConstraintBroken
from connectors.kinds.sql.catalog import ForeignKey, quote
from connectors.kinds.sql.layout import Layout
from connectors.kinds.sql.verifying import delete_rows, totals

if TYPE_CHECKING:
    from connectors.kinds.postgresql.session import PostgresSession

# Reading a direct COPY back scans the whole table, which past this size costs more than staging does.
_LARGEST_SCANNED_BYTES = 256 * 2**20


def would_do(layout: Layout) -> bool:
    target, table = layout.target, layout.table
    if target.is_dry_run or target.is_careful or layout.links or not target.inserts:
        return False
    return not layout.found or (
        target.mode in ("append", "replace")
        and not layout.added
        and table.is_plain
        and table.bytes < _LARGEST_SCANNED_BYTES
        and all(table.columns[name].type in ENCODED_TYPES for name in target.columns)
        # These may object only at the commit.
        and not any(isinstance(each, ForeignKey) or getattr(each, "is_deferrable", False) for each in table.constraints)
    )


@contextmanager
def _optimistically() -> Iterator[None]:
    try:
        yield
    except ConstraintBroken:
        raise StartAgain from None


class DirectWriter(TableWriter):
    def __init__(self, session: "PostgresSession", layout: Layout) -> None:
        self._session, self._layout, self._table = session, layout, layout.table
        if layout.found:
            self.existing = layout.existing
        else:
            # A staged load of this table would otherwise wait for it while holding a new ledger, which this one needs.
            session.take_turn(layout.table)
            if not session.create(layout.table, layout.target.keys):
                raise StartAgain
        self._columns = {name: layout.table.columns[name] for name in layout.target.columns}
        self._rows = self._removed = 0

    def write(self, batch: pl.DataFrame) -> None:
        self._make_room()
        with _optimistically():
            self._session.copy(self._table.sql, batch, self._columns)
        self._rows += batch.height

    def screen(self) -> Sequence[Refusal]:
        with _optimistically():
            self._session.settle()
        return ()

    def sizes(self) -> Sizes:
        return Sizes(self._removed, self._rows)

    def publish(self) -> Published:
        self._make_room()
        self._session.index(self._table, self._layout.target.keys)
        return Published(self._rows, removed=self._removed)

    def read_back(self) -> Totals:
        ours = "t.xmin = pg_current_xact_id()::xid" if self._layout.found else "true"
        values = {name: f"t.{quote(name)}" for name in self._columns}
        return totals(self._session, f"{self._table.sql} t where {ours}", values)

    def _make_room(self) -> None:
        layout = self._layout
        if layout.target.mode == "replace" and not self._rows and layout.found:
            self._session.take_turn(self._table)
            self._removed = delete_rows(self._session, layout, layout.owned("t"))
