import polars as pl

from config.core.frames import only
from config.core.options import Options
from tdm.types.base import column_types
from tdm.types.patterned import Patterned
from tdm.types.reading import TEXT, is_ascii

_LONGEST = 254


def _address(letters: str) -> str:
    word = rf"[{letters}0-9!#$%&'*+/=?^_`{{|}}~-]+"
    label = rf"[{letters}0-9]+(?:-+[{letters}0-9]+)*"
    return rf"^{word}(?:\.{word})*@(?:{label}\.)+(?:[{letters}]{{2,}}|xn--[a-z0-9-]+)$"


@column_types.register("email")
class Email(Patterned[Options]):
    label = "Email address"
    pattern = _address("A-Za-z")
    message = "This is not an email address such as name@example.com."

    def is_valid(self, text: pl.Series, pattern: str = pattern) -> pl.Series:
        return text.to_frame("text").select_seq(TEXT.str.contains(pattern) & (TEXT.str.len_bytes() <= _LONGEST))["text"]

    def mended(self, text: pl.Series) -> pl.Series:
        if is_ascii(text.to_arrow()):
            return super().mended(text)
        # Kept for when it is needed: with all the world's letters the pattern takes milliseconds to compile.
        return only(self.is_valid(text, _address(r"\p{L}\p{M}")), text)
