"""One expression over a step's columns."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated

import polars as pl
from pydantic import AfterValidator, Field
from sqlglot import exp

from config.core.errors import HeadraceError
from config.core.frames import nulls, only
from config.core.storage_types import Storage, storage_of
from pipelines.engine import schema as schemas
from pipelines.engine.schema import Schema, missing_columns, no_rows
from pipelines.engine.sql import comparing, digests, moments, strings, types  # noqa: F401  They register functions.
from pipelines.engine.sql.arithmetic import number_literal
from pipelines.engine.sql.json_keys import may_hold_json
from pipelines.engine.sql.scope import OPERATORS, Scope, computed
from pipelines.engine.sql.sides import by_alias
from pipelines.engine.sql.syntax import function_name, parse, written
from pipelines.engine.steps.map import find_column
from tdm.types.base import Problem

OPERATORS.update(
    {
        exp.Column: lambda scope, node: scope.column(node),
        exp.Literal: lambda scope, node: pl.Series([node.name]) if node.is_string else number_literal(node.name),
        exp.RawString: lambda scope, node: pl.Series([node.name]),
        exp.Null: lambda scope, node: pl.Series([None]),
        exp.Boolean: lambda scope, node: pl.Series([node.this]),
        exp.Paren: lambda scope, node: scope.evaluate(node.this),
        exp.Anonymous: lambda scope, node: scope.call(node.name.lower(), *node.expressions),
    }
)

Failure = tuple[str | None, Problem]
"""With the column whose cell is to blame."""


def resolved(parts: list[str], schema: Schema) -> tuple[str, list[str]] | None:
    """A column, and the path within its JSON. After a join, `left.` and `right.` tell namesakes apart."""
    for length in range(len(parts), 0, -1):
        if name := find_column(".".join(parts[:length]), schema):
            return name, parts[length:]
    aliases = by_alias(schema)
    place = resolved(parts, dict.fromkeys(aliases, schemas.Field())) if aliases else None
    return (aliases[place[0]], place[1]) if place else None


class Expression:
    def __init__(self, text: str, schema: Schema, step: str, now: datetime, wanted: Storage | None = None) -> None:
        self._tree, self._step, self._wanted = parse(text), step, wanted
        self._now = pl.Series([now])
        self._places: dict[exp.Expr, tuple[str, list[str]]] = {}
        for column in self._tree.find_all(exp.Column, bfs=False):
            parts = [part.name for part in column.parts]
            if not (place := resolved(parts, schema)):
                raise missing_columns([".".join(parts)], list(schema), f'The step "{step}" needs it.')
            self._places[column] = place
        nested = {name for name, field in schema.items() if may_hold_json(field)}
        self._json_columns = {column for column, (name, _) in self._places.items() if name in nested}
        self.columns = list(dict.fromkeys(name for name, _ in self._places.values()))
        self.bare_column = self.columns[0] if self._places.get(self._tree, ("", ["a part"]))[1] == [] else None
        """Where the expression is no more than a column's name."""
        storage = storage_of(self.evaluate(no_rows(schema))[0].dtype)
        if isinstance(self._tree, exp.Cast):
            storage = types.storage_for(self._tree.to)
        elif function_name(self._tree) == "split":
            storage = Storage.JSON
        origins = schema[self.columns[0]] if self.columns else schemas.Field()
        self.field = origins if self.bare_column else origins.holding(storage)

    def equated_columns(self) -> list[tuple[str, str]]:
        """The pairs of columns that must be equal for it to be true."""
        parts = self._tree.unnest().flatten() if isinstance(self._tree.unnest(), exp.And) else [self._tree.unnest()]
        sides = [
            [self._places.get(side) for side in (part.left, part.right)] for part in parts if isinstance(part, exp.EQ)
        ]
        return [(one[0], other[0]) for one, other in sides if one and other and not one[1] and not other[1]]

    def evaluate(self, batch: pl.DataFrame) -> tuple[pl.Series, list[Failure]]:
        """The result is null in the rows that fail."""

        def read(column: exp.Column) -> pl.Series:
            name, path = self._places[column]
            within = "$" + "".join(f"['{part}']" for part in path)
            return computed(strings.json_field, batch[name].cast(pl.String), within) if path else batch[name]

        try:
            values, found = _evaluated(
                self._tree, Scope(batch.height, read, self._now, self._json_columns), self._wanted
            )
        except ValueError as error:
            raise HeadraceError("bad_expression", f'In the step "{self._step}": {error}') from None
        blamed = ((self._places.get(node.find(exp.Column, bfs=False) or node), problem) for problem, node in found)
        return values, [(place[0] if place else None, problem) for place, problem in blamed]


def _evaluated(
    tree: exp.Expr, scope: Scope, wanted: Storage | None
) -> tuple[pl.Series, list[tuple[Problem, exp.Expr]]]:
    try:
        values = scope.evaluate(tree)
        values = scope.whole(scope.read(tree, wanted or storage_of(values.dtype), values))
    except pl.exceptions.PolarsError:
        # Its own words may quote a cell.
        raise ValueError(f"{written(tree)[:60]} cannot be worked out. Check its types and its ranges.") from None
    for problem, _ in scope.failures:
        values = only(~problem.rows, values)
    if values.dtype.is_float():  # DISTINCT would take -0.0 for another number than 0.0.
        values = values.zip_with(values != 0, values.abs())
    return values, scope.failures


@lru_cache(maxsize=1000)
def verified(text: str) -> str:
    """Raise ValueError unless it can be evaluated, which a trial on one empty row shows."""
    tree = parse(text)
    if tree.find(exp.Query, exp.Window, exp.Table):
        raise ValueError("An expression sees only its own row. For more, use TRANSFORM_SQL.")
    _evaluated(tree, Scope(1, lambda column: nulls(pl.String), pl.Series([datetime.now(UTC)]), ()), None)
    return text


Sql = Annotated[str, Field(min_length=1), AfterValidator(lambda text: verified(text))]
