import polars as pl
from pydantic import Field

from pipelines.engine.steps.base import steps
from pipelines.engine.steps.transformation import ColumnOptions, Rewritten, Settings, Transformation
from tdm.checks import Pattern, count_groups, for_polars, is_blank
from tdm.types.base import Problem


class Extraction(Settings):
    pattern: Pattern = Field(
        title="Regular expression",
        description=r"Keeps its first group, or else the whole match: #(\d+) takes 42 from Order #42.",
    )


class ExtractOptions(Extraction, ColumnOptions):
    pass


@steps.register("extract")
class Extract(Transformation[ExtractOptions]):
    label = "Extract with a pattern"
    settings_model, options_model = Extraction, ExtractOptions

    def rewrite(self, text: pl.Series, batch: pl.DataFrame) -> Rewritten:
        pattern = self.options.pattern
        found = text.str.extract(for_polars(pattern), min(1, count_groups(pattern)))
        missed = (found.fill_null("") == "") & ~is_blank(text)
        return Rewritten(found, [Problem(missed, f"The pattern {pattern} finds nothing in this.")])
