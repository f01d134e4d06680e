"""Sheets that are read whole: those of workbooks, and the tables of HTML pages."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice, repeat, zip_longest

import polars as pl

from config.core.sources import FAULT, FAULT_VALUE, ROW
from connectors.formats.base import Batches, File, FileTable, Row, find_sheet
from connectors.formats.cells import text_column
from connectors.formats.grid import Merge, column_key, grid_table, plan_layout
from connectors.formats.header import SEARCHED_ROWS
from connectors.formats.limits import MAX_COLUMNS, MAX_SHEET_CELLS
from connectors.formats.other_sheets import unread_sheets
from connectors.formats.refusals import CALCULATE, Refusal, empty, over_limit, too_wide

_BLOCK_CELLS = 400_000
_COVER_LINES = 10
_UNCALCULATED = f"A formula in this row has no saved result. {CALCULATE}"


@dataclass
class Sheet:
    rows: Iterable[Sequence[object]]
    """From row 1 on. An empty cell is None."""
    width: int
    """It may grow while the rows are taken."""
    first_column: int = 0
    merges: Collection[Merge] = ()
    uncalculated: dict[int, str] = field(default_factory=dict)
    """A formula without a result, by row number."""


Load = Callable[[str], Sheet]


class SheetBuilder:
    """Lays out cells that come one by one, and may span several rows and columns."""

    def __init__(self) -> None:
        self.rows: list[list[object]] = []
        self.uncalculated: dict[int, str] = {}
        self._width = 0
        self._merges: list[Merge] = []
        self._covered_until: dict[int, int] = {}

    def start_row(self, number: int = 0) -> None:
        check_extent(max(number, len(self.rows) + 1), self._width or 1)
        self.rows += ([] for _ in range(max(number - len(self.rows), 1)))

    def add_cell(self, value: object, across: int, down: int, column: int | None = None) -> None:
        if not self.rows:
            self.start_row()
        number, row = len(self.rows), self.rows[-1]
        if across == down == 1 and not column and not self._covered_until and len(row) < self._width:
            row.append(value)
            return
        column = max(len(row), column or 0)
        while self._covered_until.get(column, 0) >= number:
            column += 1
        self._width = max(self._width, column + across)
        check_extent(number, self._width)
        row += [*repeat(None, column - len(row)), value, *repeat(None, across - 1)]
        if across > 1 or down > 1:
            self._merges.append(merge := Merge(range(number, number + down), range(column, column + across)))
            self._covered_until |= dict.fromkeys(merge.columns, merge.rows[-1])

    def sheet(self) -> Sheet:
        return Sheet(self.rows, self._width, merges=self._merges, uncalculated=self.uncalculated)


def check_extent(height: int, width: int) -> None:
    if width > MAX_COLUMNS:
        raise too_wide()
    if height * width > MAX_SHEET_CELLS:
        raise too_many_cells()


def too_many_cells() -> Refusal:
    return over_limit(
        f"has a sheet that spans more than {MAX_SHEET_CELLS:,} cells, which is the limit",
        "Delete any stray cells far from the table, or save the sheet as CSV.",
    )


def top_height(file: File) -> int:
    """How many of a sheet's rows settle its header."""
    return 2 * SEARCHED_ROWS + (file.options.header_row or 0)


def sheet_table(file: File, sheets: list[str], defaults: list[str], load: Load, peek: Load | None = None) -> FileTable:
    """The chosen sheet, or else the first of `defaults` that has more in it than a few words.

    `peek` is a cheaper `load` that may leave out what is below `top_height`.
    """
    wanted = file.options.sheet
    cover = None
    for name in defaults if wanted is None else [find_sheet(wanted, sheets)]:
        sheet = load(name)
        if blocks := _blocks(sheet):
            table = _table(file, sheet, blocks)
            table.sheets, table.sheet = sheets, name
            if not _is_cover(table):
                others = [other for other in defaults if other != name and wanted is None]
                found = ((other, _header(file, peek or load, other)) for other in others)
                headers = {other: header for other, header in found if header is not None}
                table.unread = unread_sheets(file.options, name, {name: table.columns} | headers)
                return table
            cover = cover or table
    if cover:
        return cover
    if wanted is None:
        raise empty()
    raise Refusal("empty_file", f'has nothing in the sheet "{wanted}"', "Choose another sheet.", sheets)


def _header(file: File, load: Load, name: str) -> list[str] | None:
    """Of a sheet that is not read. None if it has no rows."""
    try:
        sheet = load(name)
        sheet.rows = islice(sheet.rows, top_height(file))
        table = _table(file, sheet, blocks) if (blocks := _blocks(sheet)) else None
    except Refusal:  # Its faults must not stop the sheet that is wanted.
        return []
    return table.columns if table and blocks[-1][ROW][-1] > (table.header_row or 0) else None


def _is_cover(table: FileTable) -> bool:
    """Whether the sheet holds only a few lines of prose, like "Exported on 1 March"."""
    lines = [" ".join(filter(None, cells)) for _, cells in table.top_rows]
    is_prose = all(len(line.split()) > 1 for line in lines) and len(lines[0].split()) > 2
    return len(table.columns) == 1 and len(lines) <= _COVER_LINES and is_prose


def _blocks(sheet: Sheet) -> list[pl.DataFrame]:
    check_extent(1, sheet.width)
    blocks = []
    rows, first_row = iter(sheet.rows), 1
    while part := list(islice(rows, _BLOCK_CELLS // max(sheet.width, 1))):
        columns = enumerate(zip_longest(*part), sheet.first_column)
        block = pl.DataFrame([series for index, cells in columns for series in text_column(column_key(index), cells)])
        if block.width:
            block = block.with_row_index(ROW, first_row)
            block = block.filter(pl.any_horizontal(pl.col(pl.String).str.strip_chars_start() != ""))
        if block.height:
            blocks.append(_with_faults(block, sheet.uncalculated))
        first_row += len(part)
    return blocks


def _with_faults(block: pl.DataFrame, uncalculated: dict[int, str]) -> pl.DataFrame:
    if not uncalculated:
        return block
    formulas = pl.Series(FAULT_VALUE, [uncalculated.get(row) for row in block[ROW]], dtype=pl.String)
    return block.with_columns(formulas, pl.when(formulas.is_not_null()).then(pl.lit(_UNCALCULATED)).alias(FAULT))


def _table(file: File, sheet: Sheet, blocks: list[pl.DataFrame]) -> FileTable:
    def read() -> Batches:
        return ((block, done / len(blocks)) for done, block in enumerate(blocks, 1))

    wanted = top_height(file)
    keys = [column_key(position) for position in range(sheet.first_column + sheet.width)]
    first = (row for block in blocks for row in block.head(wanted).iter_rows(named=True))
    rows: list[Row] = [(row[ROW], [row.get(key) for key in keys]) for row in islice(first, wanted)]
    return grid_table(file, rows, plan_layout(rows, file.options, blocks, sheet.merges), read)
