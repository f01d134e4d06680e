import re
import unicodedata
from functools import cached_property
from typing import Annotated, Self

import polars as pl
from pydantic import Field, StringConstraints, model_validator

from config.core.frames import only
from config.core.options import Options
from tdm.types.base import column_types
from tdm.types.reading import BadCell, ReadByValue

_LISTED_OPTIONS = 10

Filled = Annotated[str, StringConstraints(pattern=r"\S")]


class CategoryOptions(Options):
    options: list[Filled] = Field(min_length=1, title="Options", description="The values that this column may hold.")
    value_mappings: dict[Filled, str] = Field(
        default_factory=dict,
        title="Value mappings",
        description='Other words for an option, such as "Tech" for "Technology".',
    )

    @model_validator(mode="after")
    def _map_onto_options(self) -> Self:
        for word, option in self.value_mappings.items():
            if option not in self.options:
                raise ValueError(f'"{word}" is mapped to "{option}", which is not one of the options.')
            if word in self.options and word != option:
                raise ValueError(f'"{word}" is an option itself, so it cannot be mapped to another.')
        return self


@column_types.register("category")
class Category(ReadByValue[CategoryOptions]):
    label = "One of a list"
    options_model = CategoryOptions

    def first_try(self, text: pl.Series) -> pl.Series:
        return only(text.cast(self._exact_options, strict=False).is_not_null(), text)

    def read(self, text: str) -> str:
        if exact := self._by_word.get(text):
            return exact
        matches = self._by_loose_word.get(_loose(text), set())
        if len(matches) > 1:
            raise BadCell(f"This could be {' or '.join(sorted(matches))}. Write it exactly as the option is written.")
        if not matches:
            raise BadCell(self._not_an_option)
        return next(iter(matches))

    @cached_property
    def _exact_options(self) -> pl.Enum:
        return pl.Enum(list(dict.fromkeys(self.options.options)))

    @cached_property
    def _by_word(self) -> dict[str, str]:
        return self.options.value_mappings | {option: option for option in self.options.options}

    @cached_property
    def _by_loose_word(self) -> dict[str, set[str]]:
        options: dict[str, set[str]] = {}
        for word, option in self._by_word.items():
            options.setdefault(_loose(word), set()).add(option)
        return options

    @cached_property
    def _not_an_option(self) -> str:
        listed, more = self.options.options[:_LISTED_OPTIONS], len(self.options.options) - _LISTED_OPTIONS
        return f"This is not one of the options: {', '.join(listed)}{f' and {more} more' if more > 0 else ''}."


def _loose(word: str) -> str:
    words = unicodedata.normalize("NFC", word).casefold().split()
    # A space between digits has meaning: "1 1/2" is not "11/2".
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))
