import pytest

from connectors.formats.base import ReadOptions, Stack
from connectors.formats.guessing import CodePageInDoubt, Hints
from connectors.formats.reading import open_table
from tests.connectors.formats.conftest import zipped

DOUBTFUL = "name\nHélène\n".encode("cp1252")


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
        ("cp1251", "Иван Петров"),
        ("koi8-r", "Иван Петров"),
        ("cp1253", "Γιώργος"),
    ],
)
def test_a_single_name_is_read_right_or_its_reading_is_offered(surely, encoding, name):
    content = f"name\n{name}\n".encode(encoding)
    try:
        names, _ = surely(content)
    except CodePageInDoubt as doubt:
        assert encoding in doubt.choices
        names, _ = surely(content, answers={"people": encoding})
    assert names == [name]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Müller"]),
        ("cp1252", ["José Muñoz"]),
        ("cp1252", ["Jürgen Weiß aus Köln", "Sören Krüger", "Bäckerei Schröder"]),
        ("cp1252", ["The tenant’s deposit", "A “large” room with a view", "Rent of £500 for the month"]),
        ("cp1251", ["Иван Петров из Москвы"]),
        ("cp932", ["すずき たろう 表"]),
    ],
)
def test_ordinary_western_text_and_other_scripts_raise_no_question(surely, encoding, names):
    assert surely("\n".join(["name", *names]).encode(encoding))[0] == names


@pytest.mark.parametrize(
    "content",
    [DOUBTFUL, zipped({"a.csv": DOUBTFUL}), b"name\n" + b"Ann\n" * 2_000 + DOUBTFUL[5:], b'[{"name": "H\xe9l\xe8ne"}]'],
    ids=["plain", "zipped", "late", "JSON"],
)
def test_a_doubt_shows_each_reading_and_is_ended_by_the_answer(surely, read, small_blocks, content):
    with pytest.raises(CodePageInDoubt) as doubt:
        surely(content)
    assert list(doubt.value.choices.items())[:2] == [
        ("cp1252", "Western (Windows): Hélène"),
        ("cp1250", "Central European (Windows): Hélčne"),
    ]
    names, settled = surely(content, answers={"people": "cp1250"})
    assert (names[-1], settled) == ("Hélčne", "cp1250")
    assert read(content).rows[-1] == ["Hélène"]


def test_the_usual_code_page_ends_a_doubt_but_garbles_no_clear_file(surely):
    assert surely(DOUBTFUL, usual="cp1250") == (["Hélčne"], "cp1250")
    assert surely(DOUBTFUL, usual="cp1252") == (["Hélène"], "cp1252")
    with pytest.raises(CodePageInDoubt, match=r"\(cp1250, cp1252"):
        surely("name\nWałęsa\n".encode("cp1250"), usual="cp1252")
    assert surely("name\nИван Петров из Москвы\n".encode("cp1251"), usual="cp1252") == (
        ["Иван Петров из Москвы"],
        "cp1251",
    )
    assert surely("name\nZoë\n".encode(), usual="cp1250") == (["Zoë"], "cp1250")


def test_readings_with_control_characters_are_not_offered(surely):
    with pytest.raises(CodePageInDoubt) as doubt:
        surely("name\nMichał Kamiński\nŁódź\n".encode("cp1250"))
    assert all(map(str.isprintable, doubt.value.choices.values()))


def test_a_code_page_that_is_not_offered_can_be_set(surely, read):
    content = "name\nИВАН ПЕТРОВ\n".encode("cp1251")
    with pytest.raises(CodePageInDoubt, match="encoding option"):
        surely(content)
    assert read(content, encoding="cp1251").rows == [["ИВАН ПЕТРОВ"]]


@pytest.mark.parametrize("header", ["€", "a–b", "a£b"])
def test_a_sign_that_the_detector_knows_nothing_of_is_still_western(read, header):
    assert read(f"{header}\n5\n".encode("cp1252")).columns == [header]


def test_letters_that_many_code_pages_share_settle_none(surely):
    assert surely("name\nMüller\n".encode("cp1250")) == (["Müller"], None)
    assert surely("name\nJoão Muñoz\n".encode("cp1252")) == (["João Muñoz"], "cp1252")


def test_the_first_letter_that_tells_code_pages_apart_may_come_late(surely, small_blocks):
    content = ("name\n" + "Müller\n" * 3_000 + "Dvořák\n").encode("cp1250")
    with pytest.raises(CodePageInDoubt, match="cp1250"):
        surely(content)


def test_each_file_of_a_stack_has_its_own_code_page_and_one_answer_serves_the_next(surely):
    stack = zipped({"a.csv": "name\nИван Петров из Москвы\n".encode("cp1251"), "b.csv": DOUBTFUL, "c.csv": DOUBTFUL})
    with pytest.raises(CodePageInDoubt, match=r"b\.csv"):
        surely(stack, Stack())
    assert surely(stack, Stack(), answers={"b.csv": "cp1250"}) == (["Иван Петров из Москвы", "Hélčne", "Hélčne"], None)
