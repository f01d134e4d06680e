"""Skimming finds what reading the whole file finds, under the same row numbers."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from config.core.sources import ROW
from connectors.formats import skimming
from connectors.formats.base import ReadOptions
from connectors.formats.needles import Needle
from connectors.formats.reading import open_table
from connectors.formats.skimming import NotSkimmable, Place, Skimmer

PIECES = st.sampled_from(["a", "Zoë", "ZOË", "7", " ", ",", ";", '"', "\n", "\r\n", "x" * 70])
CELLS = st.lists(PIECES, max_size=3).map("".join)
ROWS = st.lists(st.lists(CELLS, max_size=4), min_size=5, max_size=40)


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    monkeypatch.setattr(skimming, "STRETCH_BYTES", 1000)


def holding(batches, needle):
    return [
        (row[ROW], row["id"], row["name"], row["note"])
        for batch in batches
        if batch is not None
        for row in batch.filter(needle.marks(batch["name"]) | needle.marks(batch["note"])).iter_rows(named=True)
    ]


def both_ways(content, wanted, **options):
    needle, options = Needle(wanted), ReadOptions(expected_columns=["id", "name", "note"], **options)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "file")).write_bytes(content)
        with open_table(path, "file", options) as table:
            read = holding(table.batches(), needle)
        assert skimming.is_bare(path, options)
        assert skimming.may_hold(path, needle) or not read
        stretches = Skimmer(path, "file", options, Path(folder)).batches(needle, Place())
        return holding((batch for batch, _ in stretches), needle), read


@settings(max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    rows=ROWS,
    separator=st.sampled_from(",;\t"),
    line_break=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252"]),
    title=st.sampled_from(["", "Staff list\n\n"]),
    quotes_all=st.booleans(),
    wanted=st.sampled_from(["zoë", '"a', "7", "XXXXX", "a,"]),
)
def test_any_well_quoted_file(rows, separator, line_break, encoding, title, quotes_all, wanted):
    def written(cell):
        return '"' + cell.replace('"', '""') + '"' if quotes_all or {*cell} & {*'"\r\n', separator} else cell

    lines = [separator.join(map(written, row)) for row in [["id", "name", "note"], *[["1", "a", "b"]] * 3, *rows * 4]]
    content = (title + line_break.join(lines)).encode(encoding)
    skimmed, read = both_ways(content, wanted, separator=separator, encoding=encoding)
    assert skimmed == read


def test_a_code_page_that_shows_only_far_down():
    content = "id,name,note\n" + "1,Ada,plain\n" * 30_000 + "2,Müller,Größe über alles\n" * 3
    skimmed, read = both_ways(content.encode("cp1252"), "MÜLLER")
    assert [row for row, *_ in skimmed] == [30_002, 30_003, 30_004]
    assert skimmed == read


@pytest.mark.parametrize("odd", ['2,5" pipe,x', '2,"Big" Tony,x', '2, "a, b",x', '2,5" by 7" frame,x'])
def test_it_leaves_doubtful_quotes_to_the_reader(odd):
    filler = "1,Ada,plain\n" * 200
    with pytest.raises(NotSkimmable):
        both_ways(f"id,name,note\n{filler}{odd}\n{filler}3,Lin,x\n".encode(), "lin")
