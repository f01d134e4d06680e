from typing import Literal, Self

import polars as pl
from pydantic import Field as Option
from pydantic import model_validator

from config.core.options import Options
from pipelines.engine.fates import Fate
from pipelines.engine.formulas.formula import Formula, file_columns_in, verified
from pipelines.engine.formulas.syntax import columns_in, parse
from pipelines.engine.formulas.values import Truth
from pipelines.engine.schema import REJECTED, Field, Schema, SourceName, cells_of
from pipelines.engine.steps.base import Step, steps
from pipelines.engine.steps.map import find_columns
from pipelines.engine.steps.transformation import ShortText
from pipelines.engine.texts import folded
from tdm.types.base import Problem

Operator = Literal["equals", "not_equals", "contains", "not_contains", "is_empty", "is_not_empty", "formula"]


class RowFilter(Options):
    column: SourceName | None = Option(None, title="Column", description="A column of the file.")
    operator: Operator = Option(title="Keep rows where it")
    value: ShortText | None = Option(
        None, title="Value", description="Letter case and outer spaces make no difference. Or the formula."
    )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.operator not in ("is_empty", "is_not_empty") and not (self.value or "").strip():
            raise ValueError("Give the formula." if self.operator == "formula" else "Give the value to compare with.")
        if self.formula:
            verified(self.formula, is_condition=True)
        if not self.column and (not self.formula or None in columns_in(parse(self.formula))):
            raise ValueError("Choose the column that the filter looks at.")
        return self

    @property
    def formula(self) -> str | None:
        return self.value if self.operator == "formula" else None

    @property
    def file_columns(self) -> list[str]:
        return [*filter(None, [self.column]), *(file_columns_in(self.formula) if self.formula else ())]


class FilterOptions(Options):
    filters: list[RowFilter]


@steps.register("filter")
class Filter(Step[FilterOptions]):
    """Keeps the rows that meet every filter. A row that cannot be judged is rejected, never left out."""

    label = "Filter rows"
    options_model = FilterOptions

    def plan(self, schema: Schema) -> Schema:
        filters = self.options.filters
        self._found = find_columns([name for rule in filters for name in rule.file_columns], schema)
        self._formulas = [
            (rule, Formula(rule.formula, self.attempt.spellings, f"{self.name} {place}", rule.column or ""))
            for place, rule in enumerate(filters)
            if rule.formula
        ]
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        for rule in self.options.filters:
            if not rule.formula:
                batch = batch.filter(self._keeping(batch, _meets(batch, self._found[rule.column or ""], rule)))
        failures: list[tuple[str | None, Problem]] = []
        for rule, formula in self._formulas:
            names = {name: self._found[name or rule.column or ""] for name in formula.columns}
            result, failed = formula.evaluate(Truth, batch, names)
            wanted = result.values.fill_null(False)
            for failure in failed:
                wanted |= failure.problem.rows
                failures.append((names[failure.columns[0]] if failure.columns else None, failure.problem))
            kept = self._keeping(batch, wanted)
            batch = batch.filter(kept)
            failures = [(column, Problem(problem.rows.filter(kept), problem.message)) for column, problem in failures]
        for column, problem in failures:
            reworded = Problem(problem.rows, f"The row filter cannot judge this row. {problem.message}")
            batch = self.attempt.flag(batch, column, self.schema[column] if column else Field(), [reworded])
        return batch

    def _keeping(self, batch: pl.DataFrame, wanted: pl.Series) -> pl.Series:
        # The cells of a malformed row may stand in the wrong columns.
        kept = wanted | batch[REJECTED]
        self.attempt.fates.drop(batch.filter(~kept), Fate.FILTERED, self.name)
        return kept


def _meets(batch: pl.DataFrame, column: str, rule: RowFilter) -> pl.Series:
    text = folded(cells_of(batch, column).text).fill_null("")
    wanted = "" if rule.operator.endswith("empty") else folded(pl.Series([rule.value])).item()
    found = text.str.contains(wanted, literal=True) if rule.operator.endswith("contains") else text == wanted
    return ~found if "not_" in rule.operator else found
