import polars as pl
from pydantic import Field

from pipelines.engine.steps.base import steps
from pipelines.engine.steps.transformation import ColumnOptions, Rewritten, Settings, ShortText, Transformation
from tdm.checks import is_blank


class DefaultValue(Settings):
    value: ShortText = Field(min_length=1, title="Value", description="Goes into every empty cell.")


class DefaultOptions(DefaultValue, ColumnOptions):
    pass


@steps.register("default")
class Default(Transformation[DefaultOptions]):
    label = "Fill empty cells"
    settings_model, options_model = DefaultValue, DefaultOptions

    def rewrite(self, text: pl.Series, batch: pl.DataFrame) -> Rewritten:
        blank = is_blank(text)
        return Rewritten(pl.Series([self.options.value]).zip_with(blank, text), edited=blank)
