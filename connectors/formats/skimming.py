"""Finding a text in a large delimited file. Only stretches whose bytes may hold it are parsed, by the usual reader."""

import codecs
import re
import string
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import polars as pl

from config.core.sources import ROW
from connectors.formats.base import File, ReadOptions, read_file
from connectors.formats.decoding import Blocks, Text
from connectors.formats.dialect import find_quoting
from connectors.formats.guessing import Guesser
from connectors.formats.limits import MB
from connectors.formats.needles import Needle
from connectors.formats.strict_rows import end_of_rows, whole_rows

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

STRETCH_BYTES = 2 * MB
_THREADS = 2
# What JSON, XML and HTML begin with, and the bytes that give away archives, workbooks, Parquet and UTF-16.
_NOT_BARE = re.compile(r"\A[\s\ufeff]*([\[{</]|\Z)|[\x00-\x08]")
_SEPARATOR_LINE = re.compile(rb'"?sep=', re.IGNORECASE)


class NotSkimmable(Exception):
    """Only a reading of the whole file can tell its rows from here on."""


class Place(NamedTuple):
    """Between two rows of a file."""

    offset: int = 0
    rows_before: int = 0


def in_order(work: Callable[[ItemT], ResultT], items: Iterable[ItemT]) -> Generator[tuple[ItemT, ResultT], None, None]:
    """Each item with its result, worked out by threads that stay only a little ahead."""
    ahead: deque[tuple[ItemT, Future[ResultT]]] = deque()
    with ThreadPoolExecutor(_THREADS, "skim") as threads:
        for item in items:
            ahead.append((item, threads.submit(work, item)))
            if len(ahead) > 2 * _THREADS:
                yield ahead[0][0], ahead.popleft()[1].result()
        yield from ((item, result.result()) for item, result in ahead)


def is_bare(path: Path, options: ReadOptions) -> bool:
    """Whether its cells stand in its bytes as they are, apart from their quotes."""
    with path.open("rb") as stream:
        return _keeps_ascii(options.encoding or "utf-8") and not _NOT_BARE.search(
            stream.read(4096).decode(errors="replace")
        )


def may_hold(path: Path, needle: Needle) -> bool:
    """Of a bare file."""
    with path.open("rb") as stream:
        # Up to the end of a line, where neither a character nor a needle is cut in two.
        while block := stream.read(STRETCH_BYTES) + stream.readline(STRETCH_BYTES):
            if len(block) == 2 * STRETCH_BYTES or needle.may_be_in(block):
                return True
    return False


def _keeps_ascii(encoding: str) -> bool:
    return string.printable.encode(encoding, "replace").endswith(string.printable.encode())


class _Stretchable(Text):
    stretch: bytes | None = None
    """What the reader is given in place of the file."""

    def blocks(self) -> Blocks:
        return super().blocks() if self.stretch is None else iter([(self.stretch, 1.0)])


@dataclass(frozen=True)
class _SkimmedFile(File):
    @cached_property
    def text(self) -> _Stretchable:
        return _Stretchable(self.path, self.options.encoding, self.name, self.guesser)


class _Stretch(NamedTuple):
    text: bytes
    end: int
    is_last: bool


class Skimmer:
    """For a bare file."""

    def __init__(self, path: Path, name: str, options: ReadOptions, scratch: Path) -> None:
        self._file = _SkimmedFile(path, name, options, scratch, Guesser(options.hints))
        head, _ = next(self._file.text.blocks())
        if options.stack or _SEPARATOR_LINE.match(head) or len(head.strip().splitlines()) <= 2:
            raise NotSkimmable
        self._quoting, self._table = find_quoting(head, options.separator, options), read_file(self._file)
        self._note_encoding()

    def _note_encoding(self) -> None:
        self._encoding = codecs.lookup(self._file.text.encoding or "utf-8").name.removesuffix("-sig")
        # In the others, the second byte of a character may pass for a separator.
        if self._encoding != "utf-8" and len((bytes(range(256)) * 2).decode(self._encoding, "replace")) < 512:
            raise NotSkimmable

    def batches(self, needle: Needle, start: Place) -> Generator[tuple[pl.DataFrame | None, Place], None, None]:
        """For each stretch, its rows if they may hold the needle, and where the next begins."""

        def look(stretch: _Stretch) -> tuple[bool, int | None]:
            is_promising = needle.may_be_in(memoryview(stretch.text)[: stretch.end], self._encoding)
            if stretch.is_last:
                return is_promising, 0
            strict = whole_rows(stretch.text, stretch.end, self._quoting.separator, self._quoting.quote)
            return is_promising, strict.number if strict else None

        has_mark = self._file.signature.startswith(codecs.BOM_UTF8)
        place = start if start.offset else Place(len(codecs.BOM_UTF8) * has_mark)
        with closing(in_order(look, self._stretches(place.offset))) as looks:
            for stretch, (is_promising, rows) in looks:
                if rows is None:
                    raise NotSkimmable
                batch = self._parsed(stretch.text[: stretch.end], place.rows_before) if is_promising else None
                place = Place(place.offset + stretch.end, place.rows_before + rows)
                yield batch, place

    def _stretches(self, offset: int) -> Iterator[_Stretch]:
        with self._file.path.open("rb", buffering=0) as stream:
            while offset < self._file.size:
                stream.seek(offset)
                text = stream.read(STRETCH_BYTES)
                is_last = offset + len(text) == self._file.size
                end = len(text) if is_last else end_of_rows(text, self._quoting.quote)
                yield _Stretch(text, end, is_last)
                offset += end

    def _parsed(self, text: bytes, rows_before: int) -> pl.DataFrame | None:
        # The reader passes over all down to the header. Blank lines stand in for what of that lies before the stretch.
        blank = min(rows_before, self._table.header_row or 0)
        source = self._file.text
        if source.encoding is None and not text.isascii():
            source.stretch = None
            next((True for _ in source.blocks() if source.encoding), None)  # The reader settles it on the way.
            self._note_encoding()
        try:
            source.stretch = b"\n" * blank + text.decode(self._encoding).encode()
        except UnicodeError:
            raise NotSkimmable from None
        batches = [batch.with_columns(pl.col(ROW) + rows_before - blank) for batch in self._table.batches()]
        return pl.concat(batches, how="diagonal") if batches else None
