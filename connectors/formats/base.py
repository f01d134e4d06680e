"""What a file format is given, and what it gives back."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Literal, Protocol, Self

import polars as pl
from pydantic import Field, NonNegativeInt, PrivateAttr, field_validator

from config.core.options import Options
from config.core.registry import Registry
from connectors.formats import decoding
from connectors.formats.batching import worthwhile
from connectors.formats.guessing import Guesser, Hints
from connectors.formats.limits import MAX_HEADER_ROW
from connectors.formats.refusals import Refusal, naming

TOP_ROWS = 30

Row = tuple[int, list[str | None]]
"""A row's number and its cells."""

Batches = Iterator[tuple[pl.DataFrame, float]]
"""Each batch with the share of the file that has been read."""

TotalsRule = Literal["leave_out", "only_certain", "load"]


class Stack(Options):
    """Reads all files of an archive as one table, with their columns matched by name."""

    extension: str | None = Field(None, description="Only the files whose names end so, in any letter case.")
    sheets: list[str | NonNegativeInt] | Literal["all"] = Field([], description="By name, or by place from 0.")
    by_position: bool = Field(False, description="A file with as many columns, all named otherwise, goes by position.")
    columns: list[NonNegativeInt] = Field([], description="Only those at these places in the sheet, from 0.")
    as_lines: bool = Field(False, description="Each line is one cell.")

    def takes(self, name: str) -> bool:
        return not self.extension or name.lower().removesuffix(".gz").endswith(f".{self.extension.lower()}")


class ReadOptions(Options):
    sheet: str | None = Field(None, title="Sheet", description="Or a file in a zip archive, or a list in JSON or XML.")
    all_sheets: bool | None = Field(None, description="Also read the other sheets or lists with the same columns.")
    whole_objects: bool = Field(False, description="A JSON object is one row, unless a list in it is chosen.")
    header_row: int | None = Field(None, ge=1, le=MAX_HEADER_ROW, title="Header row", description="Found if not set.")
    has_header: bool = Field(True, title="The file has a header")
    header_names: list[str] | None = Field(
        None, description="The header as it was when its row was chosen. The row that matches it best wins."
    )
    expected_columns: list[str] = Field([], description="Names that help to find the header.")
    separator: str | None = Field(None, title="Separator", description="Found if not set.")
    encoding: str | None = Field(None, title="Encoding", description="Found if not set.")
    totals: TotalsRule | None = Field(
        None,
        description="Which lines of totals are left out. If not set, the certain ones, and others are asked about.",
    )

    stack: Stack | None = None

    _hints: Hints = PrivateAttr(Hints())
    """Private, since no document sets them."""

    @property
    def hints(self) -> Hints:
        return self._hints

    def with_hints(self, hints: Hints) -> Self:
        hinted = self.model_copy()
        hinted._hints = hints
        return hinted

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '\0"\r\n'):
            raise ValueError("The separator must be one ASCII character, and no quote or line break")
        return separator

    @field_validator("encoding")
    @classmethod
    def _text_encoding(cls, encoding: str | None) -> str | None:
        if encoding is not None:
            try:
                "a".encode(encoding)
                codecs.getincrementaldecoder(encoding)
            except (LookupError, ValueError):
                raise ValueError(f'There is no encoding "{encoding}". Try utf-8 or windows-1252') from None
        return encoding


@dataclass
class FileTable:
    """One table of a file. `header_row` is None where the names come from no row, as in JSON."""

    name: str
    columns: list[str]
    read: Callable[[], Batches]
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    unread: dict[str, bool] = field(default_factory=dict)
    """Unless a sheet was chosen, the others that have rows, and whether each has this one's columns."""
    header_row: int | None = None
    top_rows: list[Row] = field(default_factory=list)
    guesser: Guesser = field(default_factory=Guesser)
    streams: bool = False
    """While it is not being read, it holds nothing of its file."""
    first_column: int = 0
    """Its place in the sheet, where empty columns before it are left out."""
    share_read: float = 0.0

    @property
    def alike_sheets(self) -> list[str]:
        return [name for name, is_alike in self.unread.items() if is_alike]

    def batches(self) -> Iterator[pl.DataFrame]:
        self.share_read = 0.0
        with naming(self.name):
            yield from worthwhile(self._noting_share())
        self.share_read = 1.0

    def _noting_share(self) -> Iterator[pl.DataFrame]:
        for batch, share in self.read():
            self.share_read = share
            yield batch


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    options: ReadOptions
    scratch: Path
    """A folder that lasts as long as the table is open."""
    guesser: Guesser
    """Shared by all files of the table."""
    archive_depth: int = 0
    packed_size: int | None = None
    """The size of the outermost archive that this file came in."""

    @cached_property
    def size(self) -> int:
        return self.path.stat().st_size

    @cached_property
    def signature(self) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(16)

    @cached_property
    def text(self) -> decoding.Text:
        return decoding.Text(self.path, self.options.encoding, self.name, self.guesser)

    @cached_property
    def opening(self) -> str:
        return self.text.opening()


class Evidence(IntEnum):
    """What a format is recognised by. Formats are asked in this order."""

    PARTS = 1
    SIGNATURE = 2
    VOCABULARY = 3
    SYNTAX = 4
    TEXT = 5


class Format(Protocol):
    evidence: Evidence

    def recognises(self, file: File) -> bool: ...

    def read(self, file: File) -> FileTable: ...


formats: Registry[type[Format]] = Registry("file format", "connectors.formats")


def read_file(file: File) -> FileTable:
    candidates = (kind() for kind in sorted(formats.values(), key=lambda kind: kind.evidence))
    return next(candidate for candidate in candidates if candidate.recognises(file)).read(file)


def find_sheet(wanted: str, sheets: list[str]) -> str:
    if wanted in sheets:
        return wanted
    for sheet in sheets:
        if sheet.strip().casefold() == wanted.strip().casefold():
            return sheet
    raise Refusal("unknown_sheet", f'has no sheet "{wanted}"', choose_from(sheets), sheets)


def choose_from(sheets: list[str]) -> str:
    return f"Choose one of these as the sheet: {', '.join(sheets[:20])}{' and more' if sheets[20:] else ''}."
