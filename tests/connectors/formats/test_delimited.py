import pytest

from config.core.errors import Invalid
from connectors.formats.base import ReadOptions
from connectors.formats.limits import MAX_COLUMNS, MAX_ROW_BYTES, MB
from connectors.formats.reading import open_table


def many_rows(count):
    return "".join(f"{number},customer number {number}\n" for number in range(count))


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    result = read('Orders\n\nid,note\n1,"two\nlines"\n\n, \n2,\n')
    assert result.rows == [["1", "two\nlines"], ["2", None]]
    assert (result.table.header_row, result.numbers) == (3, [4, 7])
    assert result.table.top_rows[:2] == [(1, ["Orders"]), (3, ["id", "note"])]


def test_text_stays_as_it_stands(read):
    assert read("zip,code,name\n00123,NA, Ann \n1e5,null,=1+1\n").rows == [
        ["00123", "NA", " Ann "],
        ["1e5", "null", "=1+1"],
    ]


def test_short_rows_are_padded_and_long_ones_are_faults_in_their_places(read):
    result = read("a,b,c\n1,2,3\n4\n5,6,7,8,9\n10,11,12,,\n13,14,15\n")
    assert result.rows == [["1", "2", "3"], ["4", None, None], ["5", "6", "7"], ["10", "11", "12"], ["13", "14", "15"]]
    assert result.faults == {4: "8,9"}


def test_a_trailing_separator_does_not_hide_a_shifted_row(read):
    result = read("name,city,\nAnn,Oslo,\nSmith, Bo,Rome,\nCy,Bern,\n")
    assert (result.columns, result.faults) == (["name", "city"], {3: "Rome"})


def test_an_unnamed_edge_column_is_kept_if_it_has_values(read):
    assert read(",id,name,,\n,1,Ann,,\n,2,Bo,vip,\n").columns == ["id", "name", "Column 4"]


@pytest.mark.parametrize("last_row", ["late,1,Ann,", ",1,Ann,late"])
def test_a_late_value_in_an_unnamed_edge_column_is_reported(read, small_blocks, last_row):
    assert read(",id,name,\n" + ",7,a customer,\n" * 9_000 + last_row).faults == {9_002: "late"}


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (
            "item;price\nNuts, salted, 1 kg;1,50\nTea, green, 2 kg;2,75\n",
            [["Nuts, salted, 1 kg", "1,50"], ["Tea, green, 2 kg", "2,75"]],
        ),
        ("id,tags\n1,a;b;c\n2,d|e;f;g\n", [["1", "a;b;c"], ["2", "d|e;f;g"]]),
        ("name, first;price, net\nAnn, B;1,5\n", [["Ann, B", "1,5"]]),
        ("a^b\n1^2\n", [["1", "2"]]),
        ("sep=:\r\na:b\r\n1:2,3\r\n", [["1", "2,3"]]),
        ("'id','name'\n'1','O''Neill, Pat'\n", [["1", "O'Neill, Pat"]]),
        ("name\nSmith, Ann\nJones, Bo\n", [["Smith, Ann"], ["Jones, Bo"]]),
        ("amount\n1,5\n2,75\n", [["1,5"], ["2,75"]]),
        ("name\nAnn,\nBo,\n", [["Ann"], ["Bo"]]),
        ("[id],[name]\n1,Ann\n\x1a", [["1", "Ann"]]),
        ("<TICKER>,<DATE>\nA,1\n", [["A", "1"]]),
        ("PAR1,PAR2\n1,2\n", [["1", "2"]]),
        ("id,name", []),
    ],
)
def test_the_dialect_is_found(read, text, rows):
    assert read(text).rows == rows


def test_the_separator_can_be_set(read):
    assert read("a b\n1,5 2\n", separator=" ").rows == [["1,5", "2"]]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ('5" pipe', '5" pipe'),
        ('"Big" Tony', '"Big" Tony'),
        ('"He said "hi", and left"', 'He said "hi", and left'),
        ('"5" pipe"', '5" pipe'),
        (r'"say \"hi\", then go"', 'say "hi", then go'),
        ('"C:\\temp\\"', "C:\\temp\\"),
        (' "Smith, Ann"', "Smith, Ann"),
        ('"first line\nsaid "hi" and left"', 'first line\nsaid "hi" and left'),
        ('"never closed', '"never closed'),
    ],
)
def test_careless_quotes_cost_no_character_and_no_row(read, written, value):
    result = read(f'id,text,n\n1,{written},7\n2,"quoted",8\n')
    assert result.rows == [["1", value, "7"], ["2", "quoted", "8"]]


@pytest.mark.parametrize("rows_before", [0, 9_000])
def test_a_quote_that_swallows_the_rest_is_refused_with_its_row(refused, small_blocks, rows_before):
    error = refused("id,name\n" + many_rows(rows_before) + '1,"Ann\n2,Bo\n')
    assert error.code == "damaged_file"
    assert f"never closed (row {rows_before + 2})" in str(error)


def test_a_cell_of_some_megabytes_and_two_thousand_columns_are_read(read):
    text = "line\n" * MB
    assert read(f'id,text\n1,"{text}"\n2,b\n').rows == [["1", text], ["2", "b"]]
    assert len(read(",".join(f"c{n}" for n in range(2_000)) + "\n" + "1," * 1_999 + "1\n").rows[0]) == 2_000


def test_limits(refused):
    assert "columns" in str(refused(",".join(f"c{n}" for n in range(MAX_COLUMNS + 1))))
    assert refused("id,text\n1," + "x" * (MAX_ROW_BYTES + 1) + "\n").code == "over_limit"
    assert refused("x" * 2 * MAX_ROW_BYTES).code == "over_limit"


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", "José Muñoz"),
        ("cp1252", "£5"),
        ("cp1252", "it’s\xa0here"),
        ("cp1250", "Łukasz Wałęsa z Łodzi"),
        ("cp1250", "Jiří Dvořák"),
        ("cp1250", "Małgorzata Wójcik"),
        ("cp1254", "Ayşe Yılmaz"),
        ("cp1257", "Jānis Bērziņš"),
        ("cp1252", "Søren Müller"),
        ("cp1252", "François Lefèvre"),
        ("cp1252", "João Conceição"),
        ("cp1251", "Иван Петров из Москвы"),
        ("cp932", "すずき たろう 表"),
        ("utf-8-sig", "Zoë"),
        ("utf-16", "Zoë 🙂"),
        ("utf-16-be", "Zoë"),
        ("utf-32", "Zoë"),
    ],
)
def test_encodings(read, encoding, names):
    result = read(f"id|name\n1|{names}\n".encode(encoding))
    assert (result.columns, result.rows) == (["id", "name"], [["1", names]])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_first_accent_may_come_late(read, small_blocks, encoding):
    assert read(f"id,name\n{many_rows(9_000)}9,Hélène Müller\n".encode(encoding)).rows[-1] == ["9", "Hélène Müller"]


@pytest.mark.parametrize(("first", "second"), [("utf-8", "cp1252"), ("cp1252", "utf-8")])
@pytest.mark.parametrize("gap", [0, 9_000])
def test_mixed_encodings_are_refused(refused, small_blocks, first, second, gap):
    content = f"id,name\n1,Hélène\n{many_rows(gap)}".encode(first) + "2,René\n".encode(second)
    assert refused(content).code == "unreadable_text"


def test_a_late_value_makes_an_unnamed_edge_column(read):
    result = read("id,name,\n" + "1,Ann,\n" * 50_000 + "2,Bo,vip\n3,Cy,,surplus\n")
    assert (result.columns, result.rows[-2]) == (["id", "name", "Column 3"], ["2", "Bo", "vip"])
    assert result.faults == {50_003: "surplus"}


def test_the_encoding_can_be_set(read):
    assert read("name\nÇağla\n".encode("cp857"), encoding="cp857").rows == [["Çağla"]]


@pytest.mark.parametrize(
    "options", [{"encoding": "klingon"}, {"encoding": "hex"}, {"separator": "||"}, {"headerRow": 0}]
)
def test_senseless_options_are_invalid(options):
    with pytest.raises(Invalid):
        ReadOptions.parse(options)


def test_many_short_lines_under_a_wide_header_come_in_small_batches(stored):
    header = ",".join(f"c{number}" for number in range(200))
    with open_table(stored(header + "\n1" * 100_000 + "\n" * 500), "wide.csv") as table:
        heights = [batch.height for batch in table.batches()]
    assert sum(heights) == 100_000
    assert max(heights) <= 40_000


def test_an_unclosed_quote_in_the_header_is_refused(refused):
    assert "never closed (row 1)" in str(refused('id,"name\n1,Ann\n'))


def test_a_sound_cell_across_two_blocks_is_not_taken_for_a_careless_one(read, small_blocks):
    long_line = "x" * 2_000
    assert read(f'id,text\n1,"a\\""\n{long_line}"\n').rows == [["1", f'a\\"\n{long_line}']]
