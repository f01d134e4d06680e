"""Delimited text as blocks of a grid, each piece by the fastest parser that reads it rightly.

Polars takes the pieces whose quotes are strict. It fails on a stray quote and on a long row, and misses rows that end
in CR alone, so Arrow takes the others. Rows that Arrow finds too short or too long are split in Python.
"""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv

from config.core.frames import empty_as_null
from config.core.sources import ROW
from connectors.formats.base import Batches
from connectors.formats.decoding import Blocks
from connectors.formats.dialect import split_rows
from connectors.formats.grid import column_key
from connectors.formats.limits import MAX_ROW_BYTES, MAX_ROWS
from connectors.formats.quoting import Piece, Quoting
from connectors.formats.refusals import Refusal, row_too_long, too_many_rows

_BLOCK_CELLS = 8_000_000


def located(refusal: Refusal, row: int) -> Refusal:
    # Text is decoded a block ahead of the rows.
    return refusal if refusal.code == "unreadable_text" else refusal.at_row(row)


class Parser:
    def __init__(self, quoting: Quoting, kept_width: int, usual_width: int) -> None:
        self._quoting = quoting
        self._kept_width = kept_width
        self._keys = [column_key(index) for index in range(usual_width)]
        self._most_lines = _BLOCK_CELLS // max(kept_width, usual_width)

    def grid(self, blocks: Blocks) -> Batches:
        next_row = 1
        try:
            for piece in self._pieces(blocks):
                block = self._parse_strict(piece, next_row)
                if block is None:
                    block = self._parse(piece.text, next_row)
                if len(piece.text) > MAX_ROW_BYTES and _has_long_row(block):
                    raise row_too_long()
                next_row += block.height
                yield block, piece.share
        except Refusal as refusal:
            raise located(refusal, next_row) from None

    def _pieces(self, blocks: Blocks) -> Iterator[Piece]:
        """Short and blank lines are padded to the table's width, so a piece with very many of them is cut again."""
        for piece in self._quoting.pieces(blocks):
            if (piece.strict_rows.number if piece.strict_rows else _count_lines(piece.text)) <= self._most_lines:
                yield piece
            else:
                parts = self._quoting.pieces(self._halved(bytes(piece.text), 1))
                yield from (part._replace(share=piece.share) for part in parts)

    def _halved(self, text: bytes, share: float) -> Blocks:
        if _count_lines(text) <= self._most_lines:
            yield text, share
        else:
            yield from self._halved(text[: len(text) // 2], 0)
            yield from self._halved(text[len(text) // 2 :], share)

    def _parse_strict(self, piece: Piece, first_row: int) -> pl.DataFrame | None:
        if not (rows := piece.strict_rows):
            return None
        separator, quote, schema = self._quoting.separator, self._quoting.quote, dict.fromkeys(self._keys, pl.String)
        # After a line of our own, no first row is taken for a byte order mark, for compressed data or for the width.
        header = separator.join(f"{quote}{key}{quote}" for key in self._keys).encode() + b"\n"
        try:
            block = pl.read_csv(header + piece.text, separator=separator, quote_char=quote, schema=schema)
        except pl.exceptions.ComputeError:
            return None
        if block.height != rows.number:
            return None
        columns = (block.drop_in_place(key).rechunk() for key in self._keys)  # Each frees its memory for the next.
        filled = map(empty_as_null, columns) if rows.has_empty_quotes else columns
        return pl.DataFrame([*filled, _row_numbers(first_row, rows.number)])

    def _parse(self, piece: memoryview, first_row: int) -> pl.DataFrame:
        odd_rows: dict[int, str] = {}

        def set_aside(row: csv.InvalidRow) -> str:
            odd_rows[first_row + row.number - 2] = row.text
            return "skip"

        table = csv.read_csv(
            pa.BufferReader(b"\n" + piece),  # At the very start, Arrow would drop U+FEFF.
            csv.ReadOptions(column_names=self._keys, skip_rows=1, use_threads=False, block_size=len(piece) + 2),
            csv.ParseOptions(
                delimiter=self._quoting.separator,
                quote_char=self._quoting.quote,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(self._keys, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,  # Decoding has done that.
            ),
        )
        block, numbers = pl.DataFrame(table), _row_numbers(first_row, table.num_rows + len(odd_rows))
        if not odd_rows:
            return block.hstack([numbers])
        odd = self._parse_odd(odd_rows)
        usual = block.with_columns(numbers.filter(~numbers.is_in(odd[ROW].implode())))
        return pl.concat([usual, odd], how="diagonal").sort(ROW)

    def _parse_odd(self, odd_rows: dict[int, str]) -> pl.DataFrame:
        rows = list(split_rows("\n".join(odd_rows.values()), self._quoting))
        separator, width = self._quoting.separator, self._kept_width
        for cells in rows:
            # One column takes all the surplus, so that a single endless row does not widen the whole block.
            if len(cells) > width:
                cells[width:] = [separator.join(cells[width:]).strip(separator)]
        columns = [
            pl.Series(column_key(index), cells, pl.String).replace("", None)
            for index, cells in enumerate(zip_longest(*rows))
        ]
        return pl.DataFrame([*columns, pl.Series(ROW, list(odd_rows), pl.UInt32)])


def _count_lines(text: bytes | memoryview) -> int:
    codes = np.frombuffer(text, np.uint8)
    return max(int(np.count_nonzero(codes == end)) for end in b"\n\r")


def _row_numbers(first: int, count: int) -> pl.Series:
    if first + count > MAX_ROWS:
        raise too_many_rows()
    return pl.Series(ROW, np.arange(first, first + count, dtype=np.uint32))


def _has_long_row(block: pl.DataFrame) -> bool:
    return bool(block.select(pl.sum_horizontal(pl.col(pl.String).str.len_bytes()).max() > MAX_ROW_BYTES).item())
