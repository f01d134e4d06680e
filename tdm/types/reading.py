"""What the types share to stay fast: a cheap first try, a forgiving second one, and no value read twice."""

import unicodedata
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import polars as pl

from config.core.storage_types import Storage
from tdm.types.base import Cells, ColumnType, Converted, OptionsT, Problem

# White space, and the invisible marks that come along when a value is pasted from a web page.
BLANKS = (
    " \t\n\r\v\f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
    + "".join(map(chr, range(0x2000, 0x2010)))
    + "\u202a\u202c\u202d\u2060\ufeff"
)
REMEMBERED_VALUES = 100_000

TEXT = pl.col("text")
PROBLEM = pl.col("problem")


def is_ascii(text: pl.Series) -> bool:
    return text.str.len_bytes().sum() == text.str.len_chars().sum()


def trimmed(text: pl.Series) -> pl.Series:
    """Without surrounding blanks, and null where nothing is left."""
    bare = text.str.strip_chars(None if is_ascii(text) else BLANKS)  # The default is several times as fast.
    return only(bare != "", bare)


def unaccented(text: str) -> str:
    """For comparing names: lower case, without accents."""
    letters = unicodedata.normalize("NFKD", text.casefold().replace("ı", "i"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def nulls(dtype: pl.DataType | type[pl.DataType], count: int = 1) -> pl.Series:
    return pl.Series([None], dtype=dtype).new_from_index(0, count)  # Far quicker than Series.clear.


def only(keep: pl.Series, values: pl.Series) -> pl.Series:
    """`values`, null where `keep` is not true."""
    if keep.sum() == len(values):
        return values
    return values.zip_with(keep, nulls(values.dtype))


def first_problem(*rules: tuple[pl.Expr, str | pl.Expr]) -> pl.Expr:
    """The message of the first rule whose condition holds, else null."""
    messages = (pl.when(broken).then(pl.lit(text) if isinstance(text, str) else text) for broken, text in rules)
    return pl.coalesce(messages).alias("problem")


def converted(values: pl.Series, messages: pl.Series) -> Converted:
    """From values and, beside them, the message of each bad cell."""
    if messages.null_count() == len(messages):
        return Converted(values)
    good = messages.is_null()
    problems = [Problem(messages == message, message) for message in sorted(messages.filter(~good).unique())]
    return Converted(only(good, values), problems)


def leftovers(values: pl.Series, text: pl.Series) -> pl.Series:
    """The positions of the filled cells that a first try left without a value."""
    if values.null_count() == text.null_count():
        return pl.Series(dtype=pl.UInt32)
    return (values.is_null() & text.is_not_null()).arg_true()


def patched(values: pl.Series, positions: pl.Series, patch: Converted) -> Converted:
    """`values` with the result of a second try on its null cells at `positions`."""
    if len(positions) == len(values):
        return patch
    if patch.values.null_count() < len(positions):
        values = values.clone().scatter(positions, patch.values)
    nowhere = pl.Series([False]).new_from_index(0, len(values))
    return Converted(
        values,
        [Problem(nowhere.clone().scatter(positions.filter(bad.rows), True), bad.message) for bad in patch.problems],
    )


def completed(values: pl.Series, text: pl.Series, second_try: Callable[[pl.Series], Converted]) -> Converted:
    """The `values` of a first try, with the cells that it left over given to `second_try`."""
    positions = leftovers(values, text)
    if positions.is_empty():
        return Converted(values)
    return patched(values, positions, second_try(text[positions]))


class Memo:
    """Applies `read`, which gives one row for each text, only to texts that it has not met in recent batches."""

    def __init__(self, read: Callable[[pl.Series], pl.DataFrame]) -> None:
        self._read = read
        self._texts = pl.Series(dtype=pl.String)
        self._rows = pl.DataFrame()

    def __call__(self, text: pl.Series) -> pl.DataFrame:
        if self._texts.is_empty() or len(self._texts) > REMEMBERED_VALUES:
            self._texts = text.drop_nulls().unique()
            self._rows = self._read(self._texts)
        places = _places(text, self._texts)
        unknown = leftovers(places, text)
        if not unknown.is_empty():
            unknown_text = text[unknown]
            fresh = unknown_text.unique()
            places.scatter(unknown, _places(unknown_text, fresh) + len(self._texts))
            self._texts = pl.concat([self._texts, fresh], rechunk=True)
            self._rows = pl.concat([self._rows, self._read(fresh)], rechunk=True)
        return self._rows[places]


def _places(text: pl.Series, among: pl.Series) -> pl.Series:
    numbers = pl.int_range(len(among), dtype=pl.UInt32, eager=True)
    return text.replace_strict(among, numbers, default=None, return_dtype=pl.UInt32)


class BadCell(Exception):
    """Its text is the problem's message."""


class ReadByValue(ColumnType[OptionsT]):
    """A type whose check is a Python function, which runs once for each distinct value."""

    storage = Storage.TEXT
    dtype: ClassVar[type[pl.DataType]] = pl.String

    @abstractmethod
    def read(self, text: str) -> str | bool:
        """The value of a trimmed, filled cell. Raises BadCell."""

    def first_try(self, text: pl.Series) -> pl.Series:
        """The values that need no Python. Null for all other cells."""
        return nulls(self.dtype, len(text))

    def convert(self, cells: Cells) -> Converted:
        return completed(self.first_try(cells.text), cells.text, lambda rest: converted(*self._memo(rest)))

    @cached_property
    def _memo(self) -> Memo:
        return Memo(self._read_each)

    def _read_each(self, texts: pl.Series) -> pl.DataFrame:
        outcomes = [self._outcome(text.strip(BLANKS)) for text in texts.to_list()]
        return pl.DataFrame(outcomes, schema={"value": self.dtype, "problem": pl.String}, orient="row")

    def _outcome(self, text: str) -> tuple[str | bool | None, str | None]:
        try:
            return (self.read(text) if text else None), None
        except BadCell as problem:
            return None, str(problem)
