"""Random tables, written in random ways, come back the same."""

import csv
import io
import json
from contextlib import suppress
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from config.core.errors import HeadraceError
from connectors.formats import decoding
from tests.connectors.formats.conftest import xlsx
from tests.connectors.formats.test_reading import SEALED

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
NAMES = ["id", "First name", "Straße", "price (net)", "e-mail", "Notes"]
texts = st.text("ab1 ,;|\t\"'\\\r\né🙂", max_size=8)


@st.composite
def tables(draw, cells=texts):
    header = draw(st.lists(st.sampled_from(NAMES), min_size=2, unique=True))
    return header, draw(st.lists(st.lists(cells, min_size=len(header), max_size=len(header)), max_size=25))


def not_blank(rows, first_number):
    kept = {number: row for number, row in enumerate(rows, first_number) if "".join(row).strip()}
    return list(kept), [[cell or None for cell in row] for row in kept.values()]


@seeded
@given(
    table=tables(),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from([[], [[]], [["Monthly report"], []]]),
    block_bytes=st.integers(5, 300),
    drops_empty_ends=st.booleans(),
)
def test_delimited_text(read, table, separator, quoting, line_end, encoding, title, block_bytes, drops_empty_ends):
    header, rows = table
    lines = []
    for row in [*title, header, *rows]:
        while drops_empty_ends and row and not row[-1]:
            row = row[:-1]
        csv.writer(line := io.StringIO(), delimiter=separator, quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n"))
    with patch.multiple(decoding, HEAD_BYTES=256, BLOCK_BYTES=block_bytes):
        result = read(line_end.join(lines).encode(encoding))
    assert (result.columns, result.faults) == (header, {})
    assert (result.numbers, result.rows) == not_blank(rows, len(title) + 2)


@settings(seeded, max_examples=50)
@given(tables(st.text("ab1 ,<&\né", max_size=5) | st.integers(-(10**14), 10**14)))
def test_workbooks(read, table):
    header, rows = table
    result = read(xlsx([header, *rows]))
    assert (result.numbers, result.rows) == not_blank([list(map(str, row)) for row in rows], 2)


@seeded
@given(tables(texts | st.integers()), st.booleans())
def test_json(read, table, as_lines):
    header, rows = table
    rows = [[number, *row] for number, row in enumerate([header, *rows])]
    records = [dict(zip(["n", *header], row, strict=True)) for row in rows]
    result = read("\n".join(map(json.dumps, records)) if as_lines else json.dumps({"data": records}))
    assert result.rows == [[str(cell) or None for cell in row] for row in rows]


@seeded
@given(st.sampled_from([*SEALED.values(), b'id;name\r\n1;"Ann"\r\n']), st.integers(0, 9_999), st.binary(max_size=4))
def test_a_corrupted_file_is_read_or_refused_but_never_crashes(read, content, place, junk):
    place %= len(content)
    with suppress(HeadraceError):
        assert read(content[:place] + junk + content[place + max(len(junk), 1) :]).columns
