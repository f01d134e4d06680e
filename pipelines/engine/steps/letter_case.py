from typing import Literal

import polars as pl
from pydantic import Field

from pipelines.engine.steps.base import steps
from pipelines.engine.steps.transformation import ColumnOptions, Rewritten, Settings, Transformation


class Casing(Settings):
    case: Literal["upper", "lower", "title"] = Field(title="Letter case")


class LetterCaseOptions(Casing, ColumnOptions):
    pass


@steps.register("letter_case")
class LetterCase(Transformation[LetterCaseOptions]):
    label = "Change letter case"
    settings_model, options_model = Casing, LetterCaseOptions

    def rewrite(self, text: pl.Series, batch: pl.DataFrame) -> Rewritten:
        changes = {"upper": text.str.to_uppercase, "lower": text.str.to_lowercase, "title": text.str.to_titlecase}
        return Rewritten(changes[self.options.case]())
