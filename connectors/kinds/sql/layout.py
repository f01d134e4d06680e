"""A target set against its table: what is there, what has to be made, and what stands in the way."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from config.core.column_values import ColumnValue, Reference, customer_stamp
from config.core.destinations import REMOVING_MODES, Target
from config.core.errors import HeadraceError
from config.core.registry import unknown_name
from config.core.tables import MAX_NAME_BYTES, ExistingColumn
from config.core.words import quoted
from connectors.kinds.sql.catalog import Column, Table, all_of, quote
from connectors.kinds.sql.session import Session


@dataclass(frozen=True)
class Link:
    """A reference, with all that it left open found out."""

    column: str
    reference: Reference
    parent: Table
    id: str
    owner: Mapping[str, str]
    is_own: bool
    """The parent is the table that is loaded."""

    @property
    def named_by(self) -> Column:
        return self.parent.columns[self.reference.column]


class Layout:
    def __init__(self, session: Session, target: Target) -> None:
        self.session, self.target = session, target
        schema = session.schema(target.schema)
        mentioned = [name for each in target.references.values() for name in _mentioned(each) if not each.table]
        self.found = session.describe(schema, target.table, [*mentioned, *target.layout])
        there = self.found or Table(schema, target.table, {}, is_made_here=True)
        may_add = not self.found or (there.is_made_here and target.may_grow)
        self.added = {
            name: session.column_for(ExistingColumn(storage))
            for name, storage in target.layout.items()
            if may_add and name not in there.columns
        }
        self.table = replace(there, columns={**there.columns, **self.added})
        self._refuse_what_cannot_load()
        self.links = {name: self._link(name, reference) for name, reference in self._references()}
        for name in self.links.keys() & self.added.keys():
            link = self.links[name]
            self.added[name] = session.column_for(ExistingColumn(link.parent.columns[link.id].limits.storage))
        self.table = replace(there, columns={**there.columns, **self.added})

    @property
    def existing(self) -> dict[str, ExistingColumn]:
        """What the written columns must fit. A reference must fit the column that it is looked up in."""
        limits = {name: self.table.columns[name].limits for name in self.target.columns}
        return limits | {
            name: replace(link.named_by.limits, required=limits[name].required) for name, link in self.links.items()
        }

    @property
    def deletes(self) -> bool:
        return self.target.deletes_matches or (self.target.mode in REMOVING_MODES and not self.target.mark)

    def value(self, value: ColumnValue, table: Table | None = None) -> str:
        column = (table or self.table).columns[value.column]
        return self.session.literal(value.values(1, self.target.now, column.limits), column)

    def owned(self, alias: str, table: Table | None = None, owner: Mapping[str, str] | None = None) -> str:
        """The condition that confines a statement to the customer's rows."""
        return all_of(self._owned(alias, table or self.table, self.target.owner if owner is None else owner))

    def owner_in(self, other: Table) -> dict[str, str]:
        """Its column for the customer: that of the same name, or else the only one that points where ours does."""

        def pointers(table: Table) -> dict[str, tuple[object, ...]]:
            return {k.columns[0]: (k.parent, *k.parent_columns) for k in table.foreign_keys if len(k.columns) == 1}

        ours, theirs, owner = pointers(self.table), pointers(other), {}
        for name, customer in self.target.owner.items():
            alike = [name] if name in other.columns else [each for each in theirs if theirs[each] == ours.get(name)]
            if len(alike) == 1:
                owner[alike[0]] = customer
        return owner

    def _owned(self, alias: str, table: Table, owner: Mapping[str, str]) -> Iterator[str]:
        for name, customer in owner.items():
            column, stored = table.columns[name], f"{alias}.{quote(name)}"
            literal = self.session.literal(customer_stamp(name, customer, column.limits), column)
            yield f"{stored} = {literal}"
            if column.folds:
                yield f"not {self.session.differs(stored, literal, column)}"

    def lacking_values(self) -> HeadraceError | None:
        """What keeps any row from being inserted."""
        if lacking := _lacking(self.table, self.target.columns):
            cause = f'The table "{self.table.name}" needs a value in {quoted(lacking, 50)}, and gets none.'
            fix = "Map a value to each, or give it a constant, the time or a uuid under columnValues."
            return HeadraceError("column_lacks_value", cause, fix)
        return None

    def _refuse_what_cannot_load(self) -> None:
        target, table = self.target, self.table
        if too_long := [name for name in self.added if len(name.encode()) > MAX_NAME_BYTES]:
            cause = f"A database would cut the column name {quoted(too_long)} to {MAX_NAME_BYTES} bytes."
            raise HeadraceError("name_too_long", cause, "Map it to a shorter name.")
        _require(table, target.columns, "Add it to the table, or change the mapping.")
        if target.mark:
            fix = 'A sync marks absent rows there. Add it, name another markColumn, or set absentRows to "delete".'
            _require(table, [target.mark.column], fix)
        self.session.refuse_unsafe(table)
        dependants = self.session.dependants(table) if self.deletes and self.found else []
        if dependants := [name for name in dependants if name != table.name or target.mode != "replace"]:
            raise HeadraceError(
                "replace_would_cascade",
                f'Deleting rows of "{table.name}" would also delete or change rows of {quoted(dependants)}.',
                "Use upsert, or a sync that marks, or take the ON DELETE action off the foreign key.",
            )

    def _references(self) -> Iterator[tuple[str, Reference]]:
        yield from self.target.references.items()
        # A foreign key to the table itself is filled in the same way, so that the order of the rows does not matter.
        for key in self.table.foreign_keys if self.target.keys else ():
            name, *others = key.columns
            is_free = name in self.target.columns and name not in (*self.target.references, *self.target.keys)
            is_own = key.parent == (self.table.schema, self.table.name)
            if is_free and is_own and not others and not self.table.columns[name].limits.required:
                yield name, Reference(column=key.parent_columns[0], id_column=key.parent_columns[0])

    def _link(self, name: str, reference: Reference) -> Link:
        target, fix = self.target, f'Correct the reference of the model\'s column "{name}".'
        is_own = reference.table in (None, target.table)
        owner = {} if reference.common else {reference.customer_column or k: v for k, v in target.owner.items()}
        spelling = [*_mentioned(reference), *owner]
        parent = self.table if is_own else self.session.describe(self.table.schema, reference.table or "", spelling)
        if not parent:
            raise HeadraceError("reference_unusable", f'The database has no table "{reference.table}".', fix)
        if is_own and (not target.keys or name in target.keys or reference.create):
            cause = f'"{name}" names rows of its own table. That needs upsert or sync by another key, and creates none.'
            raise HeadraceError("reference_unusable", cause, "Change the mode, the key or the reference.")
        _require(parent, _mentioned(reference), fix)
        _require(parent, owner, f'{fix} It takes a customerColumn, or "common" if all customers may name all its rows.')
        keys = [key for key in self.table.foreign_keys if list(key.columns) == [name] and key.parent[1] == parent.name]
        ids = [reference.id_column] if reference.id_column else keys[0].parent_columns if keys else parent.primary_key
        if len(ids := [id for id in ids if id not in owner]) != 1:
            raise HeadraceError("reference_unusable", f'"{parent.name}" has no single id. Name it in idColumn.', fix)
        _require(parent, ids, fix)
        filled = [*owner, reference.column, *(value.column for value in reference.column_values)]
        if reference.create:
            self.session.refuse_unsafe(parent)
            if lacking := _lacking(parent, filled):
                cause = f'A new row of "{parent.name}" needs a value in {quoted(lacking, 50)}.'
                raise HeadraceError("reference_unusable", cause, f"{fix} It takes columnValues.")
        is_given = ids[0] in (target.columns if is_own else filled) or parent.columns[ids[0]].default is None
        if (is_own or reference.create) and not is_given and not parent.rewrites_rows:
            raise HeadraceError("reference_unusable", f'Nothing gives a new row of "{parent.name}" its id.', fix)
        return Link(name, reference, parent, ids[0], owner, is_own)


def _mentioned(reference: Reference) -> list[str]:
    return [reference.column, *filter(None, [reference.id_column]), *(each.column for each in reference.column_values)]


def _lacking(table: Table, filled: Collection[str]) -> list[str]:
    needed = [name for name, column in table.columns.items() if column.limits.required and column.default == "null"]
    return [] if table.rewrites_rows else [name for name in needed if name not in filled]


def _require(table: Table, names: Iterable[str], fix: str) -> None:
    if missing := [name for name in names if name not in table.columns]:
        hint = unknown_name("column", missing[0], list(table.columns)).partition(". ")[2]
        cause = f'The table "{table.name}" has no column {quoted(missing, 50)}. {hint}'
        raise HeadraceError("destination_lacks_column", cause, fix)
