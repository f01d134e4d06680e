"""Whichever parser takes a piece, and wherever the pieces end, the cells are the same."""

import csv
import io
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from config.core.sources import ROW
from connectors.formats import parsing, quoting, strict_rows
from connectors.formats.parsing import Parser
from connectors.formats.quoting import Quoting
from connectors.formats.refusals import Refusal

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
WIDTH = 3
PARTS = [*',,,\n\n\r"aé \\#\0\ufeff', "\r\n", '""', '"a,\n"', '"b\r"']


def grid(text, *, by_polars, block_bytes=10**9, separator=","):
    """The filled cells of each row by its number, or the refusal."""
    content = text.encode()
    starts = range(0, len(content), block_bytes)
    blocks = [(content[start : start + block_bytes], min(1, (start + block_bytes) / len(content))) for start in starts]
    with patch.object(quoting, "LARGE_BYTES", 0 if by_polars else 10**9):
        try:
            parsed = [block for block, _ in Parser(Quoting(separator), WIDTH, WIDTH).grid(iter(blocks))]
        except Refusal as refusal:
            return refusal.code
    rows = pl.concat(parsed, how="diagonal").to_dicts()
    return {row.pop(ROW): {int(key): cell for key, cell in row.items() if cell is not None} for row in rows}


@seeded
@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=14).map("".join), st.sampled_from([4, 9, 100]))
@example("x^,starts,like zlib\n", 100)
@example("a,b,c\n1,2,3,surplus\n", 100)
@example("a,b,c\r1,2,3\n", 100)
@example('\n\na\n"",b,""\r\n\r\n', 100)
def test_any_text_gives_the_same_with_polars_as_without(text, block_bytes):
    assert grid(text, by_polars=True, block_bytes=block_bytes) == grid(text, by_polars=False, block_bytes=block_bytes)


@seeded
@given(
    rows=st.lists(st.lists(st.text('a1 ,;"\r\n\ufeff\0', max_size=4), max_size=WIDTH), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t1"),
    style=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block_bytes=st.integers(3, 200),
    by_polars=st.booleans(),
)
@example([["\ufeffa", "b", "c"]], ",", csv.QUOTE_MINIMAL, 200, False)
def test_written_rows_come_back(rows, separator, style, block_bytes, by_polars):
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=style).writerows(rows)
    wanted = {number: {place: cell for place, cell in enumerate(row) if cell} for number, row in enumerate(rows, 1)}
    assert grid(text.getvalue(), by_polars=by_polars, block_bytes=block_bytes, separator=separator) == wanted


def test_strict_text_needs_no_other_parser(monkeypatch):
    monkeypatch.delattr(parsing, "csv")
    monkeypatch.setattr(strict_rows, "_CACHED_BYTES", 64)
    text = '1,"two\nlines, ""quoted""",""\r\n\r\nshort\r\n' * 40
    found = grid(text, by_polars=True, block_bytes=333)
    assert list(found.values()) == [{0: "1", 1: 'two\nlines, "quoted"'}, {}, {0: "short"}] * 40


@pytest.mark.parametrize("line", ['"a\n"\n', '5" pipe\n', "a\r"])
def test_very_many_short_lines_come_in_small_blocks(line, monkeypatch):
    monkeypatch.setattr(parsing, "_BLOCK_CELLS", 100 * WIDTH)
    monkeypatch.setattr(quoting, "LARGE_BYTES", 0)
    blocks = list(Parser(Quoting(","), WIDTH, 1).grid(iter([(line.encode() * 1000, 1.0)])))
    assert max(block.height for block, _ in blocks) <= 101
    assert pl.concat(block for block, _ in blocks).rows() == [(line[:-1].strip('"'), row) for row in range(1, 1001)]
