import re
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipelines.engine.definition import Definition
from tests.pipelines.engine.jobs import mapped, run, table
from tests.support.postgres import PASSWORD
from tests.support.programs import free_port

ID = {"key": "id", "type": "integer"}
MODES = [{"mode": "append"}, {"mode": "upsert", "keyFields": ["id"]}, {"mode": "replace"}]
UUID = "0b6f6c0e-1c3f-4a57-9d0b-2f1f6f1d8a11"

# The column in the table, the model's type, a cell that fits, how it is stored, and one that does not fit.
EXISTING = [
    ("varchar(3)", "string", "äöü", "äöü", "abc "),
    ("char(2)", "string", "ab", "ab", "abc"),
    ("int2", "integer", "-32768", "-32768", "32768"),
    ("int4", "string", "2147483647", "2147483647", "2147483648"),
    ("int8", "decimal", "12.0", "12", "12.5"),
    ("numeric(5,2)", "decimal", "999.9900", "999.99", "1.005"),
    ("numeric(5,2)", "integer", "999", "999.00", "1000"),
    ("numeric(5,-2)", "decimal", "1200", "1200", "1250"),
    ("numeric(5,2)", "float", "0.1", "0.10", "1e-7"),
    ("real", "float", "0.1", "0.1", "0.123456789"),
    ("float8", "integer", "9007199254740992", "9.007199254740992e+15", "9007199254740993"),
    ("float8", "decimal", "0.1", "0.1", "0.12345678901234567891"),
    ("timestamp(0)", "datetime", "2024-03-01T10:00:00+02:00", "2024-03-01 08:00:00", "2024-03-01T10:00:00.5Z"),
    ("date", "datetime", "2024-03-01T00:00:00Z", "2024-03-01", "2024-03-01T10:00:00Z"),
    ("timestamptz not null", "date", "2024-03-01", "2024-03-01 00:00:00+00", None),
    ("time(0)", "time", "10:00:01", "10:00:01", "10:00:01.5"),
    ("uuid", "string", UUID.upper(), UUID, "12"),
    ("boolean", "string", "yes", "true", "perhaps"),
    ("jsonb", "string", '{"a":1}', '{"a": 1}', "{a}"),
    ("json", "json", '{"a":1}', '{"a":1}', "{a}"),
    ("inet", "string", "10.0.0.1", "10.0.0.1/32", "10.0.0"),
    ("int[]", "string", "{1,2}", "{1,2}", "1,2"),
    ("positive", "integer", "1", "1", "0"),
    ("mood", "string", "glad", "glad", "Glad"),
    ("short_code", "string", "abc", "abc", "abcd"),
    ("short_code", "integer", "123", "123", None),
]


@pytest.mark.parametrize("mode", MODES[:2], ids=["copied", "staged"])
def test_what_an_existing_column_would_cut_round_or_refuse_is_a_bad_cell(postgres, connector, mode):
    postgres.run("create type mood as enum ('glad', 'sad'); create domain short_code as varchar(3) not null")
    postgres.run("create domain positive as int check (value > 0)")
    found = []
    for number, (declared, type, good, _, bad) in enumerate(EXISTING):
        postgres.run(f"create table t{number} (id int, cell {declared})")
        place = mode | {"tableName": f"t{number}"}
        definition = mapped([ID, {"key": "cell", "type": type}], destination=place, threshold=50)
        outcome = run(definition, {"id": ["1", "2"], "cell": [good, bad]}, connector())
        found.append((declared, type, postgres.run(f"select cell::text from t{number}"), outcome.errors))
    assert found == [(declared, type, [(kept,)], [(3, "cell", bad)]) for declared, type, _, kept, bad in EXISTING]


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode["mode"])
@pytest.mark.parametrize(
    "schema",
    [
        "create table people (id int generated always as identity primary key, plan text, seen date default now())",
        "create table people (id int, plan text) partition by list (id);"
        "create table rest partition of people default; create table ones partition of people for values in (1)",
    ],
    ids=["identity", "partitioned"],
)
def test_each_mode_loads_into_a_table_that_is_not_plain(postgres, connector, schema, mode):
    postgres.run(schema)
    for content in ("id,plan\n1,a\n", "id,plan\n2,b\n" if mode["mode"] == "append" else "id,plan\n1,a\n2,b\n"):
        report = run(mapped([ID, "plan"], destination=mode), content, connector()).report
        assert report.reconciled, report.message
    assert postgres.run("select id, plan from people order by 1") == [(1, "a"), (2, "b")]


def trigger(event, body):
    return (
        f"create function meddle() returns trigger language plpgsql as $$ begin {body}; end $$;"
        f"create trigger meddle {event} on people for each row execute function meddle()"
    )


@pytest.mark.parametrize(
    ("change", "mode", "words"),
    [
        (trigger("before insert", "return null"), "append", "2 rows were sent, and 0 were written"),
        (trigger("before insert", "new.plan = null; return new"), "append", '"plan" was sent 2 values, and holds 0'),
        (trigger("after insert", "delete from people where id = 2; return null"), "append", "and 1 are there"),
        (trigger("before delete", "return null"), "replace", "kept old rows"),
        (
            "alter table people add seen int default 1 not null; alter table people alter seen drop default",
            "replace",
            "Map a value",
        ),
        (
            "alter table people add unique (id); create table orders (id int references people (id) on delete cascade)",
            "replace",
            'also delete or change rows of "orders"',
        ),
        ("alter table people rename plan to plans", "append", 'no column "plan". Did you mean "plans"'),
        ("alter table people rename to folk; create view people as table folk", "append", "is not a table"),
    ],
    ids=lambda value: value[:30],
)
def test_a_table_that_refuses_or_swallows_rows_stays_as_it_was(postgres, connector, change, mode, words):
    postgres.run(f"create table people (id int, plan text); insert into people values (1, 'a'); {change}")
    report = run(mapped([ID, "plan"], destination={"mode": mode}), "id,plan\n2,b\n3,b\n", connector()).report
    assert (report.status, report.counts.rows_loaded) == ("failed", 0)
    assert re.search(words, report.message), report.message
    assert [row[:2] for row in postgres.run("table people")] == [(1, "a")]


def test_a_user_with_only_table_grants_is_told_how_to_make_the_ledger(postgres, connector):
    user = f"loader_{uuid.uuid4().hex}"
    postgres.run(
        f"create user {user} password 'secret';"
        f"create table people (id int); grant select, insert, update, delete on people to {user}"
    )
    limited = connector(user=user, password="secret")
    message = run(mapped([ID]), "id\n1\n", limited).report.message
    postgres.run(re.search(r"CREATE TABLE .*\)\)", message)[0] + f"; grant select, insert on headrace_ledger to {user}")
    assert [run(mapped([ID], destination=mode), "id\n1\n", limited).code for mode in MODES] == ["loaded"] * 3


def test_a_customer_id_that_the_column_would_change_touches_no_rows(postgres, connector):
    postgres.run("create table people (customer_id int, id int); insert into people values (7, 1)")
    definition = mapped([ID], destination={"mode": "replace"}, stamped=True)
    assert run(definition, "id\n2\n", connector(), customer="007").code == "customer_column"
    assert run(definition, "id\n3\n", connector(), customer="8").code == "loaded"
    assert postgres.run("table people") == [(7, 1), (8, 3)]


def test_pipelines_create_one_schema_at_once(postgres, connector):
    def load(name):
        return run(mapped([ID], destination={"schemaName": "New", "tableName": name}), "id\n1\n", connector()).code

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(load, "aabb")) == ["loaded"] * 4
    assert postgres.run('table "New".a union all table "New".b') == [(1,)] * 4


def test_a_table_made_from_a_description_has_the_same_types(postgres, connector):
    types = ["int2", "real", "char(3)", "timestamp(2)", "json", "int[]", "bytea", "numeric(5,-1)"]
    postgres.run(f"create table old ({', '.join(f'c{number} {type}' for number, type in enumerate(types))})")
    connector().create_table("new", connector().describe("old"))
    query = "select format_type(atttypid, atttypmod) from pg_attribute where attrelid = '{}'::regclass order by attnum"
    assert postgres.run(query.format("new")) == postgres.run(query.format("old"))


def test_two_connectors_to_one_database_each_load_once(postgres, connector):
    steps = [{"name": "file", "type": "read", "options": {"connector": "in"}}]
    for name in "ab":
        options = {"connector": name, "tableName": name}
        steps.append({"name": name, "type": "load", "inputs": ["file"], "options": options})
    for _ in range(2):
        assert run(Definition.parse({"steps": steps}), "id\n1\n", connector(), execution_id="p/1").code == "loaded"
    assert postgres.run("table a union all table b") == [("1",)] * 2


def test_rows_that_were_refused_on_a_guessed_spelling_load_on_the_second_reading(postgres, connector):
    postgres.run("create table people (day date check (extract(month from day) = 1))")
    source = table("day\n01/02/2024\n" + "01/03/2024\n" * 5 + "01/31/2024\n", size=1)
    assert run(mapped([{"key": "day", "type": "date"}]), source, connector()).counts == {"read": 7, "loaded": 7}


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"password": "not-the-one"}, "login_refused", 'refused the user "postgres" or its password'),
        ({"password": None}, "login_refused", "the connector has none"),
        ({"database": "gone"}, "database_unknown", 'no database "gone"'),
        ({"port": None}, "destination_unreachable", "Could not connect to the database at 127.0.0.1"),
        ({"sslMode": "require"}, "tls_missing", "does not offer TLS"),
    ],
)
def test_a_failed_connection_names_its_cause_and_no_secret(connector, change, code, words):
    change = {"port": free_port()} if "port" in change else change
    report = run(mapped([ID]), "id\n1\n", connector(**change)).report
    assert (report.status, report.code) == ("failed", code)
    assert words in report.message
    assert PASSWORD not in report.message and "not-the-one" not in report.message


def test_a_connection_that_breaks_during_the_load_leaves_nothing(postgres, connector):
    def cut(rows, share):
        ours = "application_name = 'headrace' and datname = current_database()"
        postgres.run(f"select pg_terminate_backend(pid, 5000) from pg_stat_activity where {ours}")

    outcome = run(mapped([ID]), table("id\n1\n2\n3\n", size=1), connector(), on_progress=cut)
    assert (outcome.code, postgres.tables()) == ("destination_interrupted", [])
