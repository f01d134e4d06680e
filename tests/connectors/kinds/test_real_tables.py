"""Tables that an application made: references between them, and what they refuse."""

from dataclasses import replace

import pytest

from config.core.storage_types import Storage
from config.core.tables import ExistingColumn
from pipelines.engine.fixes import CellFix, Fixes
from pipelines.engine.records import DROPPED
from tests.pipelines.engine.jobs import mapped
from tests.support.places import COLUMNS

UPSERT = {"mode": "upsert", "keyFields": ["name"]}
TEAM = {"key": "team_id", "references": {"table": "team", "column": "title"}}
BOSS = {"key": "boss_id", "references": {"column": "name"}}
AGE = {"key": "age", "type": "integer"}
WITH_BOSS = "people p left join people b on b.id = p.boss_id"


@pytest.fixture
def office(place):
    place.query(
        "create table team (id NUMBERED, customer_id bigint not null, title varchar(10), code varchar(36));"
        "create table people (id NUMBERED, customer_id bigint not null, name varchar(10) not null, age integer,"
        " badge varchar(10), team_id bigint, boss_id bigint, unique (customer_id, name), unique (customer_id, badge),"
        " foreign key (team_id) references team (id), foreign key (boss_id) references people (id));"
        "insert into team (customer_id, title) values (1, 'Sales'), (2, 'Sales'), (2, 'Secret'),"
        " (1, 'Twin'), (1, 'Twin')"
    )

    def load(content, *columns, customer="1", **destination):
        definition = mapped(["name", *columns], destination=UPSERT | destination, stamped=True, threshold=100)
        return place.load(content, definition=definition, customer=customer)

    place.staff = load
    return place


def test_a_name_becomes_the_id_of_the_customers_own_row(office):
    outcome = office.staff("name,team_id\nAda,Sales\nBo,Secret\nCy,Twin\nDi,\n", TEAM)
    assert outcome.errors == [(3, "team_id", "Secret"), (4, "team_id", "Twin")]
    assert ["has no such" in group.message for group in outcome.report.problems] == [True, False]
    office.staff("name,team_id\nAda,Sales\n", TEAM, customer="2")
    assert office.rows("customer_id, name, team_id") == "1Ada1 1DiNone 2Ada2"
    assert office.staff("name,team_id\nAda,Sales\nDi,Sales\n", TEAM).changes == {"unchanged": 1, "updated": 1}


@pytest.mark.parametrize("mode", ["upsert", "append"])
def test_unknown_names_create_rows_but_only_for_rows_that_load(office, mode):
    more = {"create": True, "ignoreCase": True, "columnValues": [{"column": "code", "kind": "uuid"}]}
    team = TEAM | {"references": TEAM["references"] | more}
    content = "name,team_id,age\nAda,Labs,1\nBo,LABS,2\nCy,Void,old\nDi,sales,3\nEd,Secret,4\n"
    assert office.staff(content, team, AGE, mode=mode).report.message == "4 rows loaded, 1 rejected."
    assert office.rows("customer_id, title", "team where code is not null") == "1Labs 1Secret"
    joined = "people p join team t on t.id = p.team_id and t.customer_id = 1"
    assert office.rows("name, title", joined) == "AdaLabs BoLabs DiSales EdSecret"


def test_a_reference_can_be_part_of_the_key(office):
    settings = {"mode": "sync", "absentRows": "delete", "keyFields": ["team_id"]}
    assert office.staff("name,team_id,age\nAda,Sales,1\n", TEAM, AGE, **settings).changes == {"inserted": 1}
    assert office.staff("name,team_id,age\nBo,Sales,1\n", TEAM, AGE, **settings).changes == {"updated": 1}
    office.query("insert into team (customer_id, title) values (1, 'Labs')")
    misspelt = office.staff("name,team_id,age\nBo,Slaes,1\nCy,Labs,1\n", TEAM, AGE, **settings)
    assert misspelt.code == "sync_with_unreadable_key"


def test_managers_come_in_any_order_even_in_a_circle(office):
    office.staff("name,boss_id\nOld,\n", BOSS)
    office.staff("name,boss_id\nZed,\n", BOSS, customer="2")
    content = "name,boss_id\nAda,Bo\nOld,Ada\nBo,Cy\nCy,Bo\nDi,Di\nEd,Zed\n"
    outcome = office.staff(content, BOSS)
    assert (outcome.changes, outcome.errors) == ({"inserted": 4, "updated": 1}, [(7, "boss_id", "Zed")])
    assert office.rows("p.name, b.name", WITH_BOSS) == "AdaBo BoCy CyBo DiDi OldAda ZedNone"
    assert office.staff(content, BOSS).changes == {"unchanged": 5}


def test_a_rejected_manager_takes_the_reports_along_unless_stored_already(office):
    office.staff("name,badge\nOld,1\n", "badge")
    chain = "".join(f"N{number},N{number - 1},1,\n" for number in range(100, 0, -1))
    content = f"name,boss_id,age,badge\n{chain}N0,,bad,\nOld,,bad,\nAda,Old,1,\nBo,,1,1\nCy,Bo,1,\n"
    outcome = office.staff(content, BOSS, AGE, "badge")
    assert outcome.counts == {"read": 105, "rejected": 104, "loaded": 1}
    assert outcome.errors[-2:] == [(105, "badge", "1"), (106, "boss_id", "Bo")]
    assert office.rows("p.name, b.name", WITH_BOSS) == "AdaOld OldNone"


def test_correcting_a_rejected_manager_later_brings_the_reports_in_too(office):
    definition = mapped(["name", BOSS, AGE], destination=UPSERT | {"mode": "sync"}, stamped=True, threshold=100)
    office.query("alter table people add removed_at date")
    content, settings = "name,boss_id,age\nAda,Bo,1\nBo,Cy,bad\nCy,,1\n", {"definition": definition, "customer": "1"}
    rejected, fixes = office.load(content, **settings).rejected, Fixes(cells=[CellFix(row=3, column="age", value="2")])
    assert office.load(content, **settings, only_rows=rejected, fixes=fixes).changes == {"inserted": 2}
    assert office.rows("p.name, b.name", WITH_BOSS) == "AdaBo BoCy CyNone"


def test_a_sync_that_deletes_a_manager_lets_the_reports_change_theirs(office):
    settings = {"mode": "sync", "absentRows": "delete"}
    office.staff("name,boss_id\nAda,Old\nOld,\n", BOSS, **settings)
    assert office.staff("name,boss_id\nAda,New\nNew,\n", BOSS, **settings).changes["removed"] == 1
    assert office.rows("p.name, b.name", WITH_BOSS) == "AdaNew NewNone"


def test_a_unique_value_goes_to_one_row_and_can_be_handed_on(office):
    office.staff("name,badge\nAda,1\nBo,2\n", "badge")
    office.staff("name,badge\nZed,3\n", "badge", customer="2")
    outcome = office.staff("name,badge\nCy,1\nDi,2\nEd,3\nFay,3\nBo,4\nGus,\nHal,\n", "badge")
    assert outcome.errors == [(2, "badge", "1"), (5, "badge", "3")]
    assert office.rows("name, badge") == "Ada1 Bo4 Di2 Ed3 GusNone HalNone Zed3"
    assert office.staff("name,badge\nAda,4\nBo,1\n", "badge").code == "all_rows_rejected"


def test_appending_what_the_table_has_gives_bad_cells(place):
    place.query("create table people (id integer primary key, plan text); insert into people values (1, 'a')")
    outcome = place.load("id,plan\n2,b\n1,b\n2,c\n3,c\n")
    assert (outcome.errors, place.rows()) == ([(3, "id", "1"), (4, "id", "2")], "1a 2b 3c")
    assert place.load("id,plan\n1,d\n2,d\n", {"mode": "replace"}).changes == {"inserted": 2, "removed": 3}


def test_an_id_must_be_that_of_a_row_of_the_customers(office):
    ids = [{"key": key, "type": "integer"} for key in ("id", "team_id", "boss_id")]
    outcome = office.staff("name,id,team_id,boss_id\nAda,1,1,4\nBo,2,2,\nCy,3,99,\nDi,4,,\nEd,5,,2\n", *ids)
    assert outcome.errors == [(3, "team_id", "2"), (4, "team_id", "99"), (6, "boss_id", "2")]
    assert office.rows("name, boss_id") == "Ada4 DiNone"


def test_a_check_sees_the_row_as_it_will_be(place):
    if place.kind == "sqlite":
        pytest.skip("The built-in database has no checks.")
    place.query(
        "create table people (id integer, age integer, most integer default 10, constraint fits check (age <= most));"
        "insert into people values (1, 1, 100)"
    )
    content, mode = "id,age\n1,50\n2,50\n3,5\n4,\n", {"mode": "upsert", "keyFields": ["id"]}
    outcome = place.load(content, mode, columns=[COLUMNS[0], AGE])
    assert (outcome.errors, place.rows("id, age")) == ([(3, "age", "50")], "150 35 4None")
    assert 'the rule "fits"' in outcome.report.problems[0].message


def test_a_table_that_headrace_did_not_make_is_not_altered(place):
    if place.kind == "sqlite":
        pytest.skip("All tables of the built-in database are Headrace's.")
    place.query("create table people (id integer)")
    assert place.load("id,plan\n1,a\n").code == "destination_lacks_column"
    assert list(place.destination.describe("people")) == ["id"]


def test_a_created_table_is_described_as_it_was_asked_for_and_holds_rows_to_that(place):
    columns = {
        "id": ExistingColumn(Storage.TEXT, required=True, max_length=3, in_primary_key=True),
        "plan": ExistingColumn(Storage.DECIMAL, required=True, precision=5, scale=2),
        **{storage.value: ExistingColumn(storage) for storage in Storage if storage is not Storage.DECIMAL},
    }
    assert [place.destination.create_table("people", columns) for _ in "ab"] == [True, False]
    plain = {"minimum": None, "maximum": None, "unique": False}
    assert {
        name: replace(column, **plain, scale=column.scale if column.precision else None)
        for name, column in place.destination.describe("people").items()
    } == columns
    outcome = place.load(
        "id,plan\na,1.5\nlong,1\nb,1.005\nc,\na,2\n", columns=["id", {"key": "plan", "type": "decimal"}]
    )
    assert [error[:2] for error in outcome.errors] == [(3, "id"), (4, "plan"), (5, "plan"), (6, "id")]


def test_a_row_that_the_table_refuses_yields_its_key_to_a_good_one(office):
    badge = {"key": "badge", "unique": True}
    outcome = office.staff("name,badge,team_id\nFar too long,1,\nBo,1,Void\nCy,1,Sales\nDi,1,\n", badge, TEAM)
    assert outcome.errors == [(2, "name", "Far too long"), (3, "team_id", "Void"), (5, "badge", "1")]
    outcome = office.staff("name,team_id\nEd,Sales\nEd,Void\n", TEAM)
    assert (outcome.counts, outcome.errors) == ({"read": 2, "rejected": 1, "loaded": 1}, [(3, "team_id", "Void")])
    assert (outcome.records[DROPPED].height, office.rows("name, team_id")) == (0, "Cy1 Ed1")


def test_a_row_that_is_refused_does_not_hand_on_its_unique_value(office):
    office.staff("name,badge\nBo,2\n", "badge")
    outcome = office.staff("name,badge,team_id\nBo,4,Void\nDi,2,\nEd,5,\n", "badge", TEAM)
    assert (outcome.errors, office.rows("name, badge")) == ([(2, "team_id", "Void"), (3, "badge", "2")], "Bo2 Ed5")


def test_a_manager_and_a_report_can_leave_together(office):
    settings = {"mode": "sync", "absentRows": "delete"}
    office.staff("name,boss_id\nAda,\nBo,Ada\nCy,\nDi,\n", BOSS, **settings)
    assert office.staff("name,boss_id\nCy,\nDi,\n", BOSS, **settings).changes == {"unchanged": 2, "removed": 2}


@pytest.mark.parametrize("mode", [{"mode": "replace"}, {"mode": "sync", "absentRows": "delete", "keyFields": ["id"]}])
def test_deleting_a_row_that_is_pointed_at_names_the_other_table(place, mode):
    place.query(
        "create table people (id integer primary key, plan text); insert into people values (1, 'a');"
        "create table pay (person integer, foreign key (person) references people (id)); insert into pay values (1)"
    )
    report = place.load("id,plan\n2,b\n", mode).report
    assert (report.code, 'rows of "pay" point at' in report.message, place.rows()) == ("rows_pointed_at", True, "1a")


def test_an_id_is_the_customers_also_where_the_other_table_calls_customers_otherwise(place):
    owner = "bigint, foreign key ({}) references firm (id)".format
    place.query(
        f"create table firm (id NUMBERED); create table team (id NUMBERED, firm_id {owner('firm_id')});"
        f"create table people (team_id bigint, customer_id {owner('customer_id')},"
        " foreign key (team_id) references team (id));"
        "insert into firm values (1), (2); insert into team values (1, 1), (2, 2)"
    )
    outcome = place.load("team_id\n1\n2\n", customer="1", columns=[{"key": "team_id", "type": "integer"}])
    assert outcome.errors == [(3, "team_id", "2")]


def test_a_reference_that_is_mapped_later_gets_a_column_for_ids(place):
    place.query("create table team (id NUMBERED, title varchar(10)); insert into team (title) values ('Sales')")
    place.load("name\nAda\n", definition=mapped(["name", TEAM], mappings=[{"source": "name", "target": "name"}]))
    place.load("name,team_id\nBo,Sales\n", columns=["name", TEAM])
    assert place.query("select team_id from people where name = 'Bo'")[0] == (1,)
