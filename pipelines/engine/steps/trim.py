import polars as pl

from pipelines.engine.steps.base import steps
from pipelines.engine.steps.transformation import ColumnOptions, Rewritten, Transformation
from tdm.types.reading import stripped


@steps.register("trim")
class Trim(Transformation[ColumnOptions]):
    label = "Trim spaces"
    options_model = ColumnOptions

    def rewrite(self, text: pl.Series, batch: pl.DataFrame) -> Rewritten:
        return Rewritten(stripped(text))
