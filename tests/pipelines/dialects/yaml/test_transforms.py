import hashlib
import json

import pytest

from pipelines.engine import whole_sets
from tests.pipelines.dialects.yaml.conftest import WRITE, document, only, read, step

PEOPLE = "Name,Age,Zip,City\nAda,36,00123,Rome\nBo,9,20095,Oslo\nCy,100,,Rome\nDi,,00123,\n"


def sql(statement, more=""):
    return step("SQL", f"sql_statement: {json.dumps(statement)}{more}")


CASES = [
    ([step("FILTER", "condition: age > 30"), only("Name", "Zip")], "Name,Zip Ada,00123 Cy,"),
    ([step("SELECT_COLUMNS", "exclude_columns: [Age, Zip, Gone], raise_on_non_existing_columns: false")], None),
    ([step("SELECT_COLUMNS", "include_columns: [Name, Gone, City], raise_on_non_existing_columns: no")], None),
    (
        [step("RENAME_COLUMNS", "columns: {Name: City, City: Name, Gone: x}"), only("Name")],
        "Name Rome Oslo Rome ",
    ),
    (
        [step("RENAME_COLUMNS", "columns: {Name: _a b-ü}"), step("CLEAN_COLUMN_NAMES", name="Clean"), only("__a_b_ü")],
        "__a_b_ü Ada Bo Cy Di",
    ),
    ([step("CHANGE_DATATYPE", "columns: {Zip: long}"), only("Zip")], "Zip 123 20095  123"),
    ([step("WITH_COLUMN", "columns: {a: Age + 1, b: a * 2, c: 7}"), only("b", "c")], "b,c 74,7 20,7 202,7 ,7"),
    (
        [step("CONCAT_COLUMNS", "name: x, columns: [Name, Zip], separator: '-'"), only("x")],
        "x Ada-00123 Bo-20095 Cy Di-00123",
    ),
    ([step("CONCAT_COLUMNS", "name: x, columns: [Name, Zip]"), only("x")], "x Ada00123 Bo20095  Di00123"),
    (
        [step("REPLACE_VALUES", "replace: {Zip: {00123: NO, 2009: x}, Age: {9: null}}"), only("Zip", "Age")],
        "Zip,Age NO,36 20095, ,100 NO,",
    ),
    (
        [
            step(
                "REGEX_EXTRACT", "source_column_name: City, pattern: '(R)o', replace_by: _, match_info_column_name: m"
            ),
            step("SELECT_COLUMNS", "exclude_columns: [Name, Age, Zip]", "Rest"),
        ],
        'City,City_extracted,m _me,Ro,t Oslo,"",f _me,Ro,t ,,f',
    ),
    (
        [step("CONVERT_TIMESTAMP", "columns: Age, source_format: unixtime, target_format: 'yyyy/mm:ss'"), only("Age")],
        "Age 1970/00:36 1970/00:09 1970/01:40 ",
    ),
    (
        [step("WITH_COLUMN", "columns: {p: 'split(City, \"m\")'}"), step("JSON_NORMALIZE", name="Rows"), only("p")],
        "p Ro e Oslo Ro e",
    ),
    ([step("DISTINCT", "subset: [Zip]"), only("Name")], "Name Ada Bo Cy"),
    (
        [
            step("FILTER", "condition: Age IS NOT NULL", "Known"),
            step("DEDUPLICATION", "key_columns: [City], order_by_columns: [Age]"),
            only("Name"),
        ],
        "Name Bo Cy",
    ),
    (
        [step("GROUP_AGGREGATE", "grouping_columns: [City], aggregations: {Age: [sum, mean, min, max], Zip: count}")],
        "City,sum_Age,mean_Age,min_Age,max_Age,count_Zip Rome,136,68,36,100,1 Oslo,9,9,9,9,1 ,,,,,1",
    ),
    ([sql("SELECT * EXCEPT (Age, Zip) FROM {DATA_FRAME} WHERE Age > {least} OR 1 = 1", ", least: 5")], None),
    ([sql("SELECT p.Name, Age * 2 twice FROM {DATA_FRAME} p ORDER BY Age DESC LIMIT 2")], "Name,twice Cy,200 Ada,72"),
    ([sql("SELECT DISTINCT City FROM {DATA_FRAME} ORDER BY 1")], "City  Oslo Rome"),
    (
        [sql("SELECT upper(City) AS c, count(*) n, round(avg(Age)) a FROM {DATA_FRAME} GROUP BY c HAVING n > 1")],
        "c,n,a ROME,2,68",
    ),
    (
        [
            sql(
                "SELECT count(DISTINCT Zip) z, sum(DISTINCT Zip) s, median(Age) m, collect_set(City) c"
                " FROM {DATA_FRAME}"
            )
        ],
        'z,s,m,c 2,20218,36,"[""Rome"", ""Oslo""]"',
    ),
    ([sql("SELECT count(*) AS n, max(Age) AS m FROM {DATA_FRAME} WHERE Age < 0")], "n,m 0,"),
    (
        [
            sql(
                "SELECT Name FROM (SELECT *, row_number() OVER (PARTITION BY City ORDER BY Age DESC) n"
                " FROM {DATA_FRAME}) WHERE n = 1 ORDER BY Name"
            )
        ],
        "Name Bo Cy Di",
    ),
    (
        [
            sql(
                "SELECT rank() OVER (ORDER BY Zip) r, dense_rank() OVER (ORDER BY Zip) d, sum(Age) OVER"
                " (ORDER BY Name) s, lag(Name) OVER (ORDER BY Name) l, count(*) OVER () n FROM"
                " {DATA_FRAME} ORDER BY Name"
            )
        ],
        "r,d,s,l,n 2,2,36,,4 4,3,45,Ada,4 1,1,145,Bo,4 2,2,145,Cy,4",
    ),
    (
        [
            sql(
                "WITH oldest AS (SELECT City, max(Age) Age FROM {DATA_FRAME} GROUP BY 1) SELECT a.Name,"
                " o.Age FROM {DATA_FRAME} a JOIN oldest o ON a.City = o.City AND a.Age < o.Age"
            )
        ],
        "Name,Age Ada,100",
    ),
    (
        [sql("SELECT City FROM {DATA_FRAME} UNION SELECT 'Bern' FROM {DATA_FRAME} ORDER BY City")],
        "City  Bern Oslo Rome",
    ),
    (
        [step("WITH_COLUMN", "columns: {a: max(Age) OVER (PARTITION BY City), b: min(Age) OVER (ORDER BY Name)}")],
        "Name,Age,Zip,City,a,b Ada,36,00123,Rome,100,36 Bo,9,20095,Oslo,9,9 Cy,100,,Rome,100,9 Di,,00123,,,9",
    ),
]


def test_each_transformation_gives_what_its_author_meant(shell):
    for steps, expected in CASES:
        assert " ".join(shell.result(PEOPLE, *steps)) == (expected or "Name,City Ada,Rome Bo,Oslo Cy,Rome Di,"), steps


def test_text_is_ordered_by_what_it_means_or_not_at_all(shell):
    newest = step("DEDUPLICATION", "key_columns: [id], order_by_columns: [at]")
    times = "id,at\n1,2031-02-03T10:00+02:00\n1,2031-02-03 09:00\n"
    assert shell.result(times, newest)[1:] == ["1,2031-02-03 09:00"]
    shell.put("rows.csv", "id,at\n1,31.01.2031\n1,01.02.2031\n")
    for ordering in (newest, sql("SELECT max(at) FROM {DATA_FRAME}"), sql("SELECT id FROM {DATA_FRAME} ORDER BY at")):
        assert "ordered by its characters" in shell.refusal(document(read("Read", "rows.csv"), ordering, WRITE))


def test_whole_sets_give_the_same_from_disk(shell, monkeypatch):
    monkeypatch.setattr(whole_sets, "BLOCK_BYTES", 20)
    for steps, expected in CASES[14:16] + CASES[17:]:
        assert sorted(" ".join(shell.result(PEOPLE, *steps)).split(" ")) == sorted(expected.split(" ")), steps


def test_hashes_are_of_the_values_joined_by_two_bars(shell):
    config = (
        "hash_config: {a: {columns: [Name, Age], algorithm: sha2, bits: 224}, b: {columns: [Name], algorithm: crc32}}"
    )
    rows = shell.result("Name,Age\nSpark,\nAda,36\n", step("HASH_COLUMNS", config), only("a", "b"))
    assert rows[1].endswith(",1557323817") and rows[2].startswith(hashlib.sha224(b"Ada||36").hexdigest())


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("join_on: City", "City,Name,Age,Name_right,Least Rome,Ada,36,Lazio,50 Rome,Cy,100,Lazio,50"),
        ("join_on: {Age: Least}, how: left_semi", "Name,Age,City Bo,9,Oslo"),
        ("join_on: City, how: anti", "City,Name,Age Oslo,Bo,9"),
        (
            "join_on: {City: City}",
            "Name,Age,City,City_right,Name_right,Least Ada,36,Rome,Rome,Lazio,50 Cy,100,Rome,Rome,Lazio,50",
        ),
        (
            "join_condition: left.City = right.City AND Age > Least, how: fullouter",
            "Name,Age,City,City_right,Name_right,Least Ada,36,Rome,,, Bo,9,Oslo,,,"
            " Cy,100,Rome,Rome,Lazio,50 ,,,Bern,Bern,9",
        ),
    ],
)
def test_a_join_may_name_a_later_step(shell, options, expected):
    shell.put("people.csv", "Name,Age,City\nAda,36,Rome\nBo,9,Oslo\nCy,100,Rome\n")
    shell.put("cities.csv", "City,Name,Least\nRome,Lazio,50\nBern,Bern,9\n")
    join = step("JOIN", f"joined_data: ((step:Cities)), {options}")
    cities = read("Cities", "cities.csv").replace("options", "is_successor: false, options", 1)
    shell.run(document(read("People", "people.csv"), join, WRITE, cities))
    assert " ".join(shell.table()) == expected


def test_left_and_right_name_the_columns_of_their_own_side(shell):
    shell.put("other.csv", "id,s\n1,theirs\n")
    shell.put("rows.csv", "id,s,s_right\n1,own,x\n2,own,x\n")

    def joined(options, condition):
        join = step("JOIN", f"joined_data: ((step:Other)), {options}", "Join")
        rest = [step("FILTER", f"condition: {condition}"), only("left.id", "right.s"), WRITE]
        return document(read("Other", "other.csv"), read("Read", "rows.csv"), join, *rest)

    shell.run(joined("join_on: id", "right.id = 1"))
    shell.run(joined("join_on: {id: id}, how: left", "right.id IS NULL"))
    assert shell.table() == ["id,s", "1,theirs", "2,"]
    assert 'no column "right.id"' in shell.refusal(joined("join_on: id, how: left", "right.id IS NULL"))


def test_a_number_or_a_truth_is_replaced_in_any_spelling_and_text_is_not(shell):
    replacing = step("REPLACE_VALUES", "replace: {n: {-9: null, 2.5: 1, 7.0: 0}, b: {True: false}, v: {'1.1': '2'}}")
    rows = shell.result("n,b,v\n-9.0,TRUE,1.1\n2.50,true,1.10\n07,yes,\n7,,\n", replacing)
    assert rows[1:] == [",false,2", "1,false,1.10", "07,yes,", "0,,"]


def test_nested_fields_stay_nested_until_they_are_flattened(shell):
    shell.put("rows.json", json.dumps([{"o": {"p": 1.0, "q": 2}, "l": [{"a b": 'x "y z": 1', "ü-": 2}], "_": 3}]))
    steps = [
        read("Read", "rows.json", schema="'o STRUCT<p: INT>, l ARRAY<STRING>, _ INT'"),
        step("RENAME_COLUMNS", "columns: {o: n}", "Rename"),
        step("CLEAN_COLUMN_NAMES", name="Clean"),
    ]
    shell.run(document(*steps, step("JSON_NORMALIZE"), WRITE))
    assert shell.table() == ["n_p,l_a_b,l_ü_,_", '1,"x ""y z"": 1",2,3']
    twice = step("UNION", "union_data: ((step:Read))", "Twice")
    rows = shell.result('[{"o": {"p": 1}, "l": [5]}]', twice, step("JSON_NORMALIZE"), file="rows.json")
    assert rows == ["o_p,l", "1,5", "1,5"]


def test_a_bad_cell_is_reported_in_its_own_file_also_after_a_join(shell):
    shell.put("orders.csv", "id,item\n1,b\n2,a\n")
    shell.put("items/1.csv", "item,price\na,1.5\n")
    shell.put("items/2.csv", "price,item\n2,c\nfree,b\n")
    steps = [
        read("Items", "items/*.csv"),
        read("Orders", "orders.csv"),
        step("JOIN", "joined_data: ((step:Items)), join_on: item", "Join"),
        step("GROUP_AGGREGATE", "grouping_columns: [item], aggregations: {price: sum}"),
        WRITE,
    ]
    assert "Nothing was loaded" in shell.refusal(document(*steps))
    first, where = shell.output.getvalue().splitlines()
    assert first == "2.csv, row 3, price = 'free': This is not a number such as 1234.5."
    assert "b,free,2.csv,3" in (shell.folder / where.partition(" are in ")[2] / "rows-1.csv").read_text()
    shell.run(document(*steps, head="name: Sums\nerror_threshold: 50"))
    assert shell.table() == ["item,sum_price", "a,1.5"]


def test_nested_json_is_flattened_and_json_in_text_is_decoded(shell):
    records = [
        {
            "id": "007",
            "a": {"b": 1.10},
            "tags": ["x"],
            "lines": [{"n": 1, "c": {"d": [5, 6]}}, {"n": 2, "c": {"d": [7]}}],
        },
        {"id": "8", "a": {"b": 2}, "tags": ["y"], "lines": []},
    ]
    flat = shell.result(json.dumps(records), step("JSON_NORMALIZE", "exclude_columns: [tags]"), file="rows.json")
    assert flat == ["id,a_b,tags,lines_n,lines_c_d", *(f'007,1.1,"[""x""]",{rest}' for rest in ("1,5", "1,6", "2,7"))]
    decoding = [
        step("DECODE", "column: d, input_format: base64", "Plain"),
        step("DECODE", "column: d, input_format: JSON"),
    ]
    assert shell.result("d\neyJhIjoiw7wifQ==\neyJiIjoxLjEwfQ\n", *decoding, only("a", "b")) == ["a,b", "ü,", ",1.10"]


def test_a_list_that_the_schema_leaves_out_makes_no_rows(shell):
    flatten, expected = step("JSON_NORMALIZE", name="Flat"), ["d_a b,d_z", "1.10,"]
    decode = step("DECODE", "column: d, input_format: json, schema: '`a b` STRING, z INT'")
    assert shell.result('d\n"{""a b"": 1.10, ""l"": [1, 2]}"\n', decode, only("d"), flatten) == expected
    shell.put("rows.json", '[{"d": [{"a b": 1.10, "l": [1, 2]}]}]')
    shell.run(document(read("Read", "rows.json", schema="'d ARRAY<STRUCT<`a b`: STRING, z: INT>>'"), flatten, WRITE))
    assert shell.table() == [*expected, "1.10,"]


def test_the_engines_own_steps_explain_what_they_cannot_do(shell):
    shell.put("rows.csv", "a\n1\n")
    for action, options, words in [
        ("CONVERT", "conversions: [{column: a, type: date, format: zz}]", "The format has no year"),
        ("CONVERT", "conversions: [{column: a, type: decimal, typeOptions: {x: 1}}]", "(line 4)"),
        ("MAP", r'mappings: [{source: a, target: "\x1frow"}]', "cannot have this name"),
        ("MAP", "mappings: []", "leaves no column"),
        ("GROUP", "", "leaves no column"),
    ]:
        own = f"Own: {{action: HEADRACE_{action}, options: {{{options}}}}}"
        assert words in shell.refusal(document(read("Read", "rows.csv"), own, WRITE))
