from typing import Literal

import polars as pl
from pydantic import Field

from config.core.words import counted
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.transformation import ColumnOptions, Rewritten, Settings, Transformation
from tdm.types.base import Problem
from tdm.types.reading import trimmed


class Padding(Settings):
    length: int = Field(ge=1, le=1000, title="Length")
    pad_char: str = Field(" ", min_length=1, max_length=1, title="Fill with")
    side: Literal["left", "right"] = Field("left", title="Fill on the")
    truncate: bool = Field(False, title="Cut longer values", description="Otherwise they are bad cells.")


class PadOptions(Padding, ColumnOptions):
    pass


@steps.register("pad")
class Pad(Transformation[PadOptions]):
    label = "Pad to a length"
    settings_model, options_model = Padding, PadOptions

    def rewrite(self, text: pl.Series, batch: pl.DataFrame) -> Rewritten:
        length, bare = self.options.length, trimmed(text)
        padded = (bare.str.pad_start if self.options.side == "left" else bare.str.pad_end)(
            length, self.options.pad_char
        )
        if self.options.truncate:
            return Rewritten(padded.str.head(length))
        message = f"This is too long: the most is {counted(length, 'character')}."
        return Rewritten(padded, [Problem(padded.str.len_chars() > length, message)])
