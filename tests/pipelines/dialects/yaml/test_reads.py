import json

from tests.pipelines.dialects.yaml.conftest import WRITE, document, read, step, workbook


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
