"""CSV, TSV and other delimited text: whatever no other format recognises."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

import polars as pl

from config.core.sources import ROW
from connectors.formats.base import Batches, Evidence, File, FileTable, ReadOptions, Row, formats
from connectors.formats.decoding import HEAD_BYTES, Blocks
from connectors.formats.dialect import find_quoting, numbered, split_rows
from connectors.formats.grid import column_key, grid_table, plan_layout
from connectors.formats.header import SEARCHED_ROWS, choose_header, filled, rows_with_text
from connectors.formats.limits import MAX_COLUMNS, MAX_ROW_BYTES, MAX_ROWS
from connectors.formats.quoting import Quoting
from connectors.formats.refusals import Refusal, row_too_long, too_many_rows, too_wide

_BLOCK_CELLS = 8_000_000
_NEARLY_ALL = 0.999  # A share of 1 marks the end of the text.
_FIRST_ROWS = 20_000
_ROWS_BELOW = 30
_FIRST_BYTES = 64_000
_BLOCKS_AHEAD = 6

# Excel obeys this line and does not show it, so it is not counted as a row.
_SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n"\x00\x80-\xff])"?[,;\t]*(?:\r\n?|\n|$)', re.IGNORECASE)


@formats.register("delimited")
class Delimited:
    evidence = Evidence.TEXT

    def recognises(self, file: File) -> bool:
        return file.opening is not None

    def read(self, file: File) -> FileTable:
        text, head = file.text, b""
        for block, _ in text.blocks():
            head += block
            if len(head.strip().splitlines()) > 2 or len(head) > MAX_ROW_BYTES:
                break
        declared = _SEPARATOR_LINE.match(head)
        skipped = declared.end() if declared else 0
        separator = file.options.separator or (declared[1].decode() if declared else None)
        quoting = find_quoting(head[skipped:], separator, file.options)

        def blocks() -> Blocks:
            first, share = next(rest := text.blocks())
            return chain([(first[skipped:], share)], rest)

        rows = _first_rows(quoting.pieces(blocks()), quoting, file.options)
        layout = plan_layout(rows, file.options)
        usual_width = min(Counter(len(cells) for _, cells in rows if cells).most_common(1)[0][0], MAX_COLUMNS)
        header_width = next((len(cells) for number, cells in rows if number == layout.header_row), 0)
        if header_width > len(layout.columns) and (file.size > HEAD_BYTES or len(rows) >= _FIRST_ROWS):
            # An edge column without a name may have its first value far down.
            grid = islice(_Parser(quoting, header_width, usual_width).grid(blocks()), _BLOCKS_AHEAD)
            under_header = pl.selectors.by_name(*map(column_key, range(header_width)), require_all=False)
            layout = plan_layout(rows, file.options, [block.select(ROW, under_header) for block, _ in grid])
        parser = _Parser(quoting, max(layout.columns) + 1, usual_width)
        table = grid_table(file, rows, layout, lambda: parser.grid(blocks()), quoting.separator)
        table.streams = True
        return table


def _has_plain_header(rows: list[Row], options: ReadOptions) -> bool:
    """It names every column and no row is blank, so that further rows could not change the layout."""
    width = len(rows[0][1])
    is_even = all(len(cells) == width for _, cells in rows) and len(rows_with_text(rows)) == len(rows)
    return is_even and options.has_header and len(filled(rows[choose_header(rows, options)][1])) == width


def _first_rows(pieces: Iterator[tuple[memoryview, float]], quoting: Quoting, options: ReadOptions) -> list[Row]:
    wanted = SEARCHED_ROWS + (options.header_row or 0)
    opening = _opening_rows(pieces, quoting, wanted)
    rows = list(islice(opening, wanted + _ROWS_BELOW))
    if len(rows) == wanted + _ROWS_BELOW and not _has_plain_header(rows, options):
        rows += islice(opening, _FIRST_ROWS)
    if min((len(cells) for _, cells in rows if any(cells)), default=0) > 4 * MAX_COLUMNS:
        raise too_wide()
    return rows


def _opening_rows(pieces: Iterator[tuple[memoryview, float]], quoting: Quoting, wanted: int) -> Iterator[Row]:
    number = size = 0
    try:
        for piece, _ in pieces:
            for row in numbered(split_rows(str(piece, "utf-8"), quoting), number + 1):
                number = row[0]
                yield row
            size += len(piece)
            # A short file is looked at to its end, where an unclosed quote would show.
            if (number >= wanted and size > _FIRST_BYTES) or size > MAX_ROW_BYTES:
                break
    except Refusal as refusal:
        raise _located(refusal, number + 1) from None


def _located(refusal: Refusal, row: int) -> Refusal:
    # Text is decoded a block ahead of the rows.
    return refusal if refusal.code == "unreadable_text" else refusal.at_row(row)


class _Parser:
    """Arrow parses the rows of the usual width. The others are split in Python and put back in their places."""

    def __init__(self, quoting: Quoting, kept_width: int, usual_width: int) -> None:
        self._quoting = quoting
        self._kept_width = kept_width
        self._keys = [column_key(index) for index in range(usual_width)]

    def grid(self, blocks: Blocks) -> Batches:
        next_row = 1
        try:
            for piece, share in self._quoting.pieces(self._bounded(blocks)):
                block = self._parse(piece, next_row)
                next_row += block.height
                yield block, share
        except Refusal as refusal:
            raise _located(refusal, next_row) from None

    def _bounded(self, blocks: Blocks) -> Blocks:
        """Short and blank lines are padded to the table's width, so a block with very many of them is halved."""
        import numpy as np

        width = max(self._kept_width, len(self._keys))
        for block, share in blocks:
            codes = np.frombuffer(block, np.uint8)
            # In stretches that stay in the processor's cache.
            stretches = np.array_split(codes, len(block) // HEAD_BYTES + 1)
            counts = (sum(np.count_nonzero(stretch == end) for stretch in stretches) for end in b"\n\r")
            lines = next(counts) or next(counts)
            if lines * width <= _BLOCK_CELLS:
                yield block, share
            else:
                middle = len(block) // 2
                yield from self._bounded(iter([(block[:middle], min(share, _NEARLY_ALL)), (block[middle:], share)]))

    def _parse(self, piece: memoryview, first_row: int) -> pl.DataFrame:
        import numpy as np
        import pyarrow as pa
        from pyarrow import csv

        odd_rows: dict[int, str] = {}

        def set_aside(row: csv.InvalidRow) -> str:
            odd_rows[first_row + row.number - 1] = row.text
            return "skip"

        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(piece)),
            csv.ReadOptions(column_names=self._keys, use_threads=False, block_size=len(piece) + 1),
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
        end = first_row + table.num_rows + len(odd_rows)
        if end > MAX_ROWS:
            raise too_many_rows()
        numbers = pl.Series(ROW, np.arange(first_row, end, dtype=np.uint32))
        block = pl.DataFrame(table)
        if odd_rows:
            odd = self._parse_odd(odd_rows)
            usual = block.with_columns(numbers.filter(~numbers.is_in(odd[ROW].implode())))
            block = pl.concat([usual, odd], how="diagonal").sort(ROW)
        else:
            block = block.hstack([numbers])
        if (
            len(piece) > MAX_ROW_BYTES
            and block.select(pl.sum_horizontal(pl.col(pl.String).str.len_bytes()).max() > MAX_ROW_BYTES).item()
        ):
            raise row_too_long()
        return block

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
