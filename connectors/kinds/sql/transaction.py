"""One connection and one transaction do all writes and the ledger row."""

from collections.abc import Sequence

import polars as pl

from config.core.destinations import LEDGER, LoadedMeanwhile, Published, Refusal, TableWriter, Target
from config.core.errors import HeadraceError
from connectors.kinds.sql.catalog import Table
from connectors.kinds.sql.layout import Layout
from connectors.kinds.sql.session import Session
from connectors.kinds.sql.writer import StagedWriter


class SqlTransaction:
    def __init__(self, session: Session, execution_id: str, ledger_schema: str | None) -> None:
        self._session, self._execution_id = session, execution_id
        self._ledger = Table(session.schema(ledger_schema), LEDGER, {})
        self._tables: list[tuple[str, str]] = []
        self._writers: list[StagedWriter] = []
        self._is_prepared = False

    def receipt(self) -> str | None:
        # An earlier attempt may still be committing.
        self._session.lock("execution", self._execution_id, LEDGER)
        if not self._session.describe(self._ledger.schema, LEDGER):
            return None
        id = self._session.text(self._execution_id)
        found = self._session.rows(f"select receipt from {self._ledger.sql} where execution_id = {id}")
        return found[0][0] if found else None

    def open_table(self, target: Target) -> TableWriter:
        session = self._session
        place = (session.schema(target.schema), target.table)
        if target.if_exists != "load" and session.describe(*place):
            if target.if_exists == "skip":
                return _Skipping()
            cause = f'The table "{target.table}" exists, and the pipeline is set to fail if it does.'
            raise HeadraceError("table_exists", cause, "Choose another table or another mode.")
        if place in self._tables:  # Under two names, as with and without its schema.
            cause = f'Two steps of the pipeline write to the table "{target.table}".'
            raise HeadraceError("table_written_twice", cause, "Give one of them a table of another name.")
        self._tables.append(place)
        layout = Layout(session, target)
        if writer := session.short_cut(layout):
            return writer
        self._writers.append(StagedWriter(layout, self._tables, self._prepare))
        return self._writers[-1]

    def commit(self, receipt: str) -> None:
        self._prepare()
        values = ", ".join(map(self._session.text, [self._execution_id, receipt]))
        self._session.run(f"insert into {self._ledger.sql} (execution_id, receipt) values ({values})")
        self._session.commit()

    def _prepare(self) -> None:
        """All DDL goes before the first staged row, since MySQL commits with it."""
        if not self._is_prepared:
            self._is_prepared = True
            self._session.open_ledger(self._ledger)
            if self.receipt():
                raise LoadedMeanwhile
            for writer in self._writers:
                writer.make_room()


class _Skipping(TableWriter):
    _rows = 0

    def write(self, batch: pl.DataFrame) -> None:
        self._rows += batch.height

    def screen(self) -> Sequence[Refusal]:
        return [Refusal(pl.int_range(self._rows, eager=True), None, None)]

    def publish(self) -> Published:
        return Published(0)
