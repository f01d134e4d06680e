import polars as pl

from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import Cells, ColumnType, Converted, Problem, column_types
from tdm.types.reading import completed, only, trimmed

_LONGEST = 254


def _address(letters: str) -> str:
    word = rf"[{letters}0-9!#$%&'*+/=?^_`{{|}}~-]+"
    label = rf"[{letters}0-9]+(?:-+[{letters}0-9]+)*"
    return rf"^{word}(?:\.{word})*@(?:{label}\.)+(?:[{letters}]{{2,}}|xn--[a-z0-9-]+)$"


_ASCII = _address("A-Za-z")
_INTERNATIONAL = _address(r"\p{L}\p{M}")


@column_types.register("email")
class Email(ColumnType[Options]):
    label = "Email address"
    storage = Storage.TEXT

    def convert(self, cells: Cells) -> Converted:
        return completed(_matching(cells.text, _ASCII), cells.text, _read_forgivingly)


def _matching(text: pl.Series, pattern: str) -> pl.Series:
    return only(text.str.contains(pattern) & (text.str.len_bytes() <= _LONGEST), text)


def _read_forgivingly(text: pl.Series) -> Converted:
    text = trimmed(text)
    # The international pattern takes milliseconds to compile.
    is_ascii = (text.str.len_bytes() == text.str.len_chars()).all()
    values = _matching(text, _ASCII if is_ascii else _INTERNATIONAL)
    bad = values.is_null() & text.is_not_null()
    problem = Problem(bad, "This is not an email address such as name@example.com.")
    return Converted(values, [problem] if bad.any() else [])
