import re
from typing import Self

import polars as pl
from pydantic import Field, model_validator

from pipelines.engine.steps.base import steps
from pipelines.engine.steps.transformation import ColumnOptions, Rewritten, Settings, ShortText, Transformation
from pipelines.engine.texts import replaced
from tdm.checks import count_groups, for_polars, usable_pattern

_REFERENCE = re.compile(r"\$([0-9])|\$")


class Replacing(Settings):
    find: ShortText = Field(min_length=1, title="Find")
    replace_with: ShortText = Field("", title="Replace with", description="Leave it empty to remove what is found.")
    ignore_case: bool = Field(False, title="Ignore letter case")
    regex: bool = Field(False, title="Find is a regular expression", description="$1 then stands for its first group.")

    @model_validator(mode="after")
    def _groups_exist(self) -> Self:
        if self.regex:
            groups = count_groups(usable_pattern(self.find))
            if missing := [number for number in _REFERENCE.findall(self.replace_with) if int(number or 0) > groups]:
                raise ValueError(f"The regular expression has no group {missing[0]}. Brackets make a group.")
        return self


class ReplaceOptions(Replacing, ColumnOptions):
    pass


@steps.register("replace")
class Replace(Transformation[ReplaceOptions]):
    label = "Find and replace"
    settings_model, options_model = Replacing, ReplaceOptions

    def rewrite(self, text: pl.Series, batch: pl.DataFrame) -> Rewritten:
        options = self.options
        if options.regex:
            # Polars would take "$1st" for a group of that name, and put nothing in its place.
            old = for_polars(options.find)
            new = _REFERENCE.sub(lambda found: f"${{{found[1]}}}" if found[1] else "$$", options.replace_with)
        else:
            old, new = pl.escape_regex(options.find), options.replace_with.replace("$", "$$")
        # The flags also keep Polars from taking a simple pattern, and with it the replacement, literally.
        return Rewritten(replaced(text, f"(?{'i' if options.ignore_case else 'u'}){old}", new, literal=False))
