"""Cuts JSON of any size into runs of whole values, which a fast parser can take at once."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from operator import ior
from typing import Any

import msgspec
import numpy as np

from connectors.formats.limits import MAX_NESTING_DEPTH, MAX_ROW_BYTES, MB
from connectors.formats.records import dotted_names
from connectors.formats.refusals import Refusal, damaged, row_too_long, too_deep

_STRETCH_BYTES = MB // 2
_RUN_MARKS = 4_000
"""So few that their Python objects stay in the processor's cache, which halves the time."""
_COMMA = 128
_COMMENT = re.compile(rb'("(?:[^"\\]++|\\.?)*+"?|//[^\n]*+\Z)|//[^\n]*+|/\*.*?\*/|(/\*.*)', re.DOTALL)
_ESCAPE = re.compile(rb"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F]\w\w)|\\.")
# A fraction stays the text that it was: a float would lose digits.
_DECODER = msgspec.json.Decoder(float_hook=msgspec.Raw)


@dataclass(frozen=True)
class _Stretch:
    """Text that ends outside of strings. Its marks are the brackets and commas that are not in one."""

    text: bytes
    places: np.ndarray
    levels: bytes
    """For each mark the depth after it, plus `_COMMA` for a comma."""


def _marks(text: bytes) -> tuple[np.ndarray, np.ndarray]:
    codes = np.frombuffer(text, np.uint8)
    if b"\\" in text:
        backslashes = np.flatnonzero(codes[:-1] == ord("\\"))
        first_in_row = np.maximum.accumulate(backslashes * (np.diff(backslashes, prepend=-2) > 1))
        codes = codes.copy()
        codes[backslashes[(backslashes - first_in_row) % 2 == 0] + 1] = 0  # What is escaped means nothing.
    braces = codes | 0x20  # Square brackets differ from braces in this bit alone.
    places = np.flatnonzero((braces == ord("{")) | (braces == ord("}")) | _is_in(codes, b'",/'))
    is_quote = (marks := codes[places]) == ord('"')
    outside = np.flatnonzero(~(np.logical_xor.accumulate(is_quote) | is_quote))
    return places[outside], marks[outside]


def _is_in(codes: np.ndarray, characters: bytes) -> Any:
    return reduce(ior, (codes == character for character in characters))


def _stretches(blocks: Iterable[bytes]) -> Iterator[_Stretch]:
    parts = (block[at : at + _STRETCH_BYTES] for block in blocks for at in range(0, len(block), _STRETCH_BYTES))
    rest, depth = b"", 0
    for part in chain(parts, [b"\n"]):
        places, marks = _marks(text := rest + part)
        if ord("/") in marks:
            places, marks = _marks(text := _COMMENT.sub(lambda found: found[1] or found[2] or b" ", text))
            if slashes := np.flatnonzero(marks == ord("/"))[:1].tolist():  # A comment that goes on in the next part.
                places, marks = places[: slashes[0]], marks[: slashes[0]]
        end = int(places[-1]) + 1 if len(places) else 0
        if len(rest := text[end:]) > MAX_ROW_BYTES:
            raise row_too_long()
        if end:
            depths = depth + np.cumsum(_is_in(marks, b"[{").view(np.int8) - _is_in(marks, b"]}").view(np.int8))
            if depths.max() > MAX_NESTING_DEPTH + 1:
                raise too_deep()
            if depths.min() < 0:
                raise broken("a bracket closes that was never opened")
            depth = int(depths[-1])
            yield _Stretch(text[:end], places, (depths + _COMMA * (marks == ord(","))).astype(np.uint8).tobytes())
    if depth:
        raise broken("it ends in the middle")
    yield _Stretch(rest, np.array([], int), b"")


class Scanner:
    """One pass over a document. It tells where values end, and leaves it to `decode` whether they are sound."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._stretches = _stretches(blocks)
        self._enter(next(self._stretches))
        self.depth = 0
        self.marks_passed = 0
        self._held = bytearray()

    def _enter(self, stretch: _Stretch) -> None:
        self._stretch, self._mark, self._place = stretch, 0, 0

    def _take(self, mark: int) -> bytes:
        """The text up to and with this mark of the stretch."""
        start, self._place = self._place, int(self._stretch.places[mark]) + 1
        self.marks_passed += mark + 1 - self._mark
        self._mark, self.depth = mark + 1, self._stretch.levels[mark] % _COMMA
        return self._stretch.text[start : self._place]

    def _has_marks(self) -> bool:
        if self._stretch.levels and self._mark == len(self._stretch.levels):
            self._enter(next(self._stretches))
        return bool(self._stretch.levels)

    @property
    def _reach(self) -> tuple[int, int]:
        return self._mark, min(self._mark + _RUN_MARKS, len(self._stretch.levels))

    def to_next_mark(self) -> bytes:
        if not self._has_marks():
            raise broken("it ends in the middle")
        return self._take(self._mark)

    def is_at_the_end(self) -> bool:
        return not self._has_marks() and not self._stretch.text.strip()

    def list_runs(self) -> Iterator[bytes]:
        """The items of the list that has just been opened, each run as a list of its own."""
        depth, is_first = self.depth, True
        while self.depth >= depth and self._has_marks():
            levels = self._stretch.levels
            if (end := levels.find(depth - 1, *self._reach)) >= 0:
                run = self._held_and(end)
            elif (end := levels.rfind(depth + _COMMA, *self._reach)) >= 0:
                run = self._held_and(end)[:-1] + b"]"
            else:
                self._hold()
                continue
            if run.lstrip() == b"]" and (self.depth == depth or not is_first):
                raise broken("a value is missing beside a comma")
            yield b"[" + run
            is_first = False

    def line_runs(self) -> Iterator[bytes]:
        """Values that stand one after another, as in JSON Lines."""
        while self._has_marks():
            if (end := self._stretch.levels.rfind(0, *self._reach)) >= 0:
                yield self._held_and(end)
            else:
                self._hold()
        yield bytes(self._held) + self._stretch.text

    def _hold(self) -> None:
        """No value ends within reach."""
        self._held += self._take(self._reach[1] - 1)
        if len(self._held) > MAX_ROW_BYTES:
            raise row_too_long()

    def _held_and(self, mark: int) -> bytes:
        held, self._held = bytes(self._held), bytearray()
        return held + self._take(mark)


def decode(text: bytes, as_lines: bool = False) -> Any:
    """Fractions come as `msgspec.Raw`, and a repeated key under a name of its own."""
    try:
        value = _DECODER.decode_lines(text) if as_lines else _DECODER.decode(text)
    except msgspec.DecodeError as error:
        raise _explained(text, error) from None
    # The parser keeps only the last of a repeated key, and each key that it drops takes a colon with it.
    if _colons(msgspec.json.encode(value)) == _colons(text) + len(re.findall(rb"\\u003[aA]", text)):
        return value
    if as_lines:
        text = b"[" + b",".join(msgspec.json.Decoder(msgspec.Raw).decode_lines(text)) + b"]"
    return json.loads(text, parse_float=msgspec.Raw, object_pairs_hook=_with_every_key)


def check(text: bytes) -> None:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except msgspec.DecodeError as error:
        raise _explained(text, error) from None


def broken(detail: str) -> Refusal:
    return damaged("a JSON file", detail)


def _colons(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(":")))


def _with_every_key(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(fields := dict(pairs)) == len(pairs):
        return fields
    return dict(zip(dotted_names((key,) for key, _ in pairs), (value for _, value in pairs), strict=True))


def _explained(text: bytes, error: msgspec.DecodeError) -> Refusal:
    if half := next(filter(None, _ESCAPE.findall(text)), None):
        return broken(f"{half.decode()} is only half of a character")
    reason, _, place = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
    at = int(place.rstrip(")")) if place else None
    near = " ".join(text[max(0, at - 30) : at + 20].decode(errors="ignore").split()) if at is not None else ""
    return broken(reason + (f", near {near}" if near else ""))
