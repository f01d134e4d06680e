from collections.abc import Iterator
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from config.core.errors import HeadraceError
from config.core.options import Options
from config.core.storage_types import Storage
from pipelines.engine.schema import BOOKKEEPING, REJECTED, Schema, cells_of, edited_of
from pipelines.engine.spool import Spool
from pipelines.engine.steps.base import Step, steps
from tdm.checks import NUMBERS
from tdm.types.base import Problem, column_types

_NUMBER = "\x1fnumber"
_USUAL_THRESHOLDS = {"iqr": 1.5, "zscore": 3.0}


class OutlierOptions(Options):
    column: str
    method: Literal["iqr", "zscore"] = "iqr"
    threshold: float | None = Field(None, gt=0)
    """Interquartile ranges beyond a quartile, or standard deviations from the mean."""
    level: Literal["warning", "error"] = "warning"


@steps.register("outliers")
class Outliers(Step[OutlierOptions]):
    """The usual range comes from the good rows of the whole delivery."""

    label = "Find outliers"
    options_model = OutlierOptions

    def plan(self, schema: Schema) -> Schema:
        column = self.options.column
        self.require(schema, [column])
        if (storage := schema[column].storage) not in (*NUMBERS, Storage.TEXT):
            cause = f'Outliers are found among numbers, and "{column}" is a {storage} column.'
            raise HeadraceError("unusable_check", cause, f'Correct the step "{self.name}".')
        options = column_types["float"].options_model()
        self._converter = self.attempt.spellings.converter(self.name, column, "float", options)
        self._held, self._good = Spool(self.attempt.environment.folder), list[pl.Series]()
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame | None:
        column, rejects = self.options.column, self.options.level == "error"
        numbers = batch[column]
        if numbers.dtype == pl.String:
            read = self._converter.convert(cells_of(batch, column), edited_of(batch, column))
            batch, numbers = self._flag(batch, read.problems), read.values
        numbers = numbers.cast(pl.Float64)
        self._good.append(numbers.filter(~batch[REJECTED] & numbers.is_finite()))
        # A warning holds no row back.
        self._held.add((batch if rejects else batch.select(BOOKKEEPING)).with_columns(numbers.alias(_NUMBER)))
        return None if rejects else batch

    def finish(self) -> Iterator[pl.DataFrame]:
        low, high = self._usual_range()
        message = f"This is an outlier: the usual values of this delivery run from {low:,.10g} to {high:,.10g}."
        for batch in self._held:
            flagged = self._flag(batch, [Problem((batch[_NUMBER] < low) | (batch[_NUMBER] > high), message)])
            if self.options.level == "error":
                yield flagged.drop(_NUMBER)

    def _flag(self, batch: pl.DataFrame, problems: list[Problem]) -> pl.DataFrame:
        column = self.options.column
        return self.attempt.flag(batch, column, self.schema[column], problems, self.options.level)

    def _usual_range(self) -> tuple[float, float]:
        numbers = pl.concat(self._good).to_numpy() if self._good else np.empty(0)
        if len(numbers) < 2 or numbers.min() == numbers.max():
            return -np.inf, np.inf
        threshold = self.options.threshold or _USUAL_THRESHOLDS[self.options.method]
        if self.options.method == "iqr":
            low, high = np.quantile(numbers, [0.25, 0.75])
            reach = threshold * (high - low)
        else:
            low = high = numbers.mean()
            reach = threshold * numbers.std()
        return float(low - reach), float(high + reach)
