from typing import Literal

import polars as pl
from pydantic import Field

from config.core.options import Options
from config.core.words import counted
from pipelines.engine.steps.base import ColumnOptions, TextStep, empty_as_null, steps
from tdm.types.base import Problem


class Padding(Options):
    length: int = Field(ge=1, le=1000, title="Length")
    pad_char: str = Field(" ", min_length=1, max_length=1, title="Fill with")
    side: Literal["left", "right"] = Field("left", title="Fill on the")
    truncate: bool = Field(False, title="Cut longer values", description="Otherwise they are bad cells.")


class PadOptions(Padding, ColumnOptions):
    pass


@steps.register("pad")
class Pad(TextStep[PadOptions]):
    label = "Pad to a length"
    options_model = PadOptions

    def rewrite(self, text: pl.Series) -> pl.Series:
        text = empty_as_null(text.str.strip_chars())
        pad = text.str.pad_start if self.options.side == "left" else text.str.pad_end
        padded = pad(self.options.length, self.options.pad_char)
        return padded.str.head(self.options.length) if self.options.truncate else padded

    def problems(self, text: pl.Series) -> list[Problem]:
        limit = counted(self.options.length, "character")
        return [Problem(text.str.len_chars() > self.options.length, f"This is too long: the most is {limit}.")]
