"""Rows that come again are appended once: after a trial, in a file that grew, in a folder, and after a restore."""

import json

import pytest
from django.utils import timezone

from pipelines.appending import history
from pipelines.models import Execution, Mark, Pipeline
from pipelines.tracing.fates import fates_of
from tests.pipelines.fetching.conftest import Feeds
from tests.pipelines.test_repeats import retry

COLUMNS = [{"key": "id"}, {"key": "note"}]


def lines(*ids):
    return "".join(f"{id}\n" for id in ("id", *ids))


def with_notes(ids):
    return "id,note\n" + "".join(f"{id},\n" for id in ids)


def go_live(api, pipeline):
    api.patch(f"/v1/pipelines/{pipeline['id']}", developerMode=False)


@pytest.fixture
def put(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    return write


@pytest.fixture
def restore(monkeypatch):
    """To a backup from before the first execution."""

    def forget():
        Execution.unscoped.all().delete()
        Mark.objects.all().delete()
        Pipeline.unscoped.update(last_success=None)
        monkeypatch.setattr(history, "STARTED_AT", timezone.now())

    return forget


@pytest.mark.parametrize("kind", ["postgresql", "sqlite"])
def test_a_full_load_finds_the_rows_of_a_trial_in_any_order_and_only_once(api, postgres, kind):
    output = api.connector("output", kind, postgres.config if kind == "postgresql" else {})
    pipeline = api.pipeline(COLUMNS, output, developerMode=True)
    ids = [0, *range(150)]
    assert [api.deliver(pipeline, with_notes(ids))["counts"]["rowsLoaded"] for _ in range(2)] == [100, 0]
    go_live(api, pipeline)
    counts = api.deliver(pipeline, with_notes([0, *reversed(ids)]))["counts"]
    assert (counts["rowsLoaded"], counts["rowsDeduplicated"]) == (52, 100)
    assert api.deliver(pipeline, with_notes([5]))["counts"]["rowsLoaded"] == 1


@pytest.mark.parametrize(
    ("meanwhile", "code"), [("truncate people", "loaded"), ("delete from people where id = '1'", "repeated_delivery")]
)
def test_rows_of_a_trial_that_were_deleted_load_again(api, postgres, meanwhile, code):
    pipeline = api.pipeline(COLUMNS, api.connector("output", "postgresql", postgres.config), developerMode=True)
    api.deliver(pipeline, with_notes(range(3)))
    postgres.run(meanwhile)
    go_live(api, pipeline)
    full = api.deliver(pipeline, with_notes(range(3)))
    assert full["code"] == code
    if code != "loaded":
        retry(api, full, confirmRepeat=True)
    assert postgres.run("select id from people order by 1") == [("0",), ("1",), ("2",)]


def test_a_file_output_gets_the_rest_after_a_trial(api, tmp_path):
    pipeline = api.pipeline(COLUMNS, api.connector("output", "folder", {"root": str(tmp_path)}), developerMode=True)
    api.deliver(pipeline, with_notes(range(120)))
    go_live(api, pipeline)
    api.deliver(pipeline, with_notes(range(120)))
    written = [line for path in tmp_path.iterdir() for line in path.read_text().splitlines()[1:]]
    assert sorted(int(line.strip('",')) for line in written) == list(range(120))


@pytest.mark.parametrize("combine", [False, True])
def test_of_a_file_that_grows_only_the_new_rows_load_and_an_edited_one_waits(files, put, combine):
    pipeline = files.add("a", source={"combine": combine})
    put("a.csv", lines(1, 2).rstrip())
    files.run(pipeline)
    put("a.csv", lines(1, 2, 3))
    assert "has grown" in files.run(pipeline)["message"]
    put("b.csv", lines(4))
    assert [files.run(pipeline)["code"] for _ in range(2)] == ["loaded", "nothing_new"]
    put("a.csv", lines(1, 9, 3))
    assert files.run(pipeline)["code"] == "repeated_delivery"
    put("a.csv", lines(5, 6))
    files.run(pipeline)
    assert files.rows("a") == [*"123456"]


def test_a_row_that_was_loaded_cut_off_is_shown_to_a_person(files, put, api):
    pipeline = files.add("a")
    put("a.csv", lines(11, 22)[:-2])
    files.run(pipeline)
    put("a.csv", lines(11, 22, 33))
    held = files.run(pipeline)
    assert (held["code"], "row 3 of" in held["message"]) == ("cut_row", True)
    retry(api, held, confirmCut=True)
    assert files.rows("a") == ["11", "2", "22", "33"]
    fates = fates_of(Execution.unscoped.latest("number"), [2, 3])
    assert (fates[2].fate, fates[3].fate) == ("duplicate", "loaded")


def test_an_upload_that_broke_off_waits_and_adds_nothing_once_the_whole_has_loaded(
    api, postgres, put, tmp_path, monkeypatch
):
    monkeypatch.setattr("connectors.kinds.stores.taking._STALL_SECONDS", 0)
    feed = Feeds(api, postgres, "folder", {"root": str(tmp_path), "settleSeconds": 0.001})
    pipeline, whole = feed.add("a"), "id,note\n11,a\n22,b\n33,c\n"
    put("a.csv", whole[:-4])
    part = feed.run(pipeline)
    assert part["code"] == "cut_off"
    put("a.csv", whole)
    feed.run(pipeline)
    assert retry(api, part, confirmCut=True)["code"] == "nothing_new"
    assert feed.rows("a") == ["11", "22", "33"]


@pytest.fixture
def two_folders(api, postgres, tmp_path):
    """Makes a YAML pipeline whose step takes "east" and "west", and gives what runs it."""
    api.connector("input", "folder", {"root": str(tmp_path), "settleSeconds": 0}, pathPrefix="/in")
    api.connector("output", "postgresql", postgres.config, name="db")
    read = "{{action: READ_FILES, options: {{location: /in/{}, extension: csv, options: {{header: true}}}}}}"

    def add(action, **options):
        text = f"""
name: Both
steps:
  East: {read.format("east")}
  West: {read.format("west")}
  Both: {json.dumps({"action": action, "options": options})}
  Write: {{action: WRITE_DELTA_APPEND, options: {{table_identifier: db.public.a}}}}
"""
        pipeline = api.post("/v1/yaml-imports", yaml=text)["id"]
        return lambda: api.wait(api.post(f"/v1/pipelines/{pipeline}/executions"))["code"]

    return add


def test_yaml_appends_the_new_files_of_two_folders(two_folders, postgres, put):
    for id, folder in enumerate(["east", "west"]):
        put(f"{folder}/1.csv", lines(id))
    run = two_folders("TRANSFORM_UNION", union_data="((step:East))")
    assert (run(), run()) == ("loaded", "nothing_new")
    put("west/2.csv", lines(2))
    assert (run(), postgres.run("select id from a order by 1")) == ("loaded", [("0",), ("1",), ("2",)])


@pytest.mark.parametrize("combine", [False, True])
def test_after_a_restore_the_ledger_tells_which_files_were_loaded(files, put, restore, combine):
    pipeline = files.add("a", source={"combine": combine})
    for name, id in [("a.csv", 1), ("b.csv", 2)]:
        put(name, lines(id))
        files.run(pipeline)
    restore()
    put("b.csv", lines(2, 3))
    put("c.csv", lines(4))
    files.run(pipeline)
    assert files.rows("a") == [*"1234"]


def test_after_a_restore_an_upload_that_is_sent_again_waits(api, postgres, restore):
    pipeline = api.pipeline(COLUMNS, api.connector("output", "postgresql", postgres.config))
    api.deliver(pipeline, with_notes([1]))
    restore()
    held = api.deliver(pipeline, with_notes([1]))
    assert (held["code"], "restored" in held["message"]) == ("repeated_delivery", True)


def test_after_a_restore_a_fetch_since_the_last_success_adds_only_what_the_table_lacks(feeds, web, restore):
    pipeline = feeds.add("a", source={"parameters": {"since": "{{last_success}}"}})
    web.answers(*([{"id": id} for id in ids] for ids in ("1", "2", "321")))
    feeds.run(pipeline)
    feeds.run(pipeline)
    restore()
    feeds.run(pipeline)
    assert feeds.rows("a") == [*"123"]


def test_after_a_restore_the_first_fetch_for_an_output_without_a_ledger_waits(api, tmp_path, put, settings):
    (out := tmp_path / "out").mkdir()
    source = api.connector("input", "folder", {"root": str(tmp_path), "settleSeconds": 0})
    output = api.connector("output", "folder", {"root": str(out)})
    pipeline = api.pipeline(COLUMNS, output, inputConnectorId=source)["id"]
    settings.DATA_DIR = tmp_path / "data"
    settings.DATA_DIR.mkdir()
    put("data/backup-time.txt", timezone.now().isoformat())
    codes = []
    for id in (1, 2):
        put(f"{id}.csv", with_notes([id]))
        codes.append(api.wait(api.post(f"/v1/pipelines/{pipeline}/executions"))["code"])
    assert codes == ["repeated_delivery", "loaded"]


def test_a_file_that_came_by_hand_is_not_appended_when_it_is_fetched(files, put, api):
    pipeline = files.add("a")
    api.http.post(f"/v1/pipelines/{pipeline}/files", files={"file": ("mailed.csv", lines(1).encode())})
    put("a.csv", lines(1))
    assert (files.run(pipeline)["code"], files.rows("a")) == ("nothing_new", ["1"])
    put("b.csv", lines(1))
    assert files.run(pipeline)["code"] == "repeated_delivery"


@pytest.mark.parametrize(
    "days",
    [
        [("a.csv", "1"), ("a.csv", "2"), ("a.csv", "13")],
        [("a.csv", "12"), ("a.csv", "3"), ("a.csv", "1")],
        [("a.csv", "1"), ("a.csv", "231")],
        [("a.csv", "1121"), ("a.csv", "21211")],
        [("east/a.csv", "1"), ("west/a.csv", "12")],
    ],
)
def test_small_files_of_one_name_that_share_rows_by_chance_load_whole(files, put, days):
    pipeline = files.add("a", source={"path": "*/*" if "/" in days[0][0] else "*"})
    for name, ids in days:
        put(name, lines(*ids))
        files.run(pipeline)
    assert files.rows("a") == [id for _, ids in days for id in ids]


def test_a_later_file_with_only_the_first_few_rows_waits_and_one_with_none_does_not(files, put):
    pipeline, codes = files.add("a"), []
    for ids in ("123", "1", ""):
        put("a.csv", lines(*ids))
        codes.append(files.run(pipeline)["code"])
    assert codes == ["loaded", "repeated_delivery", "loaded"]


def test_files_of_one_name_grow_in_many_folders(files, put):
    pipeline = files.add("a", source={"path": "*/log.csv"})
    for count in (1, 2):
        for shop in "abcd":
            put(f"{shop}/log.csv", lines(*(f"{shop}{n}" for n in range(count))))
        files.run(pipeline)
    assert sorted(files.rows("a")) == [f"{shop}{n}" for shop in "abcd" for n in range(2)]


@pytest.mark.parametrize("doubtful", [("a.csv", "193"), ("copy.csv", "123")])
def test_a_combined_file_that_waits_holds_no_new_one_back(files, put, doubtful):
    pipeline = files.add("a", source={"combine": True})
    put("a.csv", lines(*"123"))
    files.run(pipeline)
    put(doubtful[0], lines(*doubtful[1]))
    put("b.csv", lines(4))
    assert (files.run(pipeline)["code"], files.rows("a")) == ("repeated_delivery", [*"1234"])


def test_a_read_me_that_turns_up_among_combined_files_is_no_fault(files, put):
    pipeline = files.add("a", source={"combine": True})
    for name, text in [("a.csv", lines(1)), ("README.txt", "Hello")]:
        put(name, text)
        assert files.run(pipeline)["status"] == "succeeded"


def test_a_combined_file_that_was_confirmed_to_be_whole_is_not_asked_about_again(api, postgres, put, tmp_path):
    feed = Feeds(api, postgres, "folder", {"root": str(tmp_path), "settleSeconds": 0.001})
    pipeline = feed.add("a", source={"combine": True}, destination={"tableName": "a", "mode": "replace"})
    put("a.csv", "id\n" + "1" * 4093)
    held = feed.run(pipeline)
    assert held["code"] == "cut_off"
    retry(api, held, confirmCut=True)
    put("b.csv", lines(2))
    assert feed.run(pipeline)["code"] == "loaded"


@pytest.mark.parametrize(
    ("query", "code", "ids"),
    [
        ("select id from {orders} intersect select id from {known}", "loaded", "12"),
        ("select id from {orders} except select id from {known}", "loaded", "34"),
        ("select k.id from {known} k join {orders} o on k.id = o.id", "repeated_delivery", "1"),
    ],
)
def test_a_further_source_that_stays_the_same_loses_no_new_row(two_folders, postgres, put, query, code, ids):
    run = two_folders("TRANSFORM_SQL", sql_statement=query, orders="((step:East))", known="((step:West))")
    put("west/known.csv", lines(1, 2))
    put("east/1.csv", lines(1, 3))
    assert (run(), run()) == ("loaded", "nothing_new")
    put("east/2.csv", lines(2, 4))
    assert (run(), postgres.run("select id from a order by 1")) == (code, [(id,) for id in ids])
