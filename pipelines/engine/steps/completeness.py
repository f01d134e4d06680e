from fractions import Fraction
from typing import Literal

import polars as pl
from pydantic import Field

from config.core.errors import ReviewNeeded
from config.core.options import Options
from pipelines.engine.schema import REJECTED, Schema
from pipelines.engine.steps.base import Step, steps
from tdm.checks import is_blank


class CompletenessOptions(Options):
    column: str
    least_percent: float = Field(100, ge=0, le=100)
    level: Literal["error", "warning"] = "error"


@steps.register("completeness")
class Completeness(Step[CompletenessOptions]):
    """Judges the delivery and no single row, so rows that are fixed later pass."""

    label = "Check completeness"
    options_model = CompletenessOptions

    def plan(self, schema: Schema) -> Schema:
        self.require(schema, [self.options.column])
        self._rows = self._filled = 0
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        blank = is_blank(batch[self.options.column].filter(~batch[REJECTED]))
        self._rows += len(blank)
        self._filled += len(blank) - int(blank.sum())
        return batch

    def finish(self) -> tuple[()]:
        options, environment = self.options, self.attempt.environment
        self._shortfall = None
        if 100 * self._filled < Fraction(str(options.least_percent)) * self._rows and environment.only_rows is None:
            self._shortfall = (
                f'"{options.column}" is filled in {self._filled:,} of {self._rows:,} good rows, '
                f"and at least {options.least_percent:g}% must be."
            )
        return ()

    def publish(self) -> None:
        if self._shortfall and self.options.level == "error" and not self.attempt.environment.good_rows_only:
            fix = "Have the delivery sent again, or load it as it is."
            raise ReviewNeeded("incomplete", f"Nothing was loaded: {self._shortfall}", fix)
        if self._shortfall:
            self.attempt.warnings.append(self._shortfall)
