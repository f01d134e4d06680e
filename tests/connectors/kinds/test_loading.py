"""What every destination promises."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.pipelines.engine.jobs import built_in, mapped, run
from tests.support.places import COLUMNS

UPSERT, REPLACE = {"mode": "upsert", "keyFields": ["id"]}, {"mode": "replace"}


@pytest.mark.parametrize(("mode", "rows"), [({}, "1a 2a 2b 3b"), (UPSERT, "1a 2b 3b"), (REPLACE, "2b 3b")])
def test_each_mode_shows_nothing_before_the_commit_and_ignores_an_empty_delivery(place, mode, rows):
    assert place.load("id,plan\n1,a\n2,a\n", mode).report.message == "2 rows loaded."
    seen = []
    outcome = place.load("id,plan\n2,b\n3,b\n", mode, before_commit=lambda: seen.append(place.rows()))
    assert place.load("id,plan\n", mode).report.status == "succeeded"
    assert (seen, place.rows()) == (["1a 2a"], rows)
    assert outcome.report.reconciled == (place.kind != "mysql" or mode == UPSERT)


def test_an_upsert_keeps_the_last_of_a_key_and_never_matches_an_empty_one(place):
    for _ in range(2):
        outcome = place.load("id,plan\n1,a\n,b\n,c\n1,d\n", UPSERT)
        assert outcome.counts == {"read": 4, "loaded": 3, "deduplicated": 1}
    assert place.rows() == "1d Noneb Noneb Nonec Nonec"


def test_an_upsert_needs_no_index_but_refuses_a_key_that_the_table_holds_twice(place):
    place.load("id,plan\n1,a\n2,a\n2,b\n")
    assert place.load("id,plan\n1,c\n", UPSERT).code == "loaded"
    assert place.load("id,plan\n2,d\n", UPSERT).code == "reconciliation_failed"
    assert place.rows() == "1c 2a 2b"


def test_a_replace_waits_for_a_person_rather_than_lose_old_rows(place):
    place.load("id,plan\n1,a\n2,a\n", REPLACE)
    assert place.load("id,plan\n1,b\ntwo,b\n", REPLACE).code == "replace_with_rejected"
    nothing = mapped(COLUMNS, destination=REPLACE, filters=[{"column": "id", "operator": "is_empty"}])
    assert place.load("id,plan\n1,b\n", definition=nothing, good_rows_only=True).code == "replace_with_nothing"
    assert place.rows() == "1a 2a"
    assert place.load("id,plan\n1,b\ntwo,b\n", REPLACE, good_rows_only=True).code == "loaded"
    assert place.rows() == "1b"


@pytest.mark.parametrize("mode", [UPSERT, REPLACE])
def test_customers_keep_to_their_own_rows_of_a_shared_table(place, mode):
    for customer, plan in [("o'x", "a"), ("y", "b"), ("o'x", "c")]:
        assert place.load(f"id,plan\n1,{plan}\n", mode, customer=customer).code == "loaded"
    assert place.rows("customer_id, id, plan") == "o'x1c y1b"


def test_the_ledger_stops_a_second_load_of_one_execution(place):
    first, second = (place.load("id,plan\n1,a\n", execution_id="once") for _ in range(2))
    assert (second.report, place.rows()) == (first.report, "1a")


def test_a_stop_just_before_the_commit_leaves_the_old_rows(place):
    def stop():
        raise InterruptedError

    place.load("id,plan\n1,a\n")
    with pytest.raises(InterruptedError):
        place.load("id,plan\n2,b\n", REPLACE, before_commit=stop)
    assert place.rows() == "1a"


def test_a_frozen_worker_neither_holds_up_its_pipelines_next_load_nor_commits_after_it(place):
    if place.kind == "sqlite":
        pytest.skip("Nothing can take a file's lock from another process.")
    place.load("id,plan\n1,a\n", UPSERT)

    def meanwhile():
        assert place.load("id,plan\n1,new\n", UPSERT, execution_id="pipeline/2").code == "loaded"

    frozen = place.load("id,plan\n1,old\n", UPSERT, execution_id="pipeline/1", before_commit=meanwhile).report
    assert (frozen.code, frozen.retryable, place.rows()) == ("destination_interrupted", True, "1new")


def at_once(place, mode, **environment):
    start = threading.Barrier(3)

    def load(plan):
        start.wait()
        return place.load("id,plan\n" + "".join(f"{id},{plan}\n" for id in range(5)), mode, **environment).report

    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(load, "abc"))


@pytest.mark.parametrize("mode", [UPSERT, REPLACE])
def test_loads_that_create_or_change_one_table_at_once_take_turns(place, mode):
    for _ in range(2):
        assert [report.message for report in at_once(place, mode)] == ["5 rows loaded."] * 3
        assert [count for _, count in place.query("select plan, count(*) from people group by 1")] == [5]


def test_one_execution_that_runs_three_times_at_once_loads_once(place):
    assert {report.status for report in at_once(place, {}, execution_id="once")} == {"succeeded"}
    assert place.query("select count(*) from people") == [(5,)]


@pytest.mark.parametrize("mode", ["append", "upsert", "replace"])
def test_odd_names_stay_names(place, mode):
    names = ['a"b', "100%s", "{0} {}", "x'; drop table y; --", "?", "Größe", "s", "mark_0", "^.*$", "*"]
    destination = {"tableName": 'T "%s" {x}?', "mode": mode, "keyFields": names[:3] + names[-2:]}
    for _ in range(2):
        outcome = place.load({name: [name] for name in names}, definition=mapped(names, destination=destination))
        assert outcome.report.message == "1 row loaded."
    assert place.query('select * from "T ""%s"" {x}?"') == [tuple(names)] * (2 if mode == "append" else 1)


def test_a_nul_character_is_a_bad_cell(place):
    outcome = place.load({"id": ["1", "2"], "plan": ["a\0b", "c"]})
    assert (outcome.errors, place.rows()) == ([(2, "plan", "a\0b")], "2c")


def test_the_built_in_database_keeps_every_digit_and_grows_with_the_model(tmp_path):
    cells = {
        "decimal": "-12345678901234567890.000000000000000001",
        "integer": "9223372036854775807",
        "float": "0.1",
        "boolean": "true",
        "date": "2024-03-01",
        "datetime": "2024-03-01T10:00:00.000001Z",
        "time": "10:00:01",
        "string": "007",
    }
    database = built_in(tmp_path)
    run(mapped([{"key": "decimal", "type": "decimal"}]), {"decimal": [None]}, database)
    run(mapped([{"key": type, "type": type} for type in cells]), {type: [cells[type]] for type in cells}, database)
    assert next(database.rows("people", {})).rows() == [(None,) * len(cells), tuple(cells.values())]
