import polars as pl
from pydantic import Field

from pipelines.engine.schema import SourceName, as_arrived
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.transformation import ColumnOptions, Rewritten, Settings, ShortText, Transformation
from pipelines.engine.texts import joined
from tdm.types.reading import stripped


class Joining(Settings):
    columns: list[SourceName] = Field(
        min_length=1, max_length=50, title="Add these columns", description="Empty cells are skipped."
    )
    separator: ShortText = Field(" ", title="Between them", description="A space by default.")

    @property
    def file_columns(self) -> list[str]:
        return self.columns


class JoinOptions(Joining, ColumnOptions):
    pass


@steps.register("join")
class Join(Transformation[JoinOptions]):
    label = "Join columns"
    settings_model, options_model = Joining, JoinOptions

    def rewrite(self, text: pl.Series, batch: pl.DataFrame) -> Rewritten:
        parts = [text, *(batch[as_arrived(name)] for name in self.options.columns)]
        return Rewritten(joined([stripped(part) for part in parts], self.options.separator))
