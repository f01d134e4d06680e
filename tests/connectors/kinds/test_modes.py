"""What each mode changes, and what it must leave alone."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from config.core.errors import Invalid
from pipelines.engine.definition import Definition
from pipelines.engine.fixes import CellFix, Fixes
from pipelines.engine.preview import dry_run
from tests.pipelines.engine.jobs import mapped, table
from tests.support.places import COLUMNS

ID, SEEN = COLUMNS[0], {"key": "seen", "type": "datetime"}
UPSERT = {"mode": "upsert", "keyFields": ["id"]}
SYNC = {"mode": "sync", "keyFields": ["id"]}
DELETING = SYNC | {"absentRows": "delete"}
WINDOW = {"mode": "replace_window", "windowColumn": "seen"}
PRESENT = "people where removed_at is null"


def with_options(definition, **options):
    document = definition.as_json()
    next(step for step in document["steps"] if step["type"] == "load")["options"] |= options
    return Definition.parse(document)


def test_an_upsert_writes_only_what_has_changed(place):
    place.query("create table people (id integer, plan text, note text, origin text not null, touched text)")
    place.query("insert into people values (1, 'a', 'kept', 'app', 'no'), (2, 'a', 'kept', 'app', 'no')")
    values = [{"column": "origin", "value": "file"}, {"column": "touched", "value": "yes", "when": "write"}]
    outcome = place.load("id,plan\n1,a\n2,A\n3,\n", UPSERT | {"columnValues": values})
    assert outcome.changes == {"inserted": 1, "updated": 1, "unchanged": 1}
    assert place.rows("*") == "1akeptappno 2Akeptappyes 3NoneNonefileyes"
    assert place.load("id,plan\n3,\n", UPSERT | {"columnValues": values}).changes == {"unchanged": 1}


def test_every_type_comes_back_as_unchanged(place):
    cells = {
        "decimal": "-12345678901234567890.000000000000000001",
        "integer": "9223372036854775807",
        "float": "0.1",
        "boolean": "true",
        "date": "2024-03-01",
        "datetime": "2024-03-01T10:00:00.000001Z",
        "time": "10:00:01.5",
        "uuid": "0b6f6c0e-1c3f-4a57-9d0b-2f1f6f1d8a11",
        "json": '{"a": "\\\\"}',
        "string": "it's \\' 🙂",
    }
    columns, mode = [{"key": type, "type": type} for type in cells], {"mode": "upsert", "keyFields": ["integer"]}
    content = {type: [cell] for type, cell in cells.items()}
    assert [place.load(content, mode, columns=columns).changes for _ in "ab"] == [{"inserted": 1}, {"unchanged": 1}]
    assert place.rows('"string"') == cells["string"]
    assert place.load(content | {"datetime": ["2024-03-01T10:00:00Z"]}, mode, columns=columns).changes == {"updated": 1}


def test_new_rows_get_a_uuid_and_the_time_and_keep_them(place):
    mode = UPSERT | {"columnValues": [{"column": "uid", "kind": "uuid"}, {"column": "made", "kind": "now"}]}
    place.load("id,plan\n1,a\n2,a\n", mode)
    before = place.query("select uid, made from people order by id")
    assert place.load("id,plan\n1,b\n", mode).changes == {"updated": 1}
    assert place.query("select uid, made from people order by id") == before
    assert len({str(uid) for uid, made in before if made and str(uid)[14] == "4"}) == 2


@pytest.mark.parametrize("id", [ID, ID | {"unique": True}], ids=["key", "unique"])
def test_sort_keys_choose_the_newest_in_the_delivery_and_against_the_table(place, id):
    def load(rows):
        return place.load(f"id,plan,seen\n{rows}", UPSERT | {"sortKeys": ["seen"]}, columns=[id, "plan", SEEN])

    day = "2024-03-01T10:00:0{}Z".format
    outcome = load(f"1,new,{day('0.5')}\n2,first,{day(1)}\n1,old,{day(0)}\n1,none,\n2,last,{day(1)}\n3,none,\n")
    assert (outcome.counts["deduplicated"], place.rows()) == (3, "1new 2last 3none")
    outcome = load(f"1,older,{day(0)}\n2,tie,{day(1)}\n3,dated,{day(0)}\n")
    assert (outcome.changes, place.rows()) == ({"updated": 2, "unchanged": 1}, "1new 2tie 3dated")


def test_a_merge_can_leave_out_columns_updates_or_inserts(place):
    def load(content, **options):
        return place.load(content, definition=with_options(mapped([*COLUMNS, "note"], destination=UPSERT), **options))

    load("id,plan,note\n1,a,x\n")
    assert load("id,plan,note\n1,b,y\n", insertOnly=["note"]).changes == {"updated": 1}
    assert load("id,plan,note\n1,c,y\n2,c,y\n", updates=False).changes == {"inserted": 1, "unchanged": 1}
    assert load("id,plan,note\n2,d,y\n3,d,y\n", inserts=False).counts == {"read": 2, "loaded": 1, "filtered": 1}
    assert load("id,plan,note\n4,e,y\n", ifTableExists="skip").counts == {"read": 1, "filtered": 1}
    assert load("id,plan,note\n4,e,y\n", ifTableExists="fail").code == "table_exists"
    assert place.rows("*") == "1bx 2dy"


def test_a_window_replaces_the_customers_rows_in_the_delivered_range(place):
    def load(customer, plan, *days):
        rows = "".join(f"{day},{plan},2024-03-0{day}T00:00:00Z\n" for day in days)
        return place.load(f"id,plan,seen\n{rows}", WINDOW, customer=customer, columns=[*COLUMNS, SEEN])

    load("x", "a", 1, 2, 3, 4, 5)
    load("y", "a", 3)
    assert load("x", "b", 4, 2).changes == {"inserted": 2, "removed": 3}
    assert place.rows("customer_id, id, plan") == "x1a x2b x4b x5a y3a"
    undated = place.load("id,plan,seen\n1,c,2024-03-01\n2,c,\n", WINDOW, customer="x", columns=[*COLUMNS, SEEN])
    assert (undated.code, undated.errors) == ("replace_with_rejected", [(3, "seen", None)])


def test_a_sync_marks_the_absent_once_and_unmarks_those_that_return(place):
    for customer in "xy":
        place.load("id,plan\n1,a\n2,a\n", SYNC, customer=customer)
    assert place.load("id,plan\n1,a\n", SYNC, customer="x").changes == {"unchanged": 1, "removed": 1}
    assert place.load("id,plan\n1,a\n", SYNC, customer="x").changes == {"unchanged": 1}
    assert place.rows("customer_id, id", PRESENT) == "x1 y1 y2"
    assert place.load("id,plan\n2,a\n", SYNC, customer="x").changes == {"updated": 1, "removed": 1}
    assert place.load("id,plan\n2,a\n", DELETING, customer="y").changes == {"unchanged": 1, "removed": 1}
    assert (place.rows("customer_id, id", PRESENT), place.rows("customer_id, id")) == ("x2 y2", "x1 x2 y2")


def test_a_mark_leaves_the_applications_other_states_alone(place):
    place.query("create table people (id integer, plan text, state text)")
    place.query("insert into people values (1, 'a', 'on leave'), (2, 'a', 'gone'), (3, 'a', 'here')")
    mode = SYNC | {"markColumn": "state", "absentValue": "gone", "presentValue": "here"}
    assert place.load("id,plan\n1,b\n2,a\n4,a\n", mode).changes == {"inserted": 1, "updated": 2, "removed": 1}
    assert place.rows("id, state") == "1on leave 2here 3gone 4here"


def test_a_returning_row_is_unmarked_also_where_the_mark_column_is_set_on_every_write(place):
    values = [{"column": "active", "value": True, "when": "write"}]
    mode = SYNC | {"markColumn": "active", "absentValue": False, "columnValues": values}
    for id in "121":
        place.load(f"id,plan\n{id},a\n", mode)
    assert place.rows("id", "people where active") == "1"


def test_a_key_that_fails_a_check_spares_its_row_if_filtered_and_makes_a_sync_wait_if_rejected(place):
    place.load("id,plan\n1,a\n2,a\n20,a\n", DELETING)
    filters = [{"column": "plan", "operator": "is_not_empty"}]
    definition = mapped([ID | {"max": 9}, "plan"], destination=DELETING, threshold=50, filters=filters)
    assert place.load("id,plan\n1,a\n20,a\n", definition=definition).code == "sync_with_unreadable_key"
    assert (place.load("id,plan\n1,a\n20,\n", definition=definition).code, place.rows()) == ("loaded", "1a 20a")


def test_a_row_that_came_is_never_taken_for_absent(place):
    place.load("id,plan\n" + "".join(f"{id},a\n" for id in range(1, 8)), DELETING)
    definition = mapped(
        [ID | {"unique": True}, {"key": "plan", "maxLength": 4}],
        destination=DELETING,
        threshold=50,
        filters=[{"column": "Plan", "operator": "not_equals", "value": "skip"}],
        mappings=[{"source": "No", "target": "id"}, {"source": "Plan", "target": "plan"}],
    )
    content = "No,Plan\n1,b\n02,too long\n 3,skip\n1,c\n4,b\nTotal,skip\n5,b\n"
    outcome = place.load(content, definition=definition, fixes=Fixes(dropped_rows=[6]))
    assert outcome.counts == {"read": 7, "rejected": 2, "filtered": 3, "loaded": 2}
    assert (outcome.changes, place.rows()) == ({"updated": 2, "removed": 2}, "1b 2a 3a 4a 5b")


@pytest.mark.parametrize("key", ["2x", ""])
def test_a_rejected_row_with_an_unreadable_key_makes_a_sync_wait(place, key):
    place.load("id,plan\n1,a\n2,a\n", DELETING)
    content = f"id,plan\n1,b\n{key},b\n"
    assert (place.load(content, DELETING).code, place.rows()) == ("sync_with_unreadable_key", "1a 2a")
    report = place.load(content, DELETING, good_rows_only=True).report
    assert (report.code, place.rows()) == ("loaded", "1b 2a")
    assert "the key of row 3 cannot be read" in report.warnings[0]


def test_an_unreadable_key_holds_up_no_sync_that_has_nothing_to_remove(place):
    for plan in "ab":
        report = place.load(f"id,plan\n1,{plan}\n,c\n", SYNC).report
        assert (report.message, report.warnings, place.rows()) == ("1 row loaded, 1 rejected.", [], f"1{plan}")


@pytest.mark.parametrize("mode", [DELETING, SYNC, {"mode": "replace_window", "windowColumn": "id"}])
def test_fixed_rows_and_developer_mode_remove_nothing(place, mode):
    place.load("id,plan\n2,a\n", mode)
    content, fixes = (
        "id,plan\nx,b\ny,b\n",
        Fixes(cells=[CellFix(row=r, column="id", value=v) for r, v in [(2, "1"), (3, "3")]]),
    )
    child = place.load(content, mode, only_rows=table(content).frame.to_series(), fixes=fixes)
    trial = place.load("id,plan\n0,c\n4,c\n", definition=mapped(COLUMNS, destination=mode, developerMode=True))
    assert (child.changes, trial.changes, place.rows()) == ({"inserted": 2}, {"inserted": 2}, "0c 1b 2a 3b 4c")


def test_a_dry_run_tells_the_four_figures_and_changes_nothing(place, tmp_path_factory):
    def foresee(columns, content):
        definition = mapped(columns, destination=SYNC, stamped=True)
        folder = tmp_path_factory.mktemp("dry")
        counts = dry_run(definition, table(content), folder, destination=place.destination, customer="x").counts
        return counts.rows_inserted, counts.rows_updated, counts.rows_unchanged, counts.rows_removed

    assert (foresee(COLUMNS, "id,plan\n1,a\n"), place.destination.describe("people")) == ((1, 0, 0, 0), {})
    place.load("id,plan\n1,a\n2,a\n3,a\n", SYNC, customer="x")
    assert foresee([*COLUMNS, "note"], "id,plan,note\n1,a,\n2,a,new\n4,a,\n5,a,\n") == (2, 1, 1, 1)
    assert (place.rows(source=PRESENT), "note" in place.destination.describe("people")) == ("1a 2a 3a", False)


def test_a_new_column_is_added_to_a_table_that_headrace_made(place):
    place.load("id,plan\n1,a\n2,a\n", UPSERT)
    outcome = place.load("id,note\n1,new\n2,\n", SYNC, columns=[ID, "note"])
    assert (outcome.changes, place.rows("*")) == ({"updated": 1, "unchanged": 1}, "1anewNone 2aNoneNone")


def test_a_stage_takes_a_copy_and_has_no_say(place):
    steps = mapped(COLUMNS, threshold=50).as_json()["steps"]
    options = {"connector": "out", "tableName": "copy", "mode": "replace", "isStage": True}
    steps.insert(3, {"name": "stage", "type": "load", "inputs": [steps[2]["name"]], "options": options})
    steps[4]["inputs"] = ["stage"]
    definition = Definition.parse({"steps": steps, "errorThreshold": 50})
    for _ in range(2):
        outcome = place.load("id,plan\n1,a\nx,b\n", definition=definition)
    assert (outcome.counts, outcome.changes) == ({"read": 2, "rejected": 1, "loaded": 1}, {"inserted": 1})
    assert (place.rows(source="copy"), place.rows()) == ("1a", "1a 1a")


def numbered(count, plan="a"):
    return "id,plan\n" + "".join(f"{id},{plan}\n" for id in range(count))


@pytest.mark.parametrize("mode", [{"mode": "replace"}, SYNC, DELETING], ids=["replace", "mark", "delete"])
def test_a_cut_off_file_waits_until_a_person_confirms_it(place, mode):
    def load(count, customer="x", **environment):
        return place.load(numbered(count), mode, customer=customer, **environment)

    load(20)
    assert load(2, "y").code == "loaded"
    waiting = load(9, good_rows_only=True).report
    assert (waiting.status, waiting.code, "9 of the 20" in waiting.message) == ("needs_review", "shrinks", True)
    assert load(10).changes["removed"] == (20 if mode["mode"] == "replace" else 10)
    assert [load(4).code, load(4, shrinking_confirmed=True).code, load(1).code] == ["shrinks", "loaded", "shrinks"]


def test_rows_that_a_sync_spares_do_not_count_as_lost(place):
    place.load(numbered(12), SYNC)
    definition = mapped(COLUMNS, destination=SYNC, filters=[{"column": "plan", "operator": "is_not_empty"}])
    assert place.load(numbered(5, "") + "11,b\n", definition=definition).changes == {"updated": 1, "removed": 6}


def test_a_sync_spares_a_rejected_row_also_where_a_join_makes_up_for_its_number(place):
    place.load("id,plan\n1,a\n2,a\n", DELETING)
    document = mapped(COLUMNS, destination=DELETING, threshold=50).as_json()
    document["steps"][1]["inputs"] = ["twice"]
    document["steps"].insert(1, {"name": "twice", "type": "union", "inputs": ["Read the file"] * 2, "options": {}})
    place.load("id,plan\n1,b\n2,\0\n", definition=Definition.parse(document))
    assert place.rows() == "1b 2a"


def test_the_only_date_is_the_window_unless_another_is_named(place):
    mode, columns = {"mode": "replace_window"}, [*COLUMNS, {"key": "day", "type": "date"}]
    place.load("id,plan,day\n1,a,2024-03-01\n2,a,2024-03-02\n", mode, columns=columns)
    place.load("id,plan,day\n3,b,2024-03-02\n", mode, columns=columns)
    assert place.rows() == "1a 3b"
    with pytest.raises(Invalid, match="needs a windowColumn"):
        mapped([*columns, SEEN], destination=mode)


@pytest.mark.parametrize("mode", [SYNC, {"mode": "replace"}, {"mode": "append"}], ids=lambda mode: mode["mode"])
def test_customers_make_the_first_load_of_their_table_at_once(place, mode):
    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(lambda customer: place.load(numbered(2), mode, customer=customer).report, "xyz"))
    assert [report.message for report in reports] == ["2 rows loaded."] * 3
    assert place.rows("customer_id, id") == "x0 x1 y0 y1 z0 z1"
