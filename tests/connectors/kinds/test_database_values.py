"""No value changes between a database, its extract and a copy."""

import io
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from config.core.errors import HeadraceError
from tests.connectors.kinds.databases import Source

HUGE = "1" + "0" * 60 + "." + "0" * 40 + "1"
UUID = "0b9f6c1e-8c5d-4a57-9d5e-3f2a1b4c5d6e"
POSTGRESQL = [
    # The type, a value, its text, and the storage that it keeps.
    ("int8", "-9223372036854775808", "-9223372036854775808", "integer"),
    ("numeric", "12345678901234567890.123456789012345678", "12345678901234567890.123456789012345678", "decimal"),
    ("numeric(60, 50)", "12.5", "12.5" + "0" * 49, "decimal"),
    ("numeric", HUGE, HUGE, "text"),
    ("numeric", "NaN", "NaN", "text"),
    ("money", "1234.50", "1234.50", "decimal"),
    ("float8", "0.30000000000000004", "0.30000000000000004", "float"),
    ("float8", "1e22", "1" + "0" * 22, "float"),
    ("float8", "-Infinity", "-Infinity", "text"),
    ("float4", "1.2345678", "1.2345678", "float"),
    ("bool", "f", "false", "boolean"),
    ("date", "0001-01-01", "0001-01-01", "date"),
    ("date", "0044-03-15 BC", "0044-03-15 BC", "text"),
    ("timestamp", "2031-03-01 10:00:00.000001", "2031-03-01T10:00:00.000001", "timestamp"),
    ("timestamptz", "2031-03-01 10:00+05:30", "2031-03-01T04:30:00+00:00", "timestamp"),
    ("timestamptz", "9999-12-31 23:59:59.999999Z", "9999-12-31T23:59:59.999999+00:00", "timestamp"),
    ("timestamptz", "infinity", "infinity", "text"),
    ("time", "23:59:59.5", "23:59:59.5", "time"),
    ("time", "24:00:00", "24:00:00", "text"),
    ("timetz", "10:00+02", "10:00:00+02", "text"),
    ("interval", "1 mon 2 days 00:00:03", "1 mon 2 days 00:00:03", "text"),
    ("uuid", UUID, UUID, "uuid"),
    ("bytea", "\\x00ff", "\\x00ff", "text"),
    ("int4[]", "{1,NULL}", "{1,NULL}", "text"),
    ("jsonb", '{"a": 1.10, "b": [null]}', '{"a": 1.10, "b": [null]}', "json"),
    ("text", "", None, "text"),
]
MARIADB = [
    ("bigint unsigned", "18446744073709551615", "18446744073709551615", "decimal"),
    ("tinyint(1)", "2", "2", "integer"),
    ("decimal(65, 30)", "9" * 35 + "." + "9" * 30, "9" * 35 + "." + "9" * 30, "text"),
    ("decimal(65, 30)", "123456789012.5", "123456789012.5" + "0" * 29, "decimal"),
    ("float", "1.2345678", "1.2345678", "float"),
    ("double", "0.30000000000000004e0", "0.30000000000000004", "float"),
    ("double(8, 2)", "1.25", "1.25", "float"),
    ("bit(64)", "18446744073709551615", "18446744073709551615", "decimal"),
    ("bit(1)", "0", "0", "integer"),
    ("year", "2031", "2031", "integer"),
    ("date", "'0000-00-00'", "0000-00-00", "text"),
    ("date", "'2031-03-00'", "2031-03-00", "text"),
    ("datetime", "'0000-00-00'", "0000-00-00T00:00:00", "text"),
    ("datetime", "'2031-03-00'", "2031-03-00T00:00:00", "text"),
    ("datetime(6)", "'2031-03-01 10:00:00.000001'", "2031-03-01T10:00:00.000001", "timestamp"),
    ("timestamp", "'2031-03-01 10:00'", "2031-03-01T10:00:00+00:00", "timestamp"),
    ("time", "'10:00'", "10:00:00", "time"),
    ("time", "'-838:59:59'", "-838:59:59", "text"),
    ("blob", "x'00ff'", "\\x00ff", "text"),
    ("varchar(9) character set latin1", "'Åsa €'", "Åsa €", "text"),
    ("varchar(9) collate utf8mb4_bin", "'a '", "a ", "text"),
    ("json", """'{"a": 1.10}'""", '{"a": 1.10}', "text"),
    ("uuid", f"'{UUID}'", UUID, "text"),
    ("set('a', 'b')", "'a,b'", "a,b", "text"),
    ("text", "''", None, "text"),
]


def fill(database, cases, literal):
    columns = ", ".join(f"c{place} {case[0]} null" for place, case in enumerate(cases))
    values = ", ".join(literal.format(case[1]) for case in cases)
    database.run(
        f"create table things ({columns}); insert into things values ({values}), ({'null, ' * (len(cases) - 1)} null)"
    )


def importing(api, source, postgres):
    output = api.connector("output", "postgresql", postgres.config)
    steps = [{"type": "load", "config": {"tableName": "copied"}}, {"type": "reconcile"}]
    body = {"name": "Copy", "source": source, "destination": {"connectionId": output}, "steps": steps}
    return api.post("/v1/sdk/import-pipeline", **body)["data"]["pipelineId"]


def copy(api, kind, database, postgres):
    connector = api.connector("input", kind, database.config)
    pipeline = importing(
        api, {"connectionId": connector, "type": "database", "config": {"tableName": "things"}}, postgres
    )
    return api.wait(api.post(f"/v1/pipelines/{pipeline}/executions"))


@pytest.mark.parametrize(
    ("kind", "fixture", "cases", "literal"),
    [("postgresql", "postgres", POSTGRESQL, "'{}'"), ("mysql", "mariadb", MARIADB, "{}")],
    ids=["postgresql", "mysql"],
)
def test_an_extract_has_every_digit_and_each_columns_type(request, kind, fixture, cases, literal):
    source = Source(kind, request.getfixturevalue(fixture))
    fill(source, cases, literal)
    if kind == "postgresql":
        for setting in ("datestyle = 'German'", "extra_float_digits = -3", "timezone = 'Asia/Tokyo'"):
            source.run(f"alter database {source.database.name} set {setting}")
    values, nulls = source.fetch({"tableName": "things"})
    assert list(zip(values, source.table.storages.values(), strict=True)) == [case[2:] for case in cases]
    assert set(nulls) == {None}
    assert "Taken as text" in source.notes[0]


def test_a_copy_of_a_postgresql_table_has_like_types_and_equal_values(api, postgres):
    fill(postgres, POSTGRESQL, "'{}'")
    execution = copy(api, "postgresql", postgres, postgres)
    assert (execution["status"], execution["counts"]["rowsLoaded"]) == ("succeeded", 2), execution["message"]
    for place, (type, *_) in enumerate(POSTGRESQL):
        lost = f"select c{place} from things except all select c{place}::{type} from copied"
        assert postgres.run(lost) == [], type
    types = "select udt_name from information_schema.columns where table_name = 'copied' order by ordinal_position"
    names = {"integer": "int8", "decimal": "numeric", "float": "float8", "boolean": "bool"}
    names |= {"timestamp": "timestamptz", "json": "jsonb"}
    assert postgres.run(types) == [(names.get(case[3], case[3]),) for case in POSTGRESQL]


def test_a_copy_from_mariadb_keeps_large_numbers_zero_dates_and_empty_texts(api, mariadb, postgres):
    fill(mariadb, MARIADB, "{}")
    assert copy(api, "mysql", mariadb, postgres)["status"] == "succeeded"
    assert postgres.run(f"select c0, c3, c10, c{len(MARIADB) - 1} from copied order by 1") == [
        (Decimal(2**64 - 1), Decimal("123456789012.5"), "0000-00-00", ""),
        (None,) * 4,
    ]


def test_what_an_existing_column_cannot_hold_is_a_bad_cell(api, postgres):
    postgres.run("create table things (day date, at timestamptz, amount numeric); create table copied (like things)")
    postgres.run("insert into things values ('0044-03-15 BC', 'infinity', 'NaN'), ('2031-03-01', now(), 1.234)")
    postgres.run("insert into things values ('12031-03-01', '2031-03-01 10:00 BC', 1e60)")
    execution = copy(api, "postgresql", postgres, postgres)
    assert execution["status"] == "needs_review"
    assert sorted(error[:2] for error in api.errors(execution)) == [
        (row, column) for row in (1, 3) for column in ("amount", "at", "day")
    ]


def test_a_mapped_pipeline_never_doubts_a_databases_numbers_and_gives_its_zone_to_times_without_one(api, postgres):
    columns = [{"key": "amount", "type": "decimal"}]
    columns += [{"key": key, "type": "datetime", "timezone": "Asia/Tokyo"} for key in ("wall", "instant")]
    query = "select 1.234 as amount, timestamp '2031-03-01 10:00' as wall, timestamptz '2031-03-01 10:00Z' as instant"
    pipeline = api.pipeline(
        columns,
        api.connector("output", "postgresql", postgres.config),
        inputConnectorId=api.connector("input", "postgresql", postgres.config),
        source={"query": query},
    )
    assert api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"))["status"] == "succeeded"
    assert postgres.run("select * from people") == [
        (Decimal("1.234"), datetime(2031, 3, 1, 1, tzinfo=UTC), datetime(2031, 3, 1, 10, tzinfo=UTC))
    ]


def test_a_user_who_may_read_only_some_columns_reads_those(postgres):
    user = f"reader_{postgres.name}"
    postgres.run(
        f"create schema hr; create table hr.staff as select 1 as id, 9 as pay; create user {user} password 'x'"
    )
    postgres.run(f"grant usage on schema hr to {user}; grant select (id) on hr.staff to {user}")
    source, config = Source("postgresql", postgres), {"user": user, "password": "x", "schema": "hr"}
    assert source.fetch({"tableName": "staff", "columns": ["id"]}, config) == [("1",)]
    assert source.fetch({"query": "select id from staff"}, config) == [("1",)]
    with pytest.raises(HeadraceError, match="permission denied"):
        source.fetch({"tableName": "staff"}, config)


def test_a_query_means_what_it_does_in_the_server_s_own_client(mariadb):
    mariadb.run(r"create table people (name text, zip int(5) zerofill); insert into people values ('A\\a', 1067)")
    query = """select "name" || '!' as name, zip from people where name = {{name}}"""
    mariadb.run("set global sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'")
    try:
        assert Source("mysql", mariadb).fetch({"query": query}, variables={"name": r"A\a"}) == [(r"A\a!", "01067")]
    finally:
        mariadb.run("set global sql_mode = default")


def test_a_row_that_mariadb_cannot_send_whole_fails_the_read(mariadb):
    with pytest.raises(HeadraceError, match="max_allowed_packet"):
        Source("mysql", mariadb).fetch({"query": "select repeat('a', 9000000) as a, repeat('b', 9000000) as b"})


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"password": "not-the-one"}, "login_refused"),
        ({"database": "gone"}, "database_unknown"),
        ({"host": "localhost"}, "address_refused"),
    ],
)
def test_a_failed_connection_to_mariadb_names_its_cause_and_no_secret(mariadb, change, code):
    with pytest.raises(HeadraceError) as raised:
        Source("mysql", mariadb).fetch({"tableName": "things"}, change)
    assert (raised.value.code, "not-the-one" in str(raised.value)) == (code, False)


@pytest.mark.parametrize(("mode", "is_encrypted"), [("disable", False), ("prefer", True), ("require", True)])
def test_the_connection_to_mariadb_is_encrypted_as_asked(mariadb, mode, is_encrypted):
    query = "select variable_value from information_schema.session_status where variable_name = 'ssl_cipher'"
    assert (Source("mysql", mariadb).fetch({"query": query}, {"sslMode": mode}) != [(None,)]) == is_encrypted


def uploaded(api, postgres, **columns):
    connector = api.connector("input", "manual")
    importing(api, {"connectionId": connector, "type": "file"}, postgres)
    parquet.write_table(pa.table(columns), file := io.BytesIO())
    return api.deliver({"inputConnectorId": connector}, file.getvalue(), "things.parquet")


def test_a_parquet_upload_keeps_its_types(api, postgres):
    noon = datetime(2031, 3, 1, 12, tzinfo=UTC)
    row = {"n": 7, "amount": Decimal("1.25"), "day": date(2031, 3, 1), "at": noon, "tags": ["a"], "note": ""}
    columns = {name: [value, None] for name, value in row.items()}
    columns["at"] = pa.array(columns["at"], pa.timestamp("ns", "Asia/Tokyo"))
    assert uploaded(api, postgres, **columns)["status"] == "succeeded"
    assert postgres.run("select * from copied order by n") == [tuple(row.values()), (None,) * len(row)]


def test_nanoseconds_of_a_parquet_upload_are_a_bad_cell_that_a_person_can_fix(api, postgres):
    execution = uploaded(api, postgres, at=pa.array([1000, 1001], pa.timestamp("ns")))
    assert api.errors(execution) == [(2, "at", "1970-01-01T00:00:00.000001001")]
    fixes = {"cells": [{"row": 2, "column": "at", "value": "1 March 2031 12:00"}]}
    assert api.wait(api.post(f"/v1/executions/{execution['id']}/retry", fixes=fixes))["status"] == "succeeded"
    assert postgres.run("select at::text from copied") == [
        ("1970-01-01 00:00:00.000001+00",),
        ("2031-03-01 12:00:00+00",),
    ]


@pytest.mark.parametrize("types", ["no JSON", "7", "[]", '[{"storage": "colour", "fits": true}]', "[{}]"])
def test_an_upload_that_only_claims_to_be_an_extract_is_refused(api, types):
    parquet.write_table(pa.table({"a": ["1"]}, metadata={"headrace.types": types}), file := io.BytesIO())
    answer = api.http.post("/v1/previews", files={"file": ("things.parquet", file.getvalue())})
    assert answer.json()["code"] == "damaged_file"


def test_a_cell_past_the_limit_fails_the_read_before_a_cursor_moves(postgres):
    source = Source("postgresql", postgres)
    with pytest.raises(HeadraceError, match="more than 16 MB"):
        source.fetch({"query": "select 1 as id, repeat('a', 17000000) as note", "cursorColumn": "id"})
    assert source.marks == {}
