import polars as pl
from pydantic import Field, field_validator

from pipelines.engine import texts
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.transformation import ColumnOptions, Rewritten, Settings, ShortText, Transformation
from tdm.types.reading import stripped


class Splitting(Settings):
    separator: ShortText = Field(" ", min_length=1, title="Split at", description="A space by default.")
    part: int = Field(1, ge=-1000, le=1000, title="Keep part", description="1 is the first, and -1 the last.")
    rest: bool = Field(False, title="And the rest", description="Also keep all that follows that part.")

    @field_validator("part")
    @classmethod
    def _counts_from_one(cls, part: int) -> int:
        if not part:
            raise ValueError("The first part is 1, and the last is -1.")
        return part


class SplitOptions(Splitting, ColumnOptions):
    pass


@steps.register("split")
class Split(Transformation[SplitOptions]):
    label = "Split and keep a part"
    settings_model, options_model = Splitting, SplitOptions

    def rewrite(self, text: pl.Series, batch: pl.DataFrame) -> Rewritten:
        options = self.options
        if options.separator == " ":
            text = stripped(text).str.replace_all(r"\s+", " ")
        return Rewritten(stripped(texts.part(text, options.separator, options.part, with_rest=options.rest)))
