import re
import uuid

import pytest

from connectors.kinds.mysql import Mysql
from tests.pipelines.engine.jobs import mapped, run
from tests.support.places import COLUMNS

UPSERT = {"mode": "upsert", "keyFields": ["id"]}
UUID = "0b6f6c0e-1c3f-4a57-9d0b-2f1f6f1d8a11"

# The column in the table, the model's type, a cell that fits, how it is stored, and one that does not fit.
EXISTING = [
    ("varchar(3)", "string", "äö🙂", "äö🙂", "abc "),
    ("varchar(3) character set latin1", "string", "ä€", "ä€", "ł"),
    ("text character set utf8mb3", "string", "ł", "ł", "🙂"),
    ("tinytext", "string", "a", "a", "ä" * 128),
    ("tinyint unsigned", "integer", "255", "255", "-1"),
    ("tinyint(1)", "string", "yes", "1", "perhaps"),
    ("decimal(5,2)", "decimal", "999.9900", "999.99", "1.005"),
    ("float", "float", "0.1", "0.1", "0.123456789"),
    ("datetime", "datetime", "2024-03-01T10:00:00+02:00", "2024-03-01 08:00:00", "2024-03-01T10:00:00.5Z"),
    ("timestamp null", "datetime", "2024-03-01T10:00:00Z", "2024-03-01 10:00:00", "1960-01-01T00:00:00Z"),
    ("enum('glad', 'it''s')", "string", "it's", "it's", "Glad"),
    ("char(32) not null", "uuid", UUID, UUID.replace("-", ""), None),
    ("uuid", "string", UUID.upper(), UUID, "12"),
    ("json", "string", '{"a":1}', '{"a":1}', "{a}"),
]


def test_what_an_existing_column_would_cut_round_or_refuse_is_a_bad_cell(mysql_place):
    found = []
    for number, (declared, type, good, _, bad) in enumerate(EXISTING):
        mysql_place.query(f"create table t{number} (ID int, Cell {declared})")
        columns, mode = [COLUMNS[0], {"key": "cell", "type": type}], UPSERT | {"tableName": f"t{number}"}
        _, outcome = (mysql_place.load({"id": ["1", "2"], "cell": [good, bad]}, mode, columns=columns) for _ in "ab")
        stored = mysql_place.query(f"select cast(cell as char) from t{number}")
        found.append((declared, stored, outcome.errors, outcome.changes))
    assert found == [
        (declared, [(kept,)], [(3, "cell", bad)], {"unchanged": 1}) for declared, *_, kept, bad in EXISTING
    ]


def test_a_key_does_not_overwrite_one_that_only_the_collation_takes_for_the_same(mysql_place):
    mysql_place.query(
        "create table people (id varchar(9) primary key, plan text) collate utf8mb4_unicode_ci;"
        "insert into people values ('a', 'x'), ('o', 'x'), ('u', 'x')"
    )
    content = {"id": ["A", "a", "ö", "b", "c"], "plan": list("yzyyy")}
    outcome = mysql_place.load(content, UPSERT, columns=["id", "plan"])
    assert (outcome.errors, mysql_place.rows()) == ([(2, "id", "A"), (4, "id", "ö")], "az by cy ox ux")


def test_loose_keys_match_as_the_table_matches_them_and_customers_exactly(mysql_place):
    mysql_place.destination.config = mysql_place.destination.config.model_copy(update={"loose_keys": True})
    mysql_place.query(
        "create table people (customer_id varchar(9), id varchar(9), plan text) collate utf8mb4_unicode_ci;"
        "insert into people values ('acme', 'a', 'x'), ('ACME', 'a', 'x'), ('ACME', 'b', 'x')"
    )
    sync = {"mode": "sync", "keyFields": ["id"], "absentRows": "delete"}
    assert mysql_place.load("id,plan\nA,X\n", sync, customer="acme", columns=["id", "plan"]).changes == {"updated": 1}
    twice = mysql_place.load("id,plan\nc,x\nC,y\n", UPSERT, customer="acme", columns=["id", "plan"])
    assert (twice.errors, mysql_place.rows("*")) == ([(3, "id", "C")], "ACMEax ACMEbx acmeAX acmecx")


def test_a_table_of_headraces_own_tells_all_keys_apart(mysql_place):
    for changes in ({"inserted": 4}, {"unchanged": 4}):
        content = {"id": ["a", "A", "ä", "a" * 5000]}
        assert mysql_place.load(content, UPSERT, columns=["id"]).changes == changes


def test_an_engine_that_cannot_roll_back_is_refused(mysql_place):
    mysql_place.query("create table people (id int, plan text) engine = MyISAM")
    assert (mysql_place.load("id,plan\n1,a\n").code, mysql_place.rows()) == ("not_transactional", "")


def test_a_delivery_that_waits_creates_no_table(mysql_place, mariadb):
    assert (mysql_place.load("id,plan\nx,a\n").code, mariadb.tables()) == ("all_rows_rejected", [])


def test_creating_a_second_table_commits_no_row_of_the_first(mysql_place):
    def stop():
        raise InterruptedError

    definition = mapped(COLUMNS)
    load = definition.steps[-2]
    second = load.model_copy(update={"name": "2", "options": load.options.model_copy(update={"table_name": "more"})})
    with pytest.raises(InterruptedError):
        both = definition.model_copy(update={"steps": [*definition.steps, second]})
        mysql_place.load("id,plan\n1,a\n", definition=both, before_commit=stop)
    assert (mysql_place.rows(), mysql_place.rows(source="more")) == ("", "")


def test_a_user_with_only_table_grants_is_told_how_to_make_the_ledger(mysql_place, mariadb):
    user, kind = f"u{uuid.uuid4().hex[:20]}", mysql_place.destination
    mariadb.run(
        f"create user {user}; create table people (id int, plan text);"
        f"grant select, insert, update on people to {user};"
        f"grant create temporary tables on {mariadb.name}.* to {user}"
    )
    limited = Mysql(kind.config.model_copy(update={"user": user, "password": None}), kind.site)
    message = run(mapped(COLUMNS), "id,plan\n1,a\n", limited).report.message
    mariadb.run(re.search(r"CREATE TABLE .*\)", message)[0] + f"; grant select, insert on headrace_ledger to {user}")
    for plan in "ab":
        assert run(mapped(COLUMNS, destination=UPSERT), f"id,plan\n1,{plan}\n", limited).code == "loaded"
    assert mysql_place.rows() == "1b"
