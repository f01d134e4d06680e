import polars as pl

from pipelines.engine.steps.base import ColumnOptions, TextStep, empty_as_null, steps


@steps.register("trim")
class Trim(TextStep[ColumnOptions]):
    label = "Trim spaces"
    options_model = ColumnOptions

    def rewrite(self, text: pl.Series) -> pl.Series:
        return empty_as_null(text.str.strip_chars())
