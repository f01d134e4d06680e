import gzip
import io
import random
import tempfile
from itertools import count

import polars as pl
import pytest

from connectors.formats import reading
from connectors.formats.limits import MB, SMALL_UNPACKED_BYTES
from connectors.formats.reading import open_table
from connectors.formats.sample import take_sample
from tests.connectors.formats.conftest import xlsx, zipped

CSV = b"id,name\n1,Ann\n"
pl.DataFrame({"id": [1], "name": ["Ann"]}).write_parquet(_buffer := io.BytesIO())
SEALED = {
    "xlsx": xlsx([["id", "name"], [1, "Ann"]]),
    "parquet": _buffer.getvalue(),
    "json": b'[{"id": 1, "name": "Ann"}]',
    "xml": b"<rows><row><id>1</id><name>Ann</name></row></rows>",
    "html": b"<table><tr><td>id<td>name<tr><td>1<td>Ann</table>",
    "gzip": gzip.compress(CSV),
    "zip": zipped({"a.csv": CSV}),
}
LONG = "id,name\n" + "".join(f"{number},customer {number}\n" for number in range(9_000)) + "9000,Zoë\n"


@pytest.mark.parametrize("kind", SEALED)
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda content: zipped({"export/data": content})])
def test_every_format_is_known_by_its_content_also_when_packed(read, kind, pack):
    result = read(pack(SEALED[kind]), name="misleading.pdf")
    assert (result.columns, result.rows) == (["id", "name"], [["1", "Ann"]])


@pytest.mark.parametrize("kind", SEALED)
def test_a_file_that_is_cut_short_is_refused(refused, kind):
    assert refused(SEALED[kind][:-9]).code == "damaged_file"


# A workbook's bytes and size change with the time, and all processes must name their tests alike.
@pytest.mark.parametrize(
    "content", [b"", b" \r\n\n", b"\xef\xbb\xbf", b",,\n,,\n", b"sep=;\n", gzip.compress(b""), xlsx([])], ids=count()
)
def test_empty_files(refused, content):
    assert refused(content).code == "empty_file"


@pytest.mark.parametrize(
    "content",
    [
        b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\n",
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40),
        random.Random(1).randbytes(5_000),
        bytes(5_000),
        b"```csv\nid,name\n```",
        b"<!doctype html><html><body>Please log in</body></html>",
        zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": "<document/>"}),
        zipped({"photo.jpg": "x"}),
    ],
    ids=count(),
)
def test_files_that_hold_no_table(refused, content):
    assert refused(content).code == "not_a_table"


def test_a_second_data_file_in_a_zip_is_never_passed_over(read, refused):
    content = zipped({"a.csv": CSV, "b.xlsx": SEALED["xlsx"], "README.txt": "Hello", "__MACOSX/._a.csv": "x"})
    error = refused(content)
    assert (error.code, error.sheets) == ("several_tables", ["a.csv", "b.xlsx"])
    assert read(content, sheet="a.csv").table.sheet == "a.csv"
    table = read(content, sheet="b.xlsx").table
    assert (table.sheet, table.sheets) == ("b.xlsx/Sheet", ["a.csv", "b.xlsx/Sheet"])
    assert read(content, sheet=table.sheet).rows == [["1", "Ann"]]


def test_an_encrypted_zip_is_refused(refused):
    content = bytearray(SEALED["zip"])
    content[content.index(b"PK\x01\x02") + 8] |= 1
    assert refused(bytes(content)).code == "password_protected"


def test_packing_limits(refused):
    assert "times its size" in str(refused(gzip.compress(b"0" * MB) * (SMALL_UNPACKED_BYTES // MB + 1)))
    assert "times over" in str(refused(gzip.compress(gzip.compress(gzip.compress(SEALED["gzip"])))))


def test_the_size_limit(refused, monkeypatch):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 5)
    assert refused(CSV).code == "over_limit"


def test_unpacked_files_last_only_while_the_table_is_open(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with open_table(stored(SEALED["zip"]), "a.zip"):
        assert any(tmp_path.iterdir())
    assert not any(tmp_path.iterdir())


def test_every_pass_gives_the_same_batches_and_tells_its_progress(stored, small_blocks):
    with open_table(stored(LONG.encode("cp1252")), "long.csv") as table:
        first, second = ([(batch.rows(), table.share_read) for batch in table.batches()] for _ in range(2))
    shares = [share for _, share in first]
    assert first == second
    assert shares == sorted(shares)
    assert shares[0] < 0.1 < shares[-1] == 1


def test_a_sample_counts_the_rest_or_leaves_it_unread(stored, small_blocks):
    with open_table(stored(LONG), "long.csv") as table:
        uncounted = take_sample(table, 500, count=False)
        assert (uncounted.frame.height, uncounted.row_count) == (500, None)
        assert table.share_read < 0.2
        assert take_sample(table, 500).row_count == 9_001
        assert take_sample(table, 9_001, count=False).row_count == 9_001
