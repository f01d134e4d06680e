"""CSV, TSV and other delimited text: whatever no other format recognises."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import polars as pl

from config.core.sources import ROW
from connectors.formats.base import Evidence, File, FileTable, ReadOptions, Row, formats
from connectors.formats.decoding import HEAD_BYTES, Blocks
from connectors.formats.dialect import find_quoting, numbered, split_rows
from connectors.formats.grid import column_key, grid_table, plan_layout
from connectors.formats.header import SEARCHED_ROWS, choose_header, filled, rows_with_text
from connectors.formats.limits import MAX_COLUMNS, MAX_ROW_BYTES
from connectors.formats.parsing import Parser, located
from connectors.formats.quoting import Piece, Quoting
from connectors.formats.refusals import Refusal, too_wide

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
            grid = islice(Parser(quoting, header_width, usual_width).grid(blocks()), _BLOCKS_AHEAD)
            under_header = pl.selectors.by_name(*map(column_key, range(header_width)), require_all=False)
            layout = plan_layout(rows, file.options, [block.select(ROW, under_header) for block, _ in grid])
        parser = Parser(quoting, max(layout.columns) + 1, usual_width)
        table = grid_table(file, rows, layout, lambda: parser.grid(blocks()), quoting.separator)
        table.streams = True
        return table


def _has_plain_header(rows: list[Row], options: ReadOptions) -> bool:
    """It names every column and no row is blank, so that further rows could not change the layout."""
    width = len(rows[0][1])
    is_even = all(len(cells) == width for _, cells in rows) and len(rows_with_text(rows)) == len(rows)
    return is_even and options.has_header and len(filled(rows[choose_header(rows, options)][1])) == width


def _first_rows(pieces: Iterator[Piece], quoting: Quoting, options: ReadOptions) -> list[Row]:
    wanted = SEARCHED_ROWS + (options.header_row or 0)
    opening = _opening_rows(pieces, quoting, wanted)
    rows = list(islice(opening, wanted + _ROWS_BELOW))
    if len(rows) == wanted + _ROWS_BELOW and not _has_plain_header(rows, options):
        rows += islice(opening, _FIRST_ROWS)
    if min((len(cells) for _, cells in rows if any(cells)), default=0) > 4 * MAX_COLUMNS:
        raise too_wide()
    return rows


def _opening_rows(pieces: Iterator[Piece], quoting: Quoting, wanted: int) -> Iterator[Row]:
    number = size = 0
    try:
        for piece in pieces:
            for row in numbered(split_rows(str(piece.text, "utf-8"), quoting), number + 1):
                number = row[0]
                yield row
            size += len(piece.text)
            # A short file is looked at to its end, where an unclosed quote would show.
            if (number >= wanted and size > _FIRST_BYTES) or size > MAX_ROW_BYTES:
                break
    except Refusal as refusal:
        raise located(refusal, number + 1) from None
