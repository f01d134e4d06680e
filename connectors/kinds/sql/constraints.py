"""Asking beforehand which rows the table's constraints would refuse. What cannot be told is left to the database."""

from collections.abc import Collection, Iterable, Sequence

from config.core.words import quoted
from connectors.kinds.sql.catalog import Check, Constraint, ForeignKey, Unique, all_of, quote
from connectors.kinds.sql.changes import Changes
from connectors.kinds.sql.layout import Layout
from connectors.kinds.sql.stage import Stage

_PLACE, _IS_NEW = '"headrace place"', '"headrace is new"'
_LONGEST_QUOTED_CHECK = 120


def foreseeable(layout: Layout, loaded_too: Collection[tuple[str, str]]) -> list[Constraint]:
    """`loaded_too` are the other tables of the transaction, whose new rows cannot be seen yet."""
    target, table = layout.target, layout.table
    written = {*target.columns, *([target.mark.column] if target.mark else [])}

    def can_tell(constraint: Constraint) -> bool:
        unwritten = [table.columns[name] for name in constraint.columns if name not in written]
        if len(unwritten) == len(constraint.columns) or any(column.default is None for column in unwritten):
            return False
        if isinstance(constraint, ForeignKey):
            return constraint.parent not in loaded_too and layout.links.keys().isdisjoint(constraint.columns)
        if isinstance(constraint, Unique):
            is_implied = target.keys and constraint.is_plain and set(target.keys) <= set(constraint.columns)
            return not is_implied and not (table.rewrites_rows and unwritten)
        return not table.rewrites_rows

    return [constraint for constraint in table.constraints if can_tell(constraint)]


class Screening:
    def __init__(self, stage: Stage, changes: Changes, constraints: Sequence[Constraint]) -> None:
        self._stage, self._changes, self._session, self._table = stage, changes, stage.session, stage.layout.table
        self._constraints = constraints

    @property
    def looks_across_rows(self) -> bool:
        """Whether one row's refusal can bring about another's."""
        own = (self._table.schema, self._table.name)
        return any(isinstance(each, Unique) or getattr(each, "parent", None) == own for each in self._constraints)

    def run(self) -> None:
        stage = self._stage
        for constraint in self._constraints:
            if isinstance(constraint, Check):
                self._check(constraint)
            elif isinstance(constraint, ForeignKey):
                self._foreign_key(constraint)
            elif isinstance(constraint, Unique):
                self._unique_among_stored(constraint)
        # Only a row that is otherwise good can take a value away from a later one.
        for constraint in self._constraints:
            if isinstance(constraint, Unique):
                stage.drop_refused(*self._changes.scratches)
                self._unique_among_delivered(constraint)
        stage.drop_refused(*self._changes.scratches)

    def _as_table(self, names: Iterable[str]) -> str:
        """The changes under the table's own names, so that its expressions apply to them."""
        stage, names = self._stage, list(dict.fromkeys(names))
        values = "".join(f", w.{stage.slot(name)} as {quote(name)}" for name in names)
        known = all_of(f"not {stage.is_pending(name, 'w')}" for name in names if name in stage.layout.links)
        return (
            f"(select w.place as {_PLACE}, w.is_new as {_IS_NEW}{values} from {self._changes.rows} w where {known})"
            f" {quote(self._table.name)}"
        )

    def _check(self, check: Check) -> None:
        detail = f": {check.condition}" if len(check.condition) <= _LONGEST_QUOTED_CHECK else ""
        self._stage.refuse(
            f"select {_PLACE} from {self._as_table(check.columns)} where not ({check.condition})",
            self._stage.blamed(check.columns),
            f'This breaks the rule "{check.name}" of the destination\'s table{detail}.',
        )

    def _foreign_key(self, key: ForeignKey) -> None:
        stage, owner = self._stage, self._stage.target.owner
        parent = self._session.describe(*key.parent, [*owner, *key.parent_columns])
        if not parent or not parent.is_readable:
            return
        pairs = {f"w.{stage.slot(name)}": theirs for name, theirs in zip(key.columns, key.parent_columns, strict=True)}
        found = [f"t.{quote(theirs)} = {ours}" for ours, theirs in pairs.items()]
        # Another customer's row is as good as none. A row that belongs to nobody is everybody's.
        is_the_stamp = set(key.columns) == owner.keys()
        for name, customer in () if is_the_stamp else stage.layout.owner_in(parent).items():
            found.append(f"(t.{quote(name)} is null or {stage.layout.owned('t', parent, {name: customer})})")
        missing = [f"{ours} is not null" for ours in pairs]
        if parent.sql == self._table.sql:
            found.append(f"not {stage.is_deleted}")
            if set(key.parent_columns) <= stage.target.columns.keys():
                values = ", ".join(f"{stage.new(name)} as {quote(name)}" for name in key.parent_columns)
                delivered = self._session.kept(f"select {values} from {stage.name} s")
                ours, theirs = ", ".join(pairs), ", ".join(map(quote, key.parent_columns))
                same = f"({theirs}) = ({ours})"
                missing.append(f"not exists (select 1 from {delivered} d where {same})")
        missing.append(f"not exists (select 1 from {parent.sql} t where {all_of(found)})")
        stage.refuse(
            f"select w.place from {self._changes.rows} w where {all_of(missing)}",
            stage.blamed(key.columns),
            f'"{parent.name}" has no row with this {quoted(list(key.parent_columns))}, which "{key.name}" asks for.',
        )

    def _claims(self, unique: Unique, rows: str, names: Iterable[str]) -> str:
        """The index's entries for `rows`, beside the columns of those names."""
        parts = [f"{part} as {_part(number)}" for number, part in enumerate(unique.parts)]
        indexed = all_of([f"({unique.condition})", *(f"({part}) is not null" for part in unique.parts)])
        return f"(select {', '.join([*names, *parts])} from {rows} where {indexed})"

    def _unique_among_stored(self, unique: Unique) -> None:
        stage, target = self._stage, self._stage.target
        if not target.owner and target.mode == "replace":
            return
        keys = [f"{quote(key)} as {stage.slot(key)}" for key in target.keys]
        rows = self._as_table([*unique.columns, *target.keys])
        claims = self._session.kept(f"select * from {self._claims(unique, rows, [_PLACE, _IS_NEW, *keys])} c")
        needed = [*target.keys, *target.owner, *filter(None, [target.window])]
        names = [quote(name) for name in dict.fromkeys(needed) if name not in stage.layout.added]
        same = all_of(f"t.{_part(number)} = c.{_part(number)}" for number in range(len(unique.parts)))
        # Rows are updated, then removed, then inserted, and most databases check each as it comes.
        is_late = "true" if unique.is_deferrable else f"c.{_IS_NEW} = 1"
        frees_it = target.mark and target.mark.column in unique.columns
        leaves = stage.is_displaced if frees_it else stage.is_deleted
        if target.keys:
            leaves = f"({leaves} or {stage.holds_key(self._changes.rows)})"
        is_itself = f"coalesce({stage.same_key('c')}, false)" if target.keys else "false"
        stage.refuse(
            f"select c.{_PLACE} from {claims} c join {self._claims(unique, self._table.sql, names)} t on {same}"
            f" where not {is_itself} and not coalesce({is_late} and {leaves}, false)",
            stage.blamed(unique.columns),
            f"Another row of the destination's table has {self._the_same(unique)}, which must be unique."
            + ("" if target.mode != "append" else " To update such rows, use the upsert mode."),
        )

    def _unique_among_delivered(self, unique: Unique) -> None:
        claims = self._claims(unique, self._as_table(unique.columns), [_PLACE, _IS_NEW])
        parts = ", ".join(map(_part, range(len(unique.parts))))
        rank = f"row_number() over (partition by {parts} order by {_IS_NEW}, {_PLACE})"
        self._stage.refuse(
            f"select {_PLACE} from (select {_PLACE}, {rank} as nth from {claims} c) ranked where nth > 1",
            self._stage.blamed(unique.columns),
            f"Another row of the delivery has {self._the_same(unique)}, which the destination's table takes once.",
        )

    def _the_same(self, unique: Unique) -> str:
        names = [name for name in unique.columns if name not in self._stage.target.owner]
        return "the same value" if names == [self._stage.blamed(names)] else f"the same {quoted(names)}"


def _part(number: int) -> str:
    return f'"headrace part {number}"'
