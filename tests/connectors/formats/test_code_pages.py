import pytest

from connectors.formats.base import ReadOptions, Stack
from connectors.formats.guessing import CodePageInDoubt, Hints
from connectors.formats.reading import open_table
from tests.connectors.formats.conftest import zipped

DOUBTFUL = "name\nGiosuè\n".encode("cp1252")


@pytest.fixture
def surely(stored):
    def surely(content, stack=None, **hints):
        options = ReadOptions(stack=stack).with_hints(Hints(must_be_sure=True, **hints))
        with open_table(stored(content), "people", options) as table:
            return [name for batch in table.batches() for name in batch["name"]], table.guesser.settled

    return surely


NAMES = ["Müller", "José", "Genève", "Peña", "Søren", "São Paulo", "Straße", "Åsa", "Zoë", "MÜLLER"]
SIGNS = ["€5", "£5", "“Big” Tony", "it’s", "20 °C", "5\xa0000", "Price£", "Ø 20", "5 µg", "2 m³"]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *(("cp1252", name) for name in [*NAMES, *SIGNS, " ".join(NAMES + SIGNS)]),
        ("cp1250", "Dvořák"),
        ("cp1250", "Łukasz Wałęsa"),
        ("cp1250", "Michał Kamiński"),
        ("cp1250", "KOVAČIĆ"),
        ("cp1254", "Ayşe Yılmaz Doğan"),
        ("cp850", "Müller"),
        ("cp852", "Małgorzata Wójcik"),
        ("mac-roman", "Müller Genève"),
        ("cp1251", "ИВАН ПЕТРОВ"),
        ("koi8-r", "Иван Петров"),
        ("cp1253", "Γιώργος"),
    ],
)
def test_a_name_is_enough_where_only_one_reading_makes_sense(surely, encoding, name):
    assert surely(f"name\n{name}\n".encode(encoding))[0] == [name]


@pytest.mark.parametrize(
    "content",
    [DOUBTFUL, zipped({"a.csv": DOUBTFUL}), b"name\n" + b"Ann\n" * 2_000 + DOUBTFUL[5:], b'[{"name": "Giosu\xe8"}]'],
    ids=["plain", "zipped", "late", "JSON"],
)
def test_a_doubt_shows_each_reading_and_is_ended_by_the_answer(surely, read, small_blocks, content):
    with pytest.raises(CodePageInDoubt) as doubt:
        surely(content)
    assert doubt.value.choices == {
        "cp1252": "Western (Windows): Giosuè",
        "cp1250": "Central European (Windows): Giosuč",
    }
    names, settled = surely(content, answers={"people": "cp1250"})
    assert (names[-1], settled) == ("Giosuč", "cp1250")
    assert read(content).rows[-1] == ["Giosuè"]


def test_the_usual_code_page_ends_a_doubt_but_garbles_no_clear_file(surely):
    assert surely(DOUBTFUL, usual="cp1250") == (["Giosuč"], "cp1250")
    assert surely("name\nWałęsa\n".encode("cp1250"), usual="cp1252") == (["Wałęsa"], "cp1250")
    assert surely("name\nZoë\n".encode(), usual="cp1250") == (["Zoë"], "cp1250")


def test_letters_that_many_code_pages_share_settle_none(surely):
    assert surely("name\nMüller\n".encode("cp1250")) == (["Müller"], None)
    assert surely("name\nGenève\n".encode("cp1252")) == (["Genève"], "cp1252")


def test_the_first_letter_that_tells_code_pages_apart_may_come_late(surely, small_blocks):
    names, settled = surely(("name\n" + "Müller\n" * 3_000 + "Dvořák\n").encode("cp1250"))
    assert (names[0], names[-1], settled) == ("Müller", "Dvořák", "cp1250")


def test_each_file_of_a_stack_has_its_own_code_page_and_one_answer_serves_the_next(surely):
    stack = zipped({"a.csv": "name\nMüller\n".encode("cp850"), "b.csv": DOUBTFUL, "c.csv": DOUBTFUL})
    with pytest.raises(CodePageInDoubt, match=r"b\.csv"):
        surely(stack, Stack())
    assert surely(stack, Stack(), answers={"b.csv": "cp1250"}) == (["Müller", "Giosuč", "Giosuč"], None)
