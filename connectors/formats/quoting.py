"""Cuts delimited text into pieces of whole rows, in which every quoted cell is well formed.

Parsers drop the quotes from `"Big" Tony`, and let a quote that is never closed swallow the rows after it. So such
cells are rewritten here to say what they show, or the file is refused.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from connectors.formats.limits import MAX_ROW_BYTES
from connectors.formats.refusals import Refusal, row_too_long
from connectors.formats.strict_rows import Rows, end_of_lines, whole_rows

_DOS_END_OF_FILE = b"\x1a"
LARGE_BYTES = 2**17
"""Below this, the patterns are done sooner than the bit masks."""


class Piece(NamedTuple):
    text: memoryview
    share: float
    strict_rows: Rows | None = None
    """Where it is known that every quote is in its place."""


class Quoting:
    def __init__(self, separator: str, quote: str = '"') -> None:
        self.separator = separator
        self.quote = quote
        self.mended = 0
        self._quote = quote.encode()

        def pattern(source: str) -> re.Pattern[bytes]:
            source = source.replace("END", r"(?=[ ]*+[S\r\n])").replace("S", f"\\x{ord(separator):02x}")
            return re.compile(source.replace('"', quote).encode())

        quoted = r'"[^"]*+(?:""[^"]*+)*+"'
        # People type `a, "b, c"`. Between tabs or pipes, a quote after a space is only text.
        not_padded = r"(?<![S ] )" if separator in ",;" else ""
        sound = rf'(?<![^S\r\n]){quoted}END|(?<=[^S\r\n]){not_padded}"'
        self._sound_text = pattern(rf'(?:[^"]*+(?:{sound}))*+[^"]*+')
        self._whole_rows = pattern(rf'(?:(?:[^"\r\n]++|(?<![^S\r\n]){quoted}|(?<=[^S\r\n])")*+[\r\n])*+')
        self._quoted = pattern(quoted)
        self._quoted_cell = pattern(rf"{quoted}END")
        self._backslashed = pattern(r'"((?:[^"\\]++|\\[^\r\n])*+)"END')
        self._begins_with_quotation = pattern(r'(?:"[^"\r\n]*+"[^"S\r\n]*+)++(?<!")END')
        self._inner_quotations = pattern(r'"([^"]*+(?:(?<![S\r\n])"[^"\r\n]*+"[^"]*+)+?)"END')
        self._inner_quote = pattern(r'"((?:[^"\r\n]++|(?<!S)"(?!END))*+)(?<!S)"END')
        self._bare_cell = pattern(r"[^S\r\n]*+")
        self._two_lines = pattern(r"([^\r\n]*+)[\r\n]++([^\r\n]*+)")

    def pieces(self, blocks: Iterable[tuple[bytes, float]]) -> Iterator[Piece]:
        rest = b""
        for block, share in blocks:
            text = rest + block
            if share == 1:
                text = text.removesuffix(_DOS_END_OF_FILE)
                text += b"" if text.endswith(b"\n") else b"\n"
            is_large = len(text) >= LARGE_BYTES
            strict = whole_rows(text, end_of_lines(text), self.separator, self.quote) if is_large else None
            if strict and (share < 1 or strict.end == len(text)):
                piece, rest = Piece(memoryview(text)[: strict.end], share, strict), text[strict.end :]
            else:
                mended, rest = self.cut(text, is_last=share == 1)
                piece = Piece(mended, share)
            if piece.text:
                yield piece
            if rest and (share == 1 or len(rest) > MAX_ROW_BYTES):
                raise _unclosed_quote() if re.search(rb"[\r\n]", rest) else row_too_long()

    def cut(self, text: bytes, is_last: bool = False) -> tuple[memoryview, bytes]:
        """The whole rows that `text` begins with, and what is left."""
        end = end_of_lines(text)
        parts: list[bytes] = []
        copied, quote = 0, text.find(self._quote, 0, end)  # Far quicker than the pattern, where there is none.
        position = end if quote < 0 else quote
        while (position := _end_of(self._sound_text, text, position, end)) < end:
            if text[position - 1 : position] == b" " != self.separator.encode():
                start, cell, position = self._unpad(text, position, end)
            elif mended := self._mend(text, position, end, is_last):
                start, (cell, position) = position, mended
                self.mended += 1
            else:
                sound = b"".join([*parts, text[copied:position]])
                whole = _end_of(self._whole_rows, sound, 0, len(sound))
                return memoryview(sound)[:whole], sound[whole:] + text[position:]
            parts += text[copied:start], cell
            copied = position
        piece = memoryview(b"".join([*parts, text[copied:end]])) if parts else memoryview(text)[:end]
        return piece, text[end:]

    def _unpad(self, text: bytes, quote: int, end: int) -> tuple[int, bytes, int]:
        start = quote
        while text[start - 1 : start] == b" ":
            start -= 1
        cell = self._quoted_cell.match(text, quote, end)
        if cell and text[start - 1 : start] == self.separator.encode() and b"\n" not in cell[0]:
            return start, cell[0], cell.end()
        return quote, self._quote, quote + 1

    def _mend(self, text: bytes, start: int, end: int, is_last: bool) -> tuple[bytes, int] | None:
        """The cell at `start` rewritten, and where it ends. None if the text so far does not tell."""
        quote = self._quote
        closed = self._quoted.match(text, start, end)
        if not closed and not is_last:
            return None  # It may be a sound cell that goes on in the next block.
        if (cell := self._backslashed.match(text, start, end)) and b"\\" + quote in cell[1]:
            return self._enclose(cell[1].replace(b"\\" + quote, quote)), cell.end()
        if not closed:
            return None
        if cell := self._begins_with_quotation.match(text, start, end):
            return self._enclose(cell[0]), cell.end()
        if cell := self._inner_quotations.match(text, start, end) or self._inner_quote.match(text, start, end):
            return self._enclose(cell[1].replace(quote * 2, quote)), cell.end()
        if (b"\n" in closed[0] or b"\r" in closed[0]) and not self._is_row_of_its_own(text, start, end):
            return None
        stop = _end_of(self._bare_cell, text, start, end)
        return self._enclose(text[start:stop]), stop

    def _is_row_of_its_own(self, text: bytes, quote: int, end: int) -> bool:
        """Whether the line of a stray quote has as many cells as the next one."""
        start = text.rfind(b"\n", 0, quote) + 1
        lines = self._two_lines.match(text, text.rfind(b"\r", start, quote) + 1 or start, end)
        separator = self.separator.encode()
        return bool(lines and 0 < lines[1].count(separator) == self._quoted.sub(b"", lines[2]).count(separator))

    def _enclose(self, value: bytes) -> bytes:
        return self._quote + value.replace(self._quote, self._quote * 2) + self._quote


def _end_of(pattern: re.Pattern[bytes], text: bytes, start: int, end: int) -> int:
    match = pattern.match(text, start, end)
    return match.end() if match else start


def _unclosed_quote() -> Refusal:
    return Refusal(
        "damaged_file",
        "has a quote that is never closed",
        "If the file was cut short, send it again. Otherwise close or remove that quote.",
    )
