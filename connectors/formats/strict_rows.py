"""Counting the rows of delimited text without parsing it, where its quoting leaves no room for doubt.

Each kind of byte becomes a mask of bits, so that the time is the same for any number of quotes.
"""

import numpy as np
from numpy.typing import NDArray

from connectors.formats.quoting import Quoting

Bits = NDArray[np.uint64]


def end_of_rows(text: bytes, quoting: Quoting) -> int:
    """After the last line break that follows an even number of quotes, or 0."""
    quote = quoting.quote.encode()
    end = _start_of_line(text, len(text) - 1 if text.endswith(b"\r") else len(text))  # That may be half of a CRLF.
    quotes = int(np.count_nonzero(np.frombuffer(text, np.uint8, end) == ord(quote)))
    while quotes % 2:
        earlier = _start_of_line(text, text.rfind(quote, 0, end))
        quotes, end = quotes - text.count(quote, earlier, end), earlier
    return end


def count_rows(text: bytes, end: int, quoting: Quoting) -> int | None:
    """Of those before `end_of_rows`. None unless each quote opens a cell, closes one, or is doubled within one."""
    codes = np.frombuffer(text, np.uint8, end)
    breaks = ends = _where(codes, "\n")
    if b"\r" in text:
        returns = _where(codes, "\r")
        breaks, ends = breaks | returns, ends | (returns & ~_before(ends))
    if quoting.quote.encode() in text:
        quotes = _where(codes, quoting.quote)
        quoted, edges = _after_an_odd_number(quotes), quotes | breaks | _where(codes, quoting.separator)
        if (quotes & ((quoted & ~_after(edges)) | (~quoted & ~_before(edges)))).any():
            return None
        ends = ends & ~quoted
    return int(np.bitwise_count(ends).sum())


def _start_of_line(text: bytes, place: int) -> int:
    start = text.rfind(b"\n", 0, place) + 1
    return text.rfind(b"\r", start, place) + 1 or start


def _where(codes: NDArray[np.uint8], character: str) -> Bits:
    packed = np.packbits(codes == ord(character), bitorder="little")
    return np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view("<u8")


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
