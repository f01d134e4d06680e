from typing import Literal

import polars as pl
import pyarrow.compute as pc
from pydantic import Field

from pipelines.engine.steps.base import steps
from pipelines.engine.steps.transformation import ColumnOptions, Rewritten, Settings, Transformation
from tdm.types.reading import is_ascii

_FOR_ASCII = {"upper": pc.ascii_upper, "lower": pc.ascii_lower}  # Three times as fast.


class Casing(Settings):
    case: Literal["upper", "lower", "title"] = Field(title="Letter case")


class LetterCaseOptions(Casing, ColumnOptions):
    pass


@steps.register("letter_case")
class LetterCase(Transformation[LetterCaseOptions]):
    label = "Change letter case"
    settings_model, options_model = Casing, LetterCaseOptions

    def rewrite(self, text: pl.Series, batch: pl.DataFrame) -> Rewritten:
        if self.options.case in _FOR_ASCII and is_ascii(cells := text.to_arrow()):
            return Rewritten(pl.Series(_FOR_ASCII[self.options.case](cells)))
        changes = {"upper": text.str.to_uppercase, "lower": text.str.to_lowercase, "title": text.str.to_titlecase}
        return Rewritten(changes[self.options.case]())
