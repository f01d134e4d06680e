"""Turning the names in a reference column into ids: all at once, and among the customer's rows."""

import numpy as np
import polars as pl

from config.core.column_values import ColumnValue
from connectors.kinds.sql.catalog import quote
from connectors.kinds.sql.changes import Changes
from connectors.kinds.sql.layout import Link
from connectors.kinds.sql.stage import Stage


class Resolver:
    """A look-up is a table with a row for each name: its `ident`, its `matches`, and its `place` if it is delivered."""

    def __init__(self, stage: Stage, changes: Changes, link: Link) -> None:
        self._stage, self._changes, self._session, self.link = stage, changes, stage.session, link
        self._slot, self._naming = stage.slot(link.column), stage.naming(link.column)
        self._is_resolved = False

    def resolve(self) -> None:
        """Fill in the ids that are known, and refuse the rows that name no row or several."""
        stage, link, name = self._stage, self.link, self.link.reference.column
        lookup = self._own_lookup() if link.is_own else self._lookup_for(stage.name)
        if self._is_resolved:
            self._session.run(f"update {stage.name} set {self._slot} = null")
        self._fill(stage.name, lookup)
        self._is_resolved = True
        if stage.spared and link.column in stage.target.keys:
            self._fill(stage.spared, self._lookup_for(stage.spared))
        unresolved = (
            f"select s.place from {stage.name} s left join {lookup} l on l.named = {self._cell('s')}"
            f" where {stage.is_pending(link.column, 's')} and "
        )
        ambiguous = f'More than one row of "{link.parent.name}" has this "{name}", so it is not clear which is meant.'
        stage.refuse(unresolved + "l.matches > 1", link.column, ambiguous)
        if link.is_own:
            known = len(stage.refusals)
            unknown = f'No row has this "{name}": it is not in the table, and no row of the delivery brings it in.'
            stage.refuse(unresolved + "l.named is null", link.column, unknown)
            unfit = "true" if stage.column(link.column).limits.required else stage.has_empty_key("s")
            later = "The row that this names is new, and this row cannot be written before it. Load that one first."
            stage.refuse(unresolved + f"l.matches = 1 and {unfit}", link.column, later)
            if stage.refusals[known:]:
                self._refuse_followers(lookup, pl.concat(pl.Series(each.places) for each in stage.refusals[known:]))
        elif not link.reference.create:
            stage.refuse(unresolved + "l.named is null", link.column, f'"{link.parent.name}" has no such "{name}".')

    def create_unknown(self) -> None:
        """For the rows that load, and no others."""
        stage, session, link = self._stage, self._session, self.link
        rank = f"row_number() over (partition by {self._cell('w')} order by w.place)"
        names = session.kept(
            f"select row_number() over (order by firsts.came) - 1 as place, named from"
            f" (select w.place as came, w.{self._naming} as named, {rank} as nth from {self._changes.rows} w"
            f" where {stage.is_pending(link.column, 'w')}) firsts where nth = 1"
        )
        if not (count := session.count(names)):
            return
        values = [*link.reference.column_values, *(ColumnValue(column=k, value=v) for k, v in link.owner.items())]
        columns = {f"v{number}": link.parent.columns[value.column] for number, value in enumerate(values)}
        carriers = {"place": session.number} | {slot: session.carrier(column) for slot, column in columns.items()}
        further = session.scratch(carriers, ["place"])
        frame = {
            slot: value.values(count, stage.target.now, column.limits)
            for (slot, column), value in zip(columns.items(), values, strict=True)
        }
        session.copy(further, pl.DataFrame(frame | {"place": np.arange(count)}), carriers)
        selected = [session.cast(slot, column) for slot, column in {"named": link.named_by, **columns}.items()]
        session.insert(
            link.parent,
            [link.reference.column, *(value.column for value in values)],
            f"select {', '.join(selected)} from {names} n join {further} v on v.place = n.place order by n.place",
        )
        lookup = self._lookup_for(stage.name)
        for scratch in (stage.name, *self._changes.scratches):
            self._fill(scratch, lookup)

    def link_new_rows(self) -> None:
        """Rows of the table itself have their ids only once they are inserted."""
        stage, rows = self._stage, self._changes.rows
        pending = stage.is_pending(self.link.column, "w")
        if self._session.count(f"{rows} w where {pending}"):
            stage.find_stored()
            self._session.update(
                stage.layout.table.sql,
                {self.link.column: "l.ident"},
                f"{rows} w join {self._own_lookup()} l on l.named = {self._cell('w')}",
                f"{pending} and {stage.same_key('w')}",
            )

    def _folded(self, value: str) -> str:
        is_text = self.link.named_by.limits.storage == "text"
        return f"lower({value})" if self.link.reference.ignore_case and is_text else value

    def _cell(self, alias: str) -> str:
        return self._folded(self._session.cast(f"{alias}.{self._naming}", self.link.named_by))

    def _fill(self, scratch: str, lookup: str) -> None:
        found = f"l.named = {self._cell('t')} and l.matches = 1 and l.ident is not null and t.{self._slot} is null"
        self._session.update(scratch, {self._slot: "l.ident"}, f"{lookup} l", found)
        self._session.filled(scratch, [self._slot])

    def _lookup_for(self, scratch: str) -> str:
        link = self.link
        name, id = self._folded(f"p.{quote(link.reference.column)}"), f"p.{quote(link.id)}"
        cells = f"select {self._cell('s')} from {scratch} s"
        return self._lookup(
            f"select {name}, {id}, -1, 0 from {link.parent.sql} p where {id} is not null"
            f" and {self._stage.layout.owned('p', link.parent, link.owner)}"
            f" and {self._session.narrowed(name, cells, link.named_by)}"
        )

    def _own_lookup(self) -> str:
        """Of the table as it will be. A row that a sync marks as absent yields its name to one that is present."""
        stage, link, final = self._stage, self.link, self._changes.final
        name = link.reference.column
        will_have_id = f"{final(link.id)} is not null" if link.id in stage.target.columns else "true"
        id = f"case when not {stage.is_new} then {final(link.id)} end"
        return self._lookup(
            f"select {self._folded(final(name))}, {id}, s.place, 0 from {stage.against_stored}"
            f" where {will_have_id} and not {stage.has_empty_key('s')}",
            f"select {self._folded(stage.old(name))}, {stage.old(link.id)}, -1,"
            f" case when {stage.holds_key(stage.spared) if stage.spared else 'true'} then 0 else 1 end"
            f" from {stage.stored} t where {stage.owned} and {stage.old(link.id)} is not null"
            f" and not {stage.holds_key(stage.name)}",
        )

    def _lookup(self, *candidates: str) -> str:
        session, link, number = self._session, self.link, self._session.number
        columns = {"named": link.named_by, "ident": link.parent.columns[link.id], "place": number}
        found = session.scratch(columns | {"tier": number})
        for query in candidates:
            session.run(f"insert into {found} {query}")
        is_gone = link.is_own and self._stage.layout.deletes and not self._stage.spares_all
        lookup = session.scratch(columns | {"matches": number}, ["named"])
        session.run(
            f"insert into {lookup} select named, ident, place, matches from (select named, ident, place,"
            " count(*) over (partition by named, tier) as matches,"
            " row_number() over (partition by named order by tier) as nth"
            f" from {found} where named is not null {'and tier = 0' if is_gone else ''}) ranked where nth = 1"
        )
        session.filled(lookup, ["named"])
        return lookup

    def _refuse_followers(self, lookup: str, refused: pl.Series) -> None:
        """Those that name a refused row that is new, and so on down. Each round doubles the steps that are covered."""
        stage = self._stage
        pairs = self._session.rows(
            f"select s.place, l.place from {stage.name} s join {lookup} l on l.named = {self._cell('s')}"
            " where l.ident is null and l.matches = 1"
        )
        followers, leaders = np.array(pairs, np.int64).reshape(-1, 2).T
        leader, is_lost = np.arange(stage.written), np.zeros(stage.written, bool)
        leader[followers], is_lost[refused.to_numpy()] = leaders, True
        for _ in range(stage.written.bit_length()):
            is_lost, leader = is_lost | is_lost[leader], leader[leader]
        message = "The row that this names is rejected, and is not in the table yet. Correct that row."
        stage.refuse(pl.Series(followers[is_lost[leaders]]), self.link.column, message)
