"""What the types share to stay fast: a cheap first try, a forgiving second one, and no value read twice."""

import unicodedata
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from config.core.frames import empty_as_null, has_value, mask_of, nulls, only, positions_of, rows_at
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


def text_bytes(text: pa.Array) -> NDArray[np.uint8]:
    """Of all cells that `Series.to_arrow` gave. One look at these costs far less than one at each cell."""
    return np.frombuffer(text.buffers()[2] or b"", np.uint8)


def is_ascii(text: pa.Array) -> bool:
    return bool(text_bytes(text).max(initial=0) < 0x80)


def stripped(text: pl.Series) -> pl.Series:
    """Without surrounding blanks. Polars takes twice as long where they are named."""
    cells = text.to_arrow()
    if text_bytes(cells).view(np.int8).min(initial=127) > ord(" "):  # Beyond ASCII, a byte is negative.
        return text
    bare = pc.utf8_trim(cells, BLANKS)
    return text if bare.equals(cells) else pl.Series(text.name, bare)


def trimmed(text: pl.Series) -> pl.Series:
    return empty_as_null(stripped(text))


def unaccented(text: str) -> str:
    """For comparing names: lower case, without accents."""
    letters = unicodedata.normalize("NFKD", text.casefold().replace("ı", "i"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def first_problem(*rules: tuple[pl.Expr, str | pl.Expr]) -> pl.Expr:
    """The message of the first rule whose condition holds, else null."""
    messages = (pl.when(broken).then(pl.lit(text) if isinstance(text, str) else text) for broken, text in rules)
    return pl.coalesce(messages).alias("problem")


def converted(values: pl.Series, messages: pl.Series) -> Converted:
    """From values and, beside them, the message of each bad cell."""
    if messages.null_count() == len(messages):
        return Converted(values)
    bad = has_value(messages)
    problems = [Problem(messages == message, message) for message in sorted(messages.filter(bad).unique())]
    return Converted(only(~bad, values), problems)


def leftovers(values: pl.Series, text: pl.Series) -> pl.Series:
    """The positions of the filled cells that a first try left without a value."""
    if values.null_count() == text.null_count():
        return pl.Series(dtype=pl.UInt32)
    return positions_of(~has_value(values) & has_value(text))


def patched(values: pl.Series, positions: pl.Series, patch: Converted) -> Converted:
    """`values` with the result of a second try on its null cells at `positions`."""
    if len(positions) == len(values):
        return patch
    if patch.values.null_count() < len(positions):
        values = values.clone().scatter(positions, patch.values)
    problems = [Problem(mask_of(positions.filter(bad.rows), len(values)), bad.message) for bad in patch.problems]
    return Converted(values, problems)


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
        places = _places_among(text, self._texts)
        unknown = leftovers(places, text)
        if not unknown.is_empty():
            unknown_text = text[unknown]
            fresh = unknown_text.unique()
            places.scatter(unknown, _places_among(unknown_text, fresh) + len(self._texts))
            self._texts = pl.concat([self._texts, fresh], rechunk=True)
            self._rows = pl.concat([self._rows, self._read(fresh)], rechunk=True)
        return rows_at(self._rows, places)


def _places_among(text: pl.Series, among: pl.Series) -> pl.Series:
    """Null where a cell is not among them."""
    return pl.Series(pc.index_in(text.to_arrow(), among.to_arrow())).cast(pl.UInt32)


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
