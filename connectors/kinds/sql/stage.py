"""The written rows, waiting in a temporary table, and how they stand to the stored ones.

In the statements of this package, t is the table, s the stage and w the changes.
"""

from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from config.core.destinations import Refusal
from config.core.sources import ROW
from config.core.storage_types import Storage
from connectors.kinds.sql.catalog import Column, all_of, any_of, quote
from connectors.kinds.sql.layout import Layout

_NO_ROWS = "(select 1 as one limit 0)"
_FEW_ROWS = 200


class Stage:
    """Its columns are numbered, so that no name of the user's meets one of ours. `place` numbers the rows."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.session, self.target = layout, layout.session, layout.target
        self._numbers = {name: number for number, name in enumerate(layout.table.columns)}
        self.name = self._scratch(self.target.columns)
        self.spared = self._scratch(self.target.keys) if self.target.mode == "sync" else None
        """The keys of rows that came, and are not to be loaded."""
        self.spares_all = False
        self.written = self.dropped = 0
        self.refusals: list[Refusal] = []
        self._refused: list[pl.Series] = []
        self.stored = _NO_ROWS
        """The customer's rows, among others, as they can be joined. It is there even where the table is not."""
        self._window = "false"

    def slot(self, name: str) -> str:
        return f"c{self._numbers[name]}"

    def naming(self, name: str) -> str:
        """Where a reference's cells are. Its slot gets the ids."""
        return f"r{self._numbers[name]}"

    def column(self, name: str) -> Column:
        return self.layout.table.columns[name]

    def new(self, name: str, alias: str = "s") -> str:
        return self.session.cast(f"{alias}.{self.slot(name)}", self.column(name))

    def old(self, name: str) -> str:
        return self.session.cast("null", self.column(name)) if name in self.layout.added else f"t.{quote(name)}"

    def is_pending(self, name: str, alias: str) -> str:
        """The row that it names is still to be inserted."""
        return f"({alias}.{self.naming(name)} is not null and {alias}.{self.slot(name)} is null)"

    @property
    def owned(self) -> str:
        return "false" if self.target.owner.keys() & self.layout.added.keys() else self.layout.owned("t")

    def same_key(self, alias: str) -> str:
        return all_of([self.owned, *(f"{self.old(key)} = {self.new(key, alias)}" for key in self.target.keys)])

    @property
    def against_stored(self) -> str:
        return f"{self.name} s left join {self.stored} t on {self.same_key('s')}"

    @property
    def is_new(self) -> str:
        """Of a row of `against_stored`."""
        return f"({self.old(self.target.keys[-1])} is null)"

    def holds_key(self, scratch: str) -> str:
        """Whether it has a row with the key of the stored one."""
        self.session.index_scratch(scratch)
        return f"exists (select 1 from {scratch} k where {self.same_key('k')})"

    @property
    def is_absent(self) -> str:
        assert self.spared
        return all_of([self.owned, f"not {self.holds_key(self.name)}", f"not {self.holds_key(self.spared)}"])

    @property
    def is_displaced(self) -> str:
        """Whether the mode takes a stored row away, by deleting or by marking it."""
        if self.target.deletes_matches:
            return self.holds_key(self.name)
        if self.spared and not self.spares_all:
            return self.is_absent
        return {"replace": self.owned, "replace_window": self._window}.get(self.target.mode, "false")

    @property
    def is_deleted(self) -> str:
        return self.is_displaced if self.layout.deletes else "false"

    def add(self, batch: pl.DataFrame) -> None:
        self._copy(self.name, batch, self.target.columns)
        self.written += batch.height

    def spare(self, keys: pl.DataFrame) -> None:
        assert self.spared
        self._copy(self.spared, keys, self.target.keys)

    def close(self) -> None:
        """All rows have come."""
        for scratch in filter(None, [self.name, self.spared]):
            self.session.filled(scratch, ["place", *map(self.slot, self.target.keys)])
        if self.written > _FEW_ROWS and (self.target.owner or self.layout.links):
            self.session.expect_bulk()
        self.find_stored()
        for name, (slot, _) in self._carriers(self.target.columns).items():
            link = self.layout.links.get(name)
            column = link.named_by if link else self.column(name)
            if unfit := self.session.uncastable(self.name, slot, column):
                self.refuse(unfit, name, f"The destination's column is of the type {column.declared}, and this is not.")
        self.drop_refused()

    def find_stored(self) -> None:
        layout, keys = self.layout, self.target.keys
        if layout.found:
            is_searched = keys and not layout.added.keys() & keys
            self.stored = self.session.searchable(layout.found, keys, self.owned) if is_searched else layout.table.sql

    def measure_window(self) -> None:
        if name := self.target.window:
            old, new = (self.session.ordered(value, self.column(name)) for value in (self.old(name), self.new(name)))
            low, high = (self.session.kept(f"select {end}({new}) as edge from {self.name} s") for end in ("min", "max"))
            within = f"{old} >= (select edge from {low}) and {old} <= (select edge from {high})"
            self._window = f"coalesce({self.owned} and {within}, false)"

    def refuse(self, places: str | pl.Series, column: str | None, message: str | None, is_stored: bool = False) -> None:
        """`places` may be a query. The rows stay until `drop_refused`, so that all their bad cells are found."""
        if isinstance(places, str):
            places = pl.Series([place for (place,) in self.session.rows(places)], dtype=pl.Int64)
        if len(places):
            self.refusals.append(Refusal(places, column, message, is_stored))
            self._refused.append(places)

    def refuse_lookalikes(self) -> None:
        """Rows whose key only the collation takes for a stored one."""
        target = self.target
        texts = [key for key in target.keys if key not in target.owner and target.columns[key] is Storage.TEXT]
        if keys := [key for key in texts if self.column(key).folds]:
            differs = any_of(self.session.differs(self.old(key), self.new(key), self.column(key)) for key in keys)
            self.refuse(
                f"select distinct s.place from {self.against_stored} where not {self.is_new} and {differs}",
                keys[0],
                "This would overwrite a row whose key differs in letter case, accents or trailing spaces. If they are"
                " the same, spell it as the table does, or have the output connector match keys loosely (looseKeys).",
            )
            self.drop_refused()

    def drop_refused(self, *further: str) -> None:
        """From the stage, and from `further` tables."""
        if not self._refused:
            return
        columns = {"place": self.session.number}
        refused = self.session.scratch(columns, ["place"])
        places = pl.concat(self._refused).unique()
        self.dropped += len(places)
        self.session.copy(refused, pl.DataFrame({"place": places}), columns)
        self.session.filled(refused)
        self._refused.clear()
        among = f"t.place in (select place from {refused})"
        if self.spared:
            slots = ", ".join(map(self.slot, self.target.keys))
            self.session.run(f"insert into {self.spared} ({slots}) select {slots} from {self.name} t where {among}")
        for scratch in (self.name, *further):
            self.session.delete(scratch, among)

    def blamed(self, names: Sequence[str]) -> str | None:
        """Of a constraint's columns, the one whose cell a person is likeliest to have to correct."""
        own = {*self.target.owner, *(value.column for value in self.target.values)}
        given = [name for name in names if name in self.target.columns and name not in own]
        return min(given, key=lambda name: name in self.target.keys, default=None)

    def has_empty_key(self, alias: str) -> str:
        return any_of(f"{alias}.{self.slot(key)} is null" for key in self.target.keys)

    def _carriers(self, names: Iterable[str]) -> dict[str, tuple[str, Column]]:
        links, carrier = self.layout.links, self.session.carrier
        return {
            name: (self.naming(name), carrier(links[name].named_by))
            if name in links
            else (self.slot(name), carrier(self.column(name)))
            for name in names
        }

    def _scratch(self, names: Iterable[str]) -> str:
        carriers = self._carriers(names)
        ids = {self.slot(name): self.column(name) for name in carriers if name in self.layout.links}
        columns: Mapping[str, Column] = {"place": self.session.number, **dict(carriers.values()), **ids}
        return self.session.scratch(columns, [self.slot(key) for key in self.target.keys])

    def _copy(self, scratch: str, batch: pl.DataFrame, names: Iterable[str]) -> None:
        carriers = self._carriers(names)
        places = pl.int_range(self.written, self.written + batch.height, dtype=pl.Int64, eager=True)
        values = {slot: batch[name] for name, (slot, _) in carriers.items()} | {"place": places, ROW: batch[ROW]}
        self.session.copy(scratch, pl.DataFrame(values), {"place": self.session.number, **dict(carriers.values())})
