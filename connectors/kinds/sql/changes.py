"""The rows that a load inserts or updates, as they will be afterwards. Unchanged rows are not among them."""

from collections.abc import Iterable
from functools import cached_property

from connectors.kinds.sql.catalog import all_of, any_of
from connectors.kinds.sql.stage import Stage


class Changes:
    def __init__(self, stage: Stage, watched: Iterable[str]) -> None:
        """`watched` are columns that are not written, but that the table's constraints look at."""
        self._stage, self._session, target = stage, stage.session, stage.target
        self._target, self._values = target, {value.column: value for value in target.values}
        marks = [target.mark.column] if target.mark else []
        self._names = list(dict.fromkeys([*target.columns, *marks, *watched]))
        kept = {*target.insert_only, *(name for name, value in self._values.items() if value.when == "insert")}
        # Where a key is matched regardless of letter case, it takes the delivered spelling.
        kept |= {*target.owner, *(key for key in target.keys if not stage.column(key).folds)}
        self._updated = [name for name in target.columns if name not in kept]
        self._compared = [name for name in self._updated if name not in self._values]
        self._unmarked = [name for name in marks if name not in self._compared]
        self.assigned = list(dict.fromkeys([*self._updated, *self._unmarked]))
        self.rows = stage.name
        """A table or a query, with `place`, `is_new` and the stage's slots."""
        self.scratches: list[str] = []

    def find(self) -> None:
        stage, session = self._stage, self._session
        namings = {stage.naming(name): link for name, link in stage.layout.links.items()}
        if not self._target.keys:
            values = [f"{self._inserted(name)} as {stage.slot(name)}" for name in self._names]
            self.rows = f"(select {', '.join(['place', '1 as is_new', *values, *namings])} from {stage.name} s)"
            return
        columns = {"place": session.number, "is_new": session.number}
        columns |= {stage.slot(name): stage.column(name) for name in self._names}
        columns |= {slot: session.carrier(link.named_by) for slot, link in namings.items()}
        keys = [stage.slot(key) for key in self._target.keys]
        self.rows = session.scratch(columns, keys)
        self.scratches = [self.rows]
        values = ["s.place", f"case when {stage.is_new} then 1 else 0 end", *map(self.final, self._names)]
        values += [f"case when {self.takes(link.column)} then s.{slot} end" for slot, link in namings.items()]
        differences = any_of(map(self._differs, self._compared))
        wanted = [stage.is_new, all_of([self._applies, differences]), *(self.is_marked for _ in self._unmarked)]
        session.run(
            f"insert into {self.rows} select {', '.join(values)} from {stage.against_stored} where {any_of(wanted)}"
        )
        session.filled(self.rows, ["is_new", *keys])

    def takes(self, name: str) -> str:
        """Whether a row of `against_stored` gets the delivered value."""
        if name not in self._updated:
            return self._stage.is_new
        return "true" if name in self._values else any_of([self._stage.is_new, self._applies])

    def final(self, name: str) -> str:
        """What a row of `against_stored` will hold."""
        stage, mark, unmarking = self._stage, self._target.mark, ""
        if mark and name in self._unmarked:
            unmarking = f"when {self.is_marked} then {stage.layout.value(mark.present) if mark.present else 'null'}"
        return f"case when {self.takes(name)} then {self._inserted(name)} {unmarking} else {stage.old(name)} end"

    @property
    def is_marked(self) -> str:
        mark = self._target.mark
        assert mark
        stored = self._stage.old(mark.column)
        if mark.absent.kind == "now":
            return f"({stored} is not null)"
        return f"({stored} is not null and {stored} = {self._stage.layout.value(mark.absent)})"

    def _inserted(self, name: str) -> str:
        column = self._stage.column(name)
        if name in self._target.columns:
            return self._stage.new(name)
        return self._session.cast(f"({column.default or 'null'})", column)

    def _differs(self, name: str) -> str:
        stage = self._stage
        differs = self._session.differs(stage.old(name), stage.new(name), stage.column(name))
        return any_of([differs, stage.is_pending(name, "s")]) if name in stage.layout.links else differs

    @cached_property
    def _applies(self) -> str:
        """Whether the delivered row may update the stored one: it is no older. An empty sort key is the oldest."""
        stage, is_older = self._stage, "false"
        for name in reversed(self._target.sort_keys):
            old, new = (self._session.ordered(each, stage.column(name)) for each in (stage.old(name), stage.new(name)))
            is_older = (
                f"case when {old} is null and {new} is not null or {new} > {old} then false"
                f" when {new} is null and {old} is not null or {new} < {old} then true else {is_older} end"
            )
        return f"(not {is_older})" if self._target.updates else "false"
