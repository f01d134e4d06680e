from typing import Literal

import polars as pl
from pydantic import Field

from pipelines.engine.steps.base import ColumnOptions, TextStep, steps


class LetterCaseOptions(ColumnOptions):
    case: Literal["upper", "lower"] = Field(title="Letter case")


@steps.register("letter_case")
class LetterCase(TextStep[LetterCaseOptions]):
    label = "Change letter case"
    options_model = LetterCaseOptions

    def rewrite(self, text: pl.Series) -> pl.Series:
        return text.str.to_uppercase() if self.options.case == "upper" else text.str.to_lowercase()
