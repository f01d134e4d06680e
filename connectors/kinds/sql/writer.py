"""Staged rows into their table: first finding out what that would do, then doing it."""

from collections.abc import Callable, Collection, Sequence

import polars as pl

from config.core.destinations import Published, Refusal, Sizes, StartAgain, TableWriter, Totals
from connectors.kinds.sql.catalog import quote
from connectors.kinds.sql.changes import Changes
from connectors.kinds.sql.constraints import Screening, foreseeable
from connectors.kinds.sql.doubting import stored_among
from connectors.kinds.sql.layout import Layout
from connectors.kinds.sql.references import Resolver
from connectors.kinds.sql.session import ONCE
from connectors.kinds.sql.stage import Stage
from connectors.kinds.sql.verifying import delete_rows, totals

# Refusals that bring about further ones mostly end after two or three. Beyond this the database has the last word.
_MOST_ROUNDS = 50


class StagedWriter(TableWriter):
    """Upserts by UPDATE and INSERT, which unlike ON CONFLICT needs no unique index and uses up no sequence numbers."""

    def __init__(self, layout: Layout, tables: Collection[tuple[str, str]], prepare: Callable[[], None]) -> None:
        """`tables` are all that the transaction loads. `prepare` has it do its DDL."""
        self._layout, self._session, self._target = layout, layout.session, layout.target
        self._tables, self._prepare = tables, prepare
        self.existing = layout.existing
        self._stage = Stage(layout)
        self._given = Totals(filled=dict.fromkeys(self._target.columns, 0))
        self._planned = Published(0)
        self._inserted_rows: str | None = None
        self._doubted = pl.Series(dtype=pl.Int64)

    def write(self, batch: pl.DataFrame) -> None:
        self._stage.add(batch)
        self._given.add(batch)

    def spare(self, keys: pl.DataFrame | None) -> None:
        if keys is None:
            self._stage.spares_all = True
        else:
            self._stage.spare(keys)

    def doubt(self, places: pl.Series) -> None:
        self._doubted.append(places.cast(pl.Int64))

    def has_rows(self) -> bool:
        stage = self._stage
        return bool(
            self._layout.found and self._session.rows(f"select 1 from {stage.stored} t where {stage.owned} limit 1")
        )

    def screen(self) -> Sequence[Refusal]:
        stage = self._stage
        if not self._target.is_dry_run:
            self._take_turn()
        layout, own = self._layout, (self._layout.table.schema, self._layout.table.name)
        stage.close()
        constraints = foreseeable(layout, [table for table in self._tables if table != own])
        changes = self._changes = Changes(stage, (name for each in constraints for name in each.columns))
        screening = Screening(stage, changes, constraints)
        self._resolvers = [Resolver(stage, changes, link) for link in layout.links.values()]
        inward = [resolver for resolver in self._resolvers if resolver.link.is_own]
        for resolver in self._resolvers:
            if not resolver.link.is_own:
                resolver.resolve()
        if len(self._doubted) and self.has_rows():
            stage.refuse(stored_among(stage, self._doubted), None, None, is_stored=True)
            stage.drop_refused()
        self._screen_keys()
        for _ in range(_MOST_ROUNDS):
            if inward:
                stage.drop_refused()
            dropped = stage.dropped
            for resolver in inward:
                resolver.resolve()
            stage.measure_window()
            changes.find()
            screening.run()
            if stage.dropped == dropped or not (inward or screening.looks_across_rows):
                break
        stage.measure_window()
        self._planned = self._count_changes()
        if self._planned.inserted and (lack := layout.lacking_values()):
            raise lack
        return stage.refusals

    def foresee(self) -> Published:
        stage, planned = self._stage, self._planned
        removed = self._session.count(f"{stage.stored} t where {self._to_remove}") if stage.written else 0
        return Published(planned.inserted, planned.updated, planned.unchanged, removed)

    def has_absent_rows(self) -> bool:
        return bool(self._session.count(f"{self._stage.stored} t where {self._unmarked(self._stage.is_absent)}"))

    def sizes(self) -> Sizes:
        stage, planned = self._stage, self._planned
        present = f"{stage.stored} t where {self._unmarked(stage.owned)}"
        after = planned.inserted + planned.updated + planned.unchanged
        before = self._session.count(present)
        if stage.spared and after < before:
            is_spared = "true" if stage.spares_all else stage.holds_key(stage.spared)
            after += self._session.count(f"{present} and {is_spared} and not {stage.holds_key(stage.name)}")
        return Sizes(before, after)

    def make_room(self) -> None:
        layout = self._layout
        if not layout.found and not self._session.create(layout.table, self._target.keys):
            raise StartAgain
        if layout.found:
            self._session.add_columns(layout.table, layout.added)
        self._session.index(layout.table, self._target.keys)
        if layout.added:
            layout.found, layout.added = layout.table, {}

    def publish(self) -> Published:
        self._prepare()
        stage, session, table, planned = self._stage, self._session, self._layout.table, self._planned
        rows = self._changes.rows
        for resolver in self._resolvers:
            if resolver.link.reference.create:
                resolver.create_unknown()
        updated = inserted = 0
        if planned.updated:
            values = {name: f"w.{stage.slot(name)}" for name in self._changes.assigned}
            updated = session.update(table.sql, values, f"{rows} w", f"w.is_new = 0 and {stage.same_key('w')}")
        removed = self._remove()
        if planned.inserted:
            names = self._target.columns
            query = f"select {', '.join(map(stage.slot, names))} from {rows} w"
            if self._target.keys:
                inserted = session.insert(table, names, f"{query} where w.is_new = 1 order by w.place")
            else:
                inserted, self._inserted_rows = session.insert_traced(table, names, query + self._in_order)
        for resolver in self._resolvers:
            if resolver.link.is_own:
                resolver.link_new_rows()
        return Published(inserted, updated, planned.unchanged, removed)

    def read_back(self) -> Totals | None:
        """Unchanged rows have been compared already, so only the changes are looked for."""
        stage, names, given, table = self._stage, list(self._target.columns), self._given, self._layout.table.sql
        if not self._planned.inserted + self._planned.updated:
            return given
        changes = f"{self._changes.rows} w"
        if self._target.keys:
            there = f"{changes} join {table} t on {stage.same_key('w')}"
            changes += f" where not {stage.has_empty_key('w')}"
        elif self._inserted_rows:
            there = f"{table} t where {self._inserted_rows}"
        else:
            return None
        found = totals(self._session, there, {name: f"t.{quote(name)}" for name in names})
        meant = given
        if self._target.keys or stage.refusals:
            meant = totals(self._session, changes, {name: f"w.{stage.slot(name)}" for name in names})
        filled = {name: given.filled[name] + found.filled[name] - meant.filled[name] for name in names}
        return Totals(given.rows + found.rows - meant.rows, filled)

    @property
    def _in_order(self) -> str:
        """A stage that nothing has rewritten is read in order as it is, and sorting is dear."""
        return " order by w.place" if self._layout.links else ""

    def _take_turn(self) -> None:
        layout = self._layout
        parents = [link.parent for link in layout.links.values() if link.reference.create]
        for table in sorted([layout.table, *parents], key=lambda table: table.sql):
            self._session.take_turn(table)
        if layout.added:  # Another load may have made them while this one was waiting.
            now = Layout(self._session, self._target)
            if now.existing != layout.existing:
                raise StartAgain
            layout.found, layout.added = now.found, now.added

    def _screen_keys(self) -> None:
        stage, keys = self._stage, self._target.keys
        if not self._session.folds_on_purpose:
            stage.refuse_lookalikes()
        if any(stage.column(key).folds or key in self._layout.links for key in keys):
            parts = ", ".join(map(stage.new, keys))
            rank = f"row_number() over (partition by {parts} order by s.place)"
            stage.refuse(
                f"select place from (select s.place, {rank} as nth from {stage.name} s"
                f" where not {stage.has_empty_key('s')}) ranked where nth > 1",
                stage.blamed(keys),
                "An earlier row has a key that the destination's table cannot tell from this one.",
            )
        if not self._target.inserts:
            stage.refuse(f"select s.place from {stage.against_stored} where {stage.is_new}", None, None)
            stage.drop_refused()

    def _count_changes(self) -> Published:
        stage, rows = self._stage, self._changes.rows
        staged = self._session.count(stage.name) if stage.refusals else stage.written
        if not self._target.keys:
            return Published(staged)
        inserted = self._session.count(f"{rows} w where w.is_new = 1")
        # A key that the table holds twice gives two changes. The update then finds more rows than were sent.
        updated = self._session.count(f"(select distinct place from {rows} w where w.is_new = 0) places")
        return Published(inserted, updated, staged - inserted - updated)

    @property
    def _to_remove(self) -> str:
        return self._unmarked(self._stage.is_displaced)

    def _unmarked(self, condition: str) -> str:
        return f"{condition} and not {self._changes.is_marked}" if self._target.mark else condition

    def _remove(self) -> int:
        layout, mark = self._layout, self._target.mark
        if self._stage.is_displaced == "false":
            return 0
        if not mark:
            return delete_rows(self._session, layout, self._to_remove)
        values = [mark.absent, *(each for each in self._target.values if each.when == "write" and each.kind != "uuid")]
        changes = {value.column: layout.value(value) for value in reversed(values)}
        return self._session.update(layout.table.sql, changes, ONCE, self._to_remove)
