"""Turns a grid of cells into a table: the same for delimited text, workbooks and HTML.

A block is a frame of consecutive rows of the grid. It has ROW, and its columns are named by `column_key`.
"""

from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from config.core.frames import constant, nulls
from config.core.sources import FAULT, FAULT_VALUE, ROW, native_mask
from connectors.formats.base import TOP_ROWS, Batches, File, FileTable, ReadOptions, Row
from connectors.formats.header import choose_header, filled, rows_with_text
from connectors.formats.limits import MAX_COLUMNS
from connectors.formats.names import distinct_names
from connectors.formats.refusals import empty, too_wide
from connectors.formats.strays import strays_above
from connectors.formats.totals import marking_totals

SURPLUS = "This row has more values than the header has columns. Look for a separator in a value that has no quotes."
STRAY = "This row stands above the header, yet looks like the rows below it. Accept it, or choose the header row."


@dataclass(frozen=True)
class Merge:
    """A merged range. Rows count from 1 and columns from 0."""

    rows: range
    columns: range


@dataclass(frozen=True)
class Layout:
    header_row: int | None
    columns: dict[int, str]
    """Names by position in the grid."""
    strays: Sequence[int] = ()
    """Rows above the header that would be a loss if they were passed over like a title."""


def column_key(position: int) -> str:
    return str(position)


def plan_layout(
    rows: list[Row], options: ReadOptions, blocks: Sequence[pl.DataFrame] = (), merges: Collection[Merge] = ()
) -> Layout:
    """`rows` are the first of the grid. `blocks` are all of it, where the format has them at hand."""
    rows = rows_with_text(rows)
    if not rows:
        raise empty()
    header_row: int | None = None
    headers: dict[int, str] = {}
    strays: list[int] = []
    if options.has_header:
        index = choose_header(rows, options)
        header_row, cells = rows[index]
        headers = filled(cells)
        if header_row != options.header_row:
            strays = [number for number, _ in strays_above(rows, index)]
        if merges:
            header_row, headers = _merged_headers(rows, index, merges, options)
        # The values of a row that is longer than the header are surplus: they make no column.
        has_gaps = len(headers) < len(cells) or bool(merges)
        rows = [row for row in rows[index + 1 :] if len(row[1]) <= len(cells)] if has_gaps else []
    used = set(headers) | _used_in_blocks(blocks, header_row or 0, headers)
    if not blocks:
        used.update(position for _, cells in rows for position, cell in enumerate(cells) if cell and cell.strip())
    if max(used) - min(used) >= MAX_COLUMNS:
        raise too_wide()
    positions = range(min(used), max(used) + 1)
    return Layout(header_row, distinct_names({position: headers.get(position) for position in positions}), strays)


def grid_table(
    file: File, rows: list[Row], layout: Layout, blocks: Callable[[], Batches], separator: str = ", "
) -> FileTable:
    def read() -> Batches:
        for block, share in blocks():
            if layout.header_row and block.height and block[ROW][0] <= layout.header_row:
                if (strays := block.filter(pl.col(ROW).is_in(layout.strays))).height:
                    faults = {FAULT: pl.lit(STRAY), FAULT_VALUE: pl.lit(None, pl.String)}
                    yield _batch(strays, layout, separator).with_columns(**faults), share
                block = block.slice(bisect_right(block[ROW], layout.header_row))
            yield _batch(block, layout, separator), share

    top_rows = [(number, cells[:MAX_COLUMNS]) for number, cells in rows_with_text(rows[: 50 * TOP_ROWS])[:TOP_ROWS]]
    columns = list(layout.columns.values())
    marked = partial(marking_totals, read, columns, file.options.totals)
    return FileTable(
        file.name, columns, marked, header_row=layout.header_row, top_rows=top_rows, first_column=min(layout.columns)
    )


def _used_in_blocks(blocks: Sequence[pl.DataFrame], header_row: int, named: Collection[int]) -> set[int]:
    return {
        int(key)
        for block in blocks
        for key in _cell_keys(block)
        if int(key) not in named and block.select((_has_text(key) & (pl.col(ROW) > header_row)).any()).item()
    }


def _merged_headers(
    rows: list[Row], index: int, merges: Collection[Merge], options: ReadOptions
) -> tuple[int, dict[int, str]]:
    """The last row and the names of a header with tiers, such as "Q1" above "Plan" and "Actual"."""
    number = rows[index][0]
    starting = [merge for merge in merges if merge.rows.start == number and len(merge.rows) + len(merge.columns) > 2]
    # A name that reaches down beside a group shows that the next row is the header's lower tier.
    deep = [merge for merge in starting if len(merge.rows) > 1]
    if deep and options.header_row is None:
        number = min(merge.rows[-1] for merge in deep)
    texts = {row: filled(cells) for row, cells in rows[: index + TOP_ROWS]}
    own = texts.get(number, {})
    headers = dict(own)
    names = [name.casefold() for name in own.values()]
    for merge in merges:
        group = texts.get(merge.rows.start, {}).get(merge.columns.start)
        if group and number in merge.rows:
            headers |= dict.fromkeys(merge.columns[:MAX_COLUMNS], group)
        elif group and merge.rows.stop == number and len(merge.columns) < len(own) + len(deep):
            repeated = [column for column in own if column in merge.columns and names.count(own[column].casefold()) > 1]
            headers |= {column: f"{group} {own[column]}" for column in repeated}
    if number > rows[index][0]:
        headers = texts[rows[index][0]] | headers
    return number, headers


def _batch(block: pl.DataFrame, layout: Layout, separator: str) -> pl.DataFrame:
    block = _without_blank_rows(block)
    present = {column.name: column for column in block}
    kept = {column_key(position): name for position, name in layout.columns.items()}
    nothing = nulls(pl.String, block.height)
    columns = [present.get(key, nothing).alias(name) for key, name in kept.items()]
    columns += [present[native_mask(key)].alias(native_mask(kept[key])) for key in kept if native_mask(key) in present]
    columns += [present[name] for name in (ROW, FAULT, FAULT_VALUE) if name in present]
    outside = [key for key in _cell_keys(block) if key not in kept and present[key].null_count() < block.height]
    if outside:
        surplus = pl.concat_str(
            [pl.when(_has_text(key)).then(key) for key in outside], separator=separator, ignore_nulls=True
        )
        values = block.select(surplus.replace("", None).alias(FAULT_VALUE))
        if values[FAULT_VALUE].null_count() < block.height:
            fault = pl.when(pl.col(FAULT_VALUE).is_not_null()).then(pl.lit(SURPLUS)).alias(FAULT)
            columns += values.with_columns(fault).get_columns()
    return pl.DataFrame(columns)


def _without_blank_rows(block: pl.DataFrame) -> pl.DataFrame:
    blank = constant(True, block.height)
    # The first column or two usually show that no row is blank.
    for key in _cell_keys(block):
        # Text from "!" up to the first non-ASCII character starts with no blank, and its first bytes tell.
        if ((block[key] >= "!") & (block[key] <= "\x7f")).sum() == block.height:
            return block
        blank &= ~block.select(_has_text(key).fill_null(False)).to_series()
        if not blank.any():
            return block
    return block.filter(~blank)


def _cell_keys(block: pl.DataFrame) -> list[str]:
    return [name for name in block.columns if name.isdigit()]


def _has_text(key: str) -> pl.Expr:
    return pl.col(key).str.strip_chars_start() != ""
