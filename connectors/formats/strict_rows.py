"""Counting the rows of delimited text without parsing it, where its quoting leaves no room for doubt.

Each kind of byte becomes a mask of bits, so that the time is the same for any number of quotes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]

_CACHED_BYTES = 2**19


class Rows(NamedTuple):
    end: int
    number: int
    has_empty_quotes: bool


def end_of_lines(text: bytes) -> int:
    """After the last line break, or 0. A CR at the very end may be half of a CRLF."""
    return _start_of_line(text, len(text) - text.endswith(b"\r"))


def end_of_rows(text: bytes, quote: str) -> int:
    """After the last line break that follows an even number of quotes, or 0."""
    mark, end = quote.encode(), end_of_lines(text)
    quotes = int(np.count_nonzero(np.frombuffer(text, np.uint8, end) == ord(mark)))
    while quotes % 2:
        earlier = _start_of_line(text, text.rfind(mark, 0, end))
        quotes, end = quotes - text.count(mark, earlier, end), earlier
    return end


def whole_rows(text: bytes, end: int, separator: str, quote: str) -> Rows | None:
    """Those before `end`, which follows a line break. None where there is none, and unless each quote opens a cell,
    closes one, or is doubled within one."""
    codes = np.frombuffer(text, np.uint8, end)
    breaks = ends = _where(codes, "\n")
    if b"\r" in text:
        returns = _where(codes, "\r")
        breaks, ends = breaks | returns, ends | (returns & ~_before(ends))
    has_empty_quotes = False
    if quote.encode() in text:
        quotes = _where(codes, quote)
        quoted, edges = _after_an_odd_number(quotes), breaks | _where(codes, separator)
        opening, closing = quotes & quoted, quotes & ~quoted
        starts, stops = opening & _after(edges), closing & _before(edges)
        # What is left must pair up as doubled quotes.
        if not np.array_equal(_before(opening ^ starts), closing ^ stops):
            return None
        ends, has_empty_quotes = ends & ~quoted, bool((starts & _before(stops)).any())
    if not (number := int(np.bitwise_count(ends).sum())):
        return None
    word = len(ends) - 1 - int((ends != 0)[::-1].argmax())
    return Rows(64 * word + int(ends[word]).bit_length(), number, has_empty_quotes)


def _start_of_line(text: bytes, place: int) -> int:
    start = text.rfind(b"\n", 0, place) + 1
    return text.rfind(b"\r", start, place) + 1 or start


def _where(codes: NDArray[np.uint8], character: str) -> Bits:
    bits = np.zeros(len(codes) // 64 + 1, "<u8")
    for start in range(0, len(codes), _CACHED_BYTES):
        packed = np.packbits(codes[start : start + _CACHED_BYTES] == ord(character), bitorder="little")
        bits.view(np.uint8)[start // 8 :][: len(packed)] = packed
    return bits


def _after(bits: Bits) -> Bits:
    """The places that follow these, and the very first."""
    moved = bits << np.uint64(1)
    moved[1:] |= bits[:-1] >> np.uint64(63)
    moved[0] |= np.uint64(1)
    return moved


def _before(bits: Bits) -> Bits:
    moved = bits >> np.uint64(1)
    moved[:-1] |= bits[1:] << np.uint64(63)
    return moved


def _after_an_odd_number(bits: Bits) -> Bits:
    """From the first of each pair of bits up to, but without, the second."""
    odd = bits.copy()
    for distance in (1, 2, 4, 8, 16, 32):
        odd ^= odd << np.uint64(distance)
    odd[1:] ^= -np.bitwise_xor.accumulate(odd[:-1] >> np.uint64(63))
    return odd
