"""What a database tells of a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from config.core.tables import ExistingColumn

MADE_HERE = "Made by Headrace, which adds columns to it for as long as this comment stays."


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(quote, names))


def all_of(conditions: Iterable[str]) -> str:
    return "(" + (" and ".join(conditions) or "true") + ")"


def any_of(conditions: Iterable[str]) -> str:
    return "(" + (" or ".join(conditions) or "false") + ")"


@dataclass(frozen=True)
class Column:
    limits: ExistingColumn
    declared: str
    """A type in SQL that holds its values, and compares them as it does."""
    type: str = ""
    """The database's own short name for that."""
    default: str | None = "null"
    """What a new row holds unless it is given a value. None where that is not the same each time."""
    folds: bool = False
    """It takes some different texts for equal, such as those that differ in letter case."""


@dataclass(frozen=True)
class Constraint:
    name: str
    columns: Sequence[str]


@dataclass(frozen=True)
class Check(Constraint):
    condition: str


@dataclass(frozen=True)
class Unique(Constraint):
    parts: Sequence[str]
    """In SQL: columns or expressions."""
    condition: str = "true"
    is_deferrable: bool = False

    @property
    def is_plain(self) -> bool:
        return self.condition == "true" and list(self.parts) == [quote(name) for name in self.columns]


@dataclass(frozen=True)
class ForeignKey(Constraint):
    parent: tuple[str, str]
    parent_columns: Sequence[str]


@dataclass(frozen=True)
class Table:
    schema: str
    name: str
    columns: Mapping[str, Column]
    constraints: Sequence[Constraint] = ()
    indexes: Sequence[Sequence[str]] = ()
    is_made_here: bool = False
    rewrites_rows: bool = False
    """A trigger may fill or correct a row before the constraints see it."""
    is_readable: bool = True
    """The connector's user sees all its rows."""
    is_plain: bool = True
    """Nothing, such as a trigger or a partition, stands between a written row and the table."""
    bytes: int = 0

    @property
    def sql(self) -> str:
        return f"{quote(self.schema)}.{quote(self.name)}"

    @property
    def primary_key(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.limits.in_primary_key]

    @property
    def foreign_keys(self) -> list[ForeignKey]:
        return [each for each in self.constraints if isinstance(each, ForeignKey)]

    def spelt_as(self, names: Iterable[str]) -> "Table":
        """For a database that ignores the letter case of columns."""
        wanted = {name.lower(): name for name in names}

        def respelt(columns: Iterable[str]) -> list[str]:
            return [wanted.get(name.lower(), name) for name in columns]

        return replace(
            self,
            columns=dict(zip(respelt(self.columns), self.columns.values(), strict=True)),
            constraints=[replace(each, columns=respelt(each.columns)) for each in self.constraints],
            indexes=[respelt(index) for index in self.indexes],
        )
