import polars as pl
from pydantic import Field

from config.core.frames import constant
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.transformation import ColumnOptions, Rewritten, Settings, ShortText, Transformation


class ConstantValue(Settings):
    value: ShortText = Field(min_length=1, title="Value", description="Goes into every row.")


class ConstantOptions(ConstantValue, ColumnOptions):
    pass


@steps.register("constant")
class Constant(Transformation[ConstantOptions]):
    label = "Constant"
    settings_model, options_model = ConstantValue, ConstantOptions
    needs_source = False

    def rewrite(self, text: pl.Series, batch: pl.DataFrame) -> Rewritten:
        return Rewritten(constant(self.options.value, len(text)))
