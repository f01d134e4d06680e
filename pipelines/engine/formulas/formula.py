"""One SQL expression over a row's own cells."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any

import polars as pl
from pydantic import AfterValidator, Field
from sqlglot import exp

from config.core.frames import constant, nulls, only
from config.core.sources import HIDDEN
from pipelines.engine.formulas import functions  # noqa: F401  It registers them, and the operators.
from pipelines.engine.formulas.scope import Failure, Scope
from pipelines.engine.formulas.syntax import columns_in, parse
from pipelines.engine.formulas.values import Text, Truth, Value
from pipelines.engine.schema import any_of, cells_of, edited_of
from pipelines.engine.spellings import Converter, Spellings
from tdm.types.base import Cells, Converted, column_types

MOST_CHARACTERS = 2000


class Formula:
    """Serves one pass over a delivery, because text that it takes for numbers or dates is settled over all rows."""

    def __init__(self, expression: str, spellings: Spellings, step: str = "", own_name: str = "value") -> None:
        self._tree, self._spellings, self._step, self._own_name = parse(expression), spellings, step, own_name
        self.columns = columns_in(self._tree)
        """None stands for `value`."""
        self._converters: dict[tuple[str, str, str | None], Converter] = {}

    def evaluate(
        self, kind: type[Value], batch: pl.DataFrame, names: Mapping[str | None, str]
    ) -> tuple[Any, list[Failure]]:
        """`names` says where each of its columns is in the batch. The result is empty in the rows that fail."""

        def read(node: exp.Expr, column_type: str, format: str | None, text: Cells) -> Converted:
            masks = [edited_of(batch, names[name]) for name in columns_in(node)]
            return self._converter(node, column_type, format).convert(text, any_of(masks))

        cells = {name: cells_of(batch, column) for name, column in names.items()}
        scope = Scope(cells, read, constant(True, batch.height))
        result = scope.as_kind(kind, scope.evaluate(self._tree), self._tree)
        if (failed := any_of(failure.problem.rows for failure in scope.failures)) is not None:
            result = type(result)(only(~failed, result[0]), *result[1:])
        return result, scope.failures

    def _converter(self, node: exp.Expr, column_type: str, format: str | None) -> Converter:
        # The name under which a person is asked about this text's spelling, and under which that is pinned.
        name = node.name if isinstance(node, exp.Column) else node.sql()
        if None in columns_in(node):
            name = self._own_name if isinstance(node, exp.Column) else f"{name} of {self._own_name}"
        key = (f"{name} (in a formula)", column_type, format)
        if key not in self._converters:
            options = column_types[column_type].options_model()
            self._converters[key] = self._spellings.converter(
                f"{self._step} as {column_type}", key[0], column_type, options, format
            )
        return self._converters[key]


def file_columns_in(expression: str) -> list[str]:
    return [name for name in columns_in(parse(expression)) if name is not None]


@lru_cache(maxsize=1000)
def verified(expression: str, *, is_condition: bool = False) -> str:
    """Raise ValueError unless it can be evaluated, which a trial on one empty row shows."""
    if len(expression) > MOST_CHARACTERS:
        raise ValueError(f"A formula can have at most {MOST_CHARACTERS:,} characters.")
    if "\0" in expression or HIDDEN in expression:
        raise ValueError("The formula holds a control character.")
    formula = Formula(expression, Spellings({}, {}))
    if "" in formula.columns:
        raise ValueError("Double quotes are for the name of a column. Write empty text in single quotes: ''.")
    row, names = nulls(pl.String).to_frame("empty"), dict.fromkeys(formula.columns, "empty")
    for failure in formula.evaluate(Truth if is_condition else Text, row, names)[1]:
        if not failure.columns:
            raise ValueError(f"A part of the formula fails in every row. {failure.problem.message}")
    return expression


Expression = Annotated[str, Field(min_length=1), AfterValidator(lambda expression: verified(expression))]
