import io
import time
import zipfile

import pytest

from config.core.errors import HeadraceError
from connectors.formats import limits
from tests.connectors.kinds.stores.places import BUCKETS, DIRECTORIES, Link, only

ADA, LIN = b"name\nAda\n", b"name\nLin\nMei\n"
LONG_AGO = 1_500_000_000


def test_each_file_is_taken_once_and_again_when_its_bytes_change(place, link):
    link.kind.test("input")
    assert link.fetch() == []
    assert link.notes == ['No file matches "*".']
    place.put("a.csv", ADA)
    assert link.fetch() == [("a.csv", ADA)]
    assert link.fetch() == []
    place.put("a.csv", ADA)
    place.put("b.csv", ADA)
    assert link.fetch() == [("b.csv", ADA)]
    place.put("a.csv", LIN)
    assert link.fetch() == [("a.csv", LIN)]
    assert place.files() == {"a.csv": LIN, "b.csv": ADA}


def test_patterns_choose_files(place):
    for path in ("a.csv", "B.CSV", "c.xlsx", "in/d.csv", "in/2031/e.csv", "inner/f.csv"):
        place.put(path, ADA)
    expected = {
        "*.csv": "B.CSV a.csv",
        "?.xlsx": "c.xlsx",
        "**/*.csv": "B.CSV a.csv d.csv e.csv f.csv",
        "/in/**": "d.csv e.csv",
        "in*/*.csv": "d.csv f.csv",
        "in": "d.csv",
        "in/d.csv": "d.csv",
        "tomorrow/*": "",
        "missing.csv": "",
    }
    assert {path: " ".join(Link(place).names(path)) for path in expected} == expected


@only("folder", "s3")
def test_a_variable_is_no_pattern_and_cannot_leave_the_root(place, link):
    for path in ("2031/03/[a]*.csv", "2031/03/[a]b.csv", "2031/03/a.csv"):
        place.put(path, ADA)
    assert link.names("{{month}}/{{name}}.csv", variables={"month": "2031/03", "name": "[a]*"}) == ["[a]*.csv"]
    assert link.names("**/[a]?.csv") == ["[a]b.csv"]
    with pytest.raises(HeadraceError, match=r'came out as "\.\./\*"'):
        link.fetch("{{up}}/*", variables={"up": ".."})


def test_odd_names_are_taken(place, link):
    names = sorted(["Zoë 北京.csv", "-l.csv", " a b+c&d#e?f%20.csv", "semi;colon=1.csv", 'it\'s "x".csv'])
    for name in names:
        place.put(f"Köln [1]/{name}", name.encode() + b"\n")
    assert sorted(link.fetch("*/*")) == [(name, name.encode() + b"\n") for name in names]


@only("folder", "sftp")
def test_a_name_that_is_not_utf8_is_taken(place, link):
    try:
        place.put("M\udcfcller.csv", ADA)
    except OSError:
        pytest.skip("This file system takes only UTF-8 names.")
    assert link.fetch() == [("Müller.csv", ADA)]


@only("sftp", "gcs")
def test_temporary_and_hidden_files_are_taken_only_when_asked_for(place, link):
    for path in ("a.csv.filepart", "b.tmp", ".c.csv", "~$d.xlsx", "_SUCCESS", ".staging/e.csv", "_f.csv"):
        place.put(path, ADA)
    assert link.names("**") == ["_f.csv"]
    assert link.names("*.tmp") + link.names(".staging/*") == ["b.tmp", "e.csv"]


@only(*DIRECTORIES)
def test_files_come_oldest_first_and_a_latecomer_with_an_old_time_is_not_missed(place, link):
    for name, age in {"a.csv": 1, "b.csv": 3, "c.csv": 2}.items():
        place.put(name, ADA, LONG_AGO - age)
    assert [name for name, _ in link.fetch()] == ["b.csv", "c.csv", "a.csv"]
    assert len(link.waits) == 1
    place.put("slow.csv", ADA, LONG_AGO - 1000)
    place.put("a.csv", ADA, LONG_AGO + 1000)
    assert link.names() == ["slow.csv"]
    assert (link.names(), len(link.waits)) == ([], 2)


@only(*DIRECTORIES)
def test_a_growing_file_waits_for_the_next_run_however_old_it_claims_to_be(place, link):
    place.put("done.csv", ADA)
    place.put("growing.csv", LIN[:9], LONG_AGO)
    assert link.names(meanwhile=lambda: place.put("growing.csv", LIN, LONG_AGO)) == ["done.csv"]
    assert link.notes == ['Still being written, and left for the next run: "growing.csv".']
    assert link.fetch() == [("growing.csv", LIN)]


@only("sftp")
def test_a_file_that_ends_within_a_line_is_given_longer(place, link):
    place.put("a.csv", LIN[:7])
    assert link.fetch(meanwhile=lambda: len(link.waits) == 2 and place.put("a.csv", LIN[:-1])) == []
    assert link.fetch() == [("a.csv", LIN[:-1])]
    assert link.waits == [10, 20, 10, 20]


@only("sftp")
def test_an_upload_that_stalls_between_blocks_is_left_for_a_quarter_of_an_hour(place, link, monkeypatch):
    place.put("a.csv", (LIN * 3000)[:32768])
    assert link.names() + link.names() == []
    assert "stalled" in link.notes[0]
    later = time.time() + 901
    monkeypatch.setattr(time, "time", lambda: later)
    assert link.names() == ["a.csv"]


@only("sftp")
def test_a_missing_line_break_is_a_stall_only_in_a_feed_that_never_lacked_one(place, link):
    for name in "abc":
        place.put(f"{name}.csv", ADA)
    link.fetch()
    place.put("d.csv", LIN[:-1])
    assert (link.names(), "stalled" in link.notes[0]) == ([], True)
    other = Link(place)
    assert [other.names("d.csv"), len(other.names())] == [["d.csv"], 3]
    place.put("e.csv", LIN[:-1])
    assert other.names() == ["e.csv"]


@only("folder", "sftp", "ftp", "ftps", "s3", "azure")
def test_files_that_change_or_vanish_after_the_listing_hold_up_no_other(place, link):
    for name in ("a.csv", "b.csv", "c.csv", "d.csv"):
        place.put(name, ADA)
    changes = [lambda: None, lambda: (place.put("b.csv", LIN * 50_000), place.remove("c.csv"))]
    assert link.names(after_each=lambda: changes.pop()()) == ["a.csv", "d.csv"]
    assert link.fetch() == [("b.csv", LIN * 50_000)]


@only(*BUCKETS)
def test_a_bucket_needs_no_wait_and_keeps_a_connector_to_its_folder(place):
    for path in ("acme/a.csv", "acme-two/b.csv", "c.csv"):
        place.put(path, b"name\nAda")
    link = Link(place, root="/acme")
    assert (link.names("**"), link.waits) == (["a.csv"], [])


def test_empty_and_oversized_files_are_refused_once(place, link, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(ADA))
    for name, content in {"empty.csv": b"", "large.csv": LIN, "fine.csv": ADA}.items():
        place.put(name, content)
    assert link.names() == ["fine.csv"]
    assert ['"empty.csv" is empty' in link.refusals[0], '"large.csv" is larger' in link.refusals[1]] == [True, True]
    place.put("empty.csv", ADA)
    assert (link.names(), link.refusals) == (["empty.csv"], [])


@only("ftp")
def test_a_sample_is_the_newest_file_at_once(place, link):
    with pytest.raises(HeadraceError, match="No finished file"):
        link.fetch(sample_rows=10)
    place.put("b.csv", ADA, LONG_AGO)
    place.put("a.csv", LIN, LONG_AGO + 1)
    place.put("empty.csv", b"")
    assert (link.fetch(sample_rows=10), link.waits, link.marks) == ([("a.csv", LIN)], [], {})


@only("folder", "s3")
def test_combined_files_come_whole_each_time(place, link):
    with pytest.raises(HeadraceError, match="No finished file"):
        link.fetch(combine=True)
    place.put("in/b.csv", LIN)
    place.put("in/2031/a.csv", ADA)
    link.fetch("in/**")
    [(_, content)] = link.fetch("in/**", combine=True)
    archive = zipfile.ZipFile(io.BytesIO(content))
    assert [(name, archive.read(name)) for name in archive.namelist()] == [("in/2031/a.csv", ADA), ("in/b.csv", LIN)]


@only("sftp")
def test_nothing_is_combined_while_one_file_is_written(place, link):
    place.put("a.csv", ADA)
    place.put("b.csv", ADA)
    with pytest.raises(HeadraceError, match=r'"b\.csv" is still being written'):
        link.fetch(combine=True, meanwhile=lambda: place.put("b.csv", LIN))


@only("sftp", "ftp")
def test_a_listing_of_over_a_thousand_files_is_read_to_its_end(place, link):
    for number in range(1001):
        place.put(f"{number:04}.txt", b"")
    place.put("last.csv", ADA)
    assert link.names("*.csv") == ["last.csv"]
