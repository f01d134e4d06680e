import hashlib
import json

import openpyxl
import pytest

from pipelines.engine import whole_sets
from tests.pipelines.dialects.yaml.conftest import WRITE, document, read

PEOPLE = "Name,Age,Zip,City\nAda,36,00123,Rome\nBo,9,20095,Oslo\nCy,100,,Rome\nDi,,00123,\n"


def step(action, options="", name="Step"):
    return f"{name}: {{action: TRANSFORM_{action}, options: {{{options}}}}}"


def only(*columns):
    return step("SELECT_COLUMNS", f"include_columns: [{', '.join(columns)}]", "Only")


def sql(statement, more=""):
    return step("SQL", f"sql_statement: {json.dumps(statement)}{more}")


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    path.parent.mkdir(parents=True, exist_ok=True)
    book.save(path)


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


def test_an_object_keeps_its_own_fields_unless_a_list_in_it_is_chosen(shell):
    order = json.dumps({"id": 7, "items": [{"n": 1}, {"n": 2}]}, indent=2)
    assert shell.result(order, step("JSON_NORMALIZE"), file="rows.json") == ["id,items_n", "7,1", "7,2"]
    shell.database.run("drop table result")
    chosen = "file_options: {sheet: items}\n"
    shell.run(chosen + document(read("Read", "rows.json"), WRITE))
    assert shell.table() == ["n", "1", "2"]
    wrapper = read("Read", "rows.json", schema="'id INT, items ARRAY<STRUCT<n: INT>>'")
    assert "schema of one record" in shell.refusal(chosen + document(wrapper, WRITE))


def test_a_row_tag_names_the_records_wherever_they_stand(shell):
    books = document(read("Read", "rows.xml").replace("header: true", "rowTag: book"), WRITE)
    shell.put("rows.xml", "<shop><new><book><n>1</n></book><book><n>2</n></book></new></shop>")
    shell.run(books)
    assert shell.table() == ["n", "1", "2"]
    two = "<book><n>1</n></book>" * 2
    shell.put("rows.xml", f"<shop><new>{two}</new><used>{two}</used></shop>")
    assert "shop/new/book, shop/used/book" in shell.refusal(books)


def test_columns_that_a_file_brings_in_another_order_stay_under_their_names(shell):
    steps = [read("Other", "other.csv"), read("Read", "rows.csv"), step("UNION", "union_data: ((step:Other))"), WRITE]
    shell.put("rows.csv", "name,city\nAda,Rome\n")
    for other in ("City,name\nOslo,Bo\n", "Wer,Wo\nCy,Bern\n"):
        shell.put("other.csv", other)
        shell.run(document(*steps))
    shell.put("other.csv", "city,who\nOslo,Bo\n")
    assert '"city" would get the values of other columns' in shell.refusal(document(*steps))
    shell.run(document(read("Read", "rows.csv", schema="'city STRING, name STRING'"), WRITE))
    assert sorted(set(shell.table()[1:])) == ["Ada,Rome", "Bo,Oslo", "Cy,Bern"]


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


def test_the_readers_options_are_honoured(shell):
    shell.put("in/a.CSV", "1| 31.12.2031|-\n")
    shell.put("in/deep/b.csv", "2|1.1.2032|x\n3| | \n")
    shell.put("in/d.tsv", "\tx\ty\t\n\tz\tw\t\n")
    shell.put("in/e.json", '{"a": " x", "b": "-"}')
    shell.put("in/c.txt", "no,table\n\nat all")
    options = "{SEP: '|', nullValue: '-', dateFormat: d.M.yyyy, ignoreLeadingWhiteSpace: true}"
    files = "Read: {action: READ_FILES, options: {location: {{env:DIR}}/in, add_metadata_column: false, %s}}"
    for given, expected in [
        (
            f"extension: csv, search_subdirs: true, schema: 'n INT, d DATE, t STRING', options: {options}",
            ["n,d,t", "1,2031-12-31,", "2,2032-01-01,x", "3,,"],
        ),
        ("extension: csv, options: {sep: '|'}", ["_c0,_c1,_c2", "1, 31.12.2031,-"]),
        ("extension: tsv", ["_c0,_c1,_c2", ",x,y", ",z,w"]),
        ("extension: tsv, schema: 'a INT, b STRING, c STRING, d INT'", ["a,b,c,d", ",x,y,", ",z,w,"]),
        ("extension: json, options: {nullValue: '-', ignoreLeadingWhiteSpace: true}", ["a,b", " x,-"]),
        ("extension: txt", ["value", '"no,table"', "at all"]),
    ]:
        shell.database.run("drop table if exists result")
        shell.run(document(files % given, WRITE))
        assert shell.table() == expected


def test_workbooks_are_read_with_the_options_of_pandas(shell):
    top = [["Report"], ["id", "skip", "ok", "sum", "paid"]]
    workbook(
        shell.folder / "book.xlsx",
        A=[*top, ["007", 0, "ja", "1.234", "nein"], ["NA", 0, "?", None, "ja"], [3, 0, 0, 0]],
        B=[*top, ["ja", 0, "nein", 5.125]],
    )
    options = "sheet_name: [A, 1], header: 1, usecols: 'A,C:E', nrows: 2, true_values: [ja], false_values: [nein], "
    options += "na_values: ['?'], thousands: '.', fillna: {sum: 0}, dtype: {ok: bool}, sheet_name_as_column: true"
    shell.run(
        document(
            f"Read: {{action: READ_EXCEL, options: {{file: {{{{env:DIR}}}}/book.xlsx,"
            f" add_metadata_column: false, {options}}}}}",
            WRITE,
        )
    )
    assert shell.table() == ["id,ok,sum,paid,sheet_name", "007,t,1234,f,A", "NA,,0,t,A", "ja,f,5.125,,B"]


def test_the_letters_of_usecols_are_those_of_the_sheet(shell):
    workbook(shell.folder / "book.xlsx", A=[[None, "id", "name", "pay"], [None, 1, "Ada", 5]])
    for header, expected in [(0, ["id,name", "1,Ada"]), ("null", ["1,2", "id,name", "1,Ada"])]:
        options = f"file: {{{{env:DIR}}}}/book.xlsx, add_metadata_column: false, usecols: 'B:C', header: {header}"
        shell.database.run("drop table if exists result")
        shell.run(document(f"Read: {{action: READ_EXCEL, options: {{{options}}}}}", WRITE))
        assert shell.table() == expected


def test_the_write_modes(shell):
    def write(content, action, options=""):
        shell.put("rows.csv", content)
        last = f"Write: {{action: WRITE_{action}, options: {{table_identifier: warehouse.public.result, {options}}}}}"
        return document(read("Read", "rows.csv"), step("FILTER", "condition: id > 0"), last)

    assert "does not exist" in shell.refusal(
        write("id\n1\n", "DELTA_MERGE", "key_columns: [id], create_if_not_exists: false")
    )
    shell.run(write("id,a,b\n9,x,x\n", "CATALOG_TABLE", "mode: errorifexists"))
    shell.run(write("id,a,b\n1,x,x\n", "CATALOG_TABLE", "mode: overwrite"))
    shell.run(write("id,a,b\n8,x,x\n", "CATALOG_TABLE", "mode: ignore"))
    assert "result" in shell.refusal(write("id,a,b\n8,x,x\n", "CATALOG_TABLE", "mode: error"))
    shell.run(write("id,a,b\n2,x,x\n", "DELTA_APPEND"))
    assert "ignore_empty_df" in shell.refusal(write("id,a,b\n0,x,x\n", "DELTA_APPEND"))
    merge = "key_columns: [id], cols_to_exclude_from_update: [B], column_mapping: {a: other}"
    shell.run(write("id,other,b\n2,y,y\n3,y,y\n", "DELTA_MERGE", merge))
    shell.run(write("id,a,b\n1,z,z\n4,z,z\n", "DELTA_MERGE", "key_columns: [id], when_not_matched_insert: false"))
    assert "An empty key" in shell.refusal(write("id,a,b\n1,,z\n2,y,z\n", "DELTA_MERGE", "key_columns: [id, a]"))
    assert sorted(shell.table()[1:]) == ["1,z,z", "2,y,x", "3,y,y"]


def test_a_merge_can_delete_the_customers_matching_rows(api, shell):
    api.connector("output", "postgresql", shell.database.config, name="common", shared=True)
    other = api.customer("Acme")

    def merge(content, customer, options=""):
        shell.put("rows.csv", content)
        options = f"table_identifier: common.public.result, key_columns: [id], {options}"
        text = document(read("Read", "rows.csv"), f"Write: {{action: WRITE_DELTA_MERGE, options: {{{options}}}}}")
        return shell.run(text, "--customer", customer)

    merge("id\n1\n", other)
    merge("id\n1\n2\n3\n", "default")
    deleting = "when_matched_update: false, when_matched_delete: true"
    assert "deleted 1 row" in merge("id\n1\n4\n", "default", deleting)
    merge("id\n2\n5\n", "default", f"{deleting}, when_not_matched_insert: false")
    assert set(shell.table()[1:]) == {f"{other},1", "default,3", "default,4"}


def test_writes_to_one_database_commit_together(shell):
    shell.database.run("create table second (id int check (id < 0))")
    shell.put("rows.csv", "id\n1\n")
    shell.refusal(
        document(read("Read", "rows.csv"), WRITE, WRITE.replace("Write", "Again").replace("result", "second"))
    )
    assert "result" not in shell.database.tables()


def test_a_table_is_read_with_its_types_and_written_to_files(shell):
    shell.database.run("create table source as select 7 as id, 1.50::numeric(5, 2) as price, date '2031-02-03' as day")
    steps = [
        "Read: {action: READ_CATALOG_TABLE, options: {table_identifier: warehouse.public.source}}",
        step("WITH_COLUMN", "columns: {day: day + id, price: price * id}"),
        "File: {action: WRITE_FILE, options: {path: {{env:DIR}}/out/prices, format: csv, mode: overwrite,"
        " options: {sep: ;}}}",
        WRITE,
    ]
    shell.run(document(*steps))
    assert shell.database.run("select pg_typeof(id)::text, price::float, day::text from result") == [
        ("bigint", 10.5, "2031-02-10")
    ]
    assert (shell.folder / "out/prices/part-0.csv").read_text().splitlines()[1].endswith(";2031-02-10")


def test_a_table_definition_names_and_types_the_table(shell):
    columns = "[{name: id, data_type: int, nullable: false}, {name: note, data_type: string}]"
    shell.put("table.yaml", f"name: result\ncolumns: {columns}\nconstraints: [{{name: low, expression: id < 5}}]")
    shell.put("rows.csv", "id,x\n01,a\n,b\n7,c\n")
    place = "file_path: {{env:DIR}}/table.yaml, catalog_name: warehouse, schema_name: public"
    steps = [
        read("Read", "rows.csv"),
        f"Table: {{action: READ_METADATA_YAML_ACTION, is_successor: false, options: {{{place}}}}}",
        "Write: {action: WRITE_CATALOG_TABLE, context: Read, table_metadata: Table}",
    ]
    output = shell.run(document(*steps, head="name: Typed\nerror_threshold: 99"))
    assert shell.table() == ["id,note,x", "1,,a"]
    assert "row 3, id = '': This needs a value" in output and 'the constraint "low"' in output


def test_an_api_is_read_page_by_page_with_a_secret(shell, web):
    web.respond = lambda asked: {"items": [{"n": f"0{asked.query['page']}"}] if int(asked.query["page"]) < 3 else []}
    api = f"""
        Read:
          action: READ_API
          options:
            base_url: {web.url}/v1
            endpoint: items
            auth: {{type: basic, username: sam, password: {{{{vault:api}}}}}}
            params: {{page: 1}}
            pagination: {{strategy: page_based, page_field: page, check_field: items}}
    """
    steps = [
        step("JSON_NORMALIZE", name="Pages"),
        step("DECODE", "column: json_response_response, input_format: json"),
        step("SELECT_COLUMNS", "include_columns: [items]", "Items"),
        step("JSON_NORMALIZE", name="Records"),
    ]
    assert "--secrets" in shell.refusal(document(api, *steps, WRITE))
    shell.run(document(api, *steps, WRITE), "--secrets", shell.put("secrets", "vault:api=a: {b #c\n"))
    assert shell.table() == ["items_n", "01", "02"]
    assert (web.requests[0].path, web.requests[0].headers["Authorization"]) == ("/v1/items", "Basic c2FtOmE6IHtiICNj")


def test_each_distinct_row_asks_the_api_and_its_text_stays_text(api, shell, web):
    web.respond = lambda asked: {"path": asked.path, "query": asked.query}
    rows = 'endpoint,params\nshops/1,"{""q"": ""{{x}}"", ""n"": 2}"\n/shops/2,\n/shops/2,\n'
    options = f"{{base_url: '{web.url}/v1', requests_from_context: true, params: {{all: y}}}}"
    ask = f"Ask: {{action: READ_API, options: {options}}}"
    shell.put("rows.csv", rows)
    assert shell.run(document(read("Read", "rows.csv"), ask, WRITE)).startswith("2 rows loaded, 1 left out")
    wanted = [("/v1/shops/1", {"all": "y", "q": "{{x}}", "n": "2"}), ("/v1/shops/2", {"all": "y"})]
    assert [(asked.path, asked.query) for asked in web.requests] == wanted
    assert "/v1/shops/2" in shell.table()[2]
    shell.put("rows.csv", "endpoint,params\na,nonsense\n")
    assert "must be a JSON object" in shell.refusal(document(read("Read", "rows.csv"), ask, WRITE))

    api.connector("input", "http", {"baseUrl": web.url})
    upload = api.connector("input", "manual", name="uploads")
    stored = document("Read: {action: HEADRACE_READ, options: {connector: uploads}}", ask, WRITE)
    api.post("/v1/yaml-imports", yaml=stored)
    assert api.deliver({"inputConnectorId": upload}, rows)["counts"]["rowsLoaded"] == 2
    assert [(asked.path, asked.query) for asked in web.requests[2:]] == wanted


def test_a_step_that_leads_to_no_write_rejects_no_row(shell):
    shell.put("rows.csv", "n\n1\nmany\n")
    cast = "Cast: {action: TRANSFORM_CHANGE_DATATYPE, options: {columns: {n: int}}}"
    assert shell.run(document(read("Read", "rows.csv"), WRITE, cast)) == "2 rows loaded.\n"


def test_a_later_write_to_the_same_table_can_append(shell):
    shell.result("n\n7\n")
    shell.put("rows.csv", "n\n1\n2\n")
    overwrite, tens = WRITE.replace("result}", "result, mode: overwrite}"), step("WITH_COLUMN", "columns: {n: n * 10}")
    append = WRITE.replace("Write:", "Again:").replace("result}", "result, options: {mergeSchema: true}}")
    assert shell.run(document(read("Read", "rows.csv"), overwrite, tens, append)) == "4 rows loaded.\n"
    assert sorted(shell.table()[1:]) == ["1", "10", "2", "20"]
    assert "write them once. (line 5)" in shell.refusal(document(read("Read", "rows.csv"), append, overwrite))


def test_types_are_inferred_where_no_cell_would_change(shell):
    shell.put(
        "rows.csv", "n,zip,price,ok,day,at,no\n1,00123,1,true,2031-02-03,2031-02-03 10:00,2031-02-30\n,5,0.5,,,,\n"
    )
    shell.put("more.csv", "n,price\n-2,0.25\n")
    shell.run(document(read("Read", "*.csv").replace("header: true", "header: true, inferSchema: true"), WRITE))
    types = shell.table(
        "(select pg_typeof(n), pg_typeof(zip), pg_typeof(price), pg_typeof(ok), pg_typeof(day),"
        " pg_typeof(at), pg_typeof(no) from result)"
    )
    assert types[1] == "bigint,text,numeric,boolean,date,timestamp with time zone,text"


def test_a_form_is_posted_and_a_password_in_it_is_never_stored(api, shell, web):
    web.answers({"n": 1})
    form = "data: {region: a&b, year: 2031, password: hunter2}"
    ask = f"Ask: {{action: READ_API, options: {{base_url: '{web.url}', endpoint: search, method: POST, {form}}}}}"
    shell.run(document(ask, WRITE))
    assert web.requests[0].form == {"region": "a&b", "year": "2031", "password": "hunter2"}
    assert "stored in clear" in api.http.post("/v1/yaml-imports", json={"yaml": document(ask, WRITE)}).text


def test_an_overwrite_with_far_fewer_rows_needs_a_flag(shell):
    shell.result("n\n" + "1\n" * 20)
    shell.put("rows.csv", "n\n2\n")
    text = document(read("Read", "rows.csv"), WRITE.replace("result}", "result, mode: overwrite}"))
    assert "--allow-shrinking" in shell.refusal(text)
    shell.run(text, "--allow-shrinking")
    assert shell.table() == ["n", "2"]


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
