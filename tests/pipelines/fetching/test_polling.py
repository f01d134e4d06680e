import os
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from pipelines.executions import queueing, running
from pipelines.executions.endings import take_back_abandoned
from pipelines.executions.ticking import tick
from pipelines.executions.turns import claim_next
from pipelines.fetching import polling
from pipelines.models import Delivery, Execution, Pipeline
from tests.support.web_server import Answer

DAILY = {"scheduleConfig": {"frequency": "DAILY"}}


@pytest.fixture
def drop(tmp_path):
    def write(name, *ids, age=0):
        (path := tmp_path / name).write_text("".join(f"{line}\n" for line in ("id", *ids)))
        os.utime(path, (0, path.stat().st_mtime - age))

    return write


def make_due():
    Pipeline.unscoped.update(next_run_at=timezone.now() - timedelta(days=9))


def test_each_new_file_gets_an_execution_oldest_first_and_none_comes_twice(files, drop):
    pipeline = files.add("a")
    drop("z.csv", "old", age=60)
    drop("a.csv", "new")
    assert files.run(pipeline)["counts"]["rowsLoaded"] == 1
    assert files.run(pipeline)["code"] == "nothing_new"
    assert files.rows("a") == ["old", "new"]


def test_pipelines_that_ask_for_the_same_share_one_fetch_and_others_are_left_alone(feeds, web):
    first, second = (feeds.add(name, source={"endpoint": "/people"}) for name in "ab")
    other = feeds.add("c", source={"endpoint": "/orders"})
    feeds.run(first)
    assert (len(web.requests), feeds.rows("a"), feeds.rows("b")) == (1, ["1"], ["1"])
    assert (feeds.history(second), feeds.history(other)) == ([("arrival", "succeeded")], [])


def test_a_variable_with_another_value_makes_another_request(feeds):
    first, _ = (
        feeds.add(name, source={"endpoint": "/{{region}}"}, variables=[{"name": "region", "value": name}])
        for name in "ab"
    )
    assert feeds.run(first)["variables"]["region"] == "a"
    assert feeds.rows("b") == []


def test_after_downtime_two_schedules_make_one_fetch_between_them(feeds, web):
    for name in "ab":
        feeds.add(name, **DAILY)
    make_due()
    tick()
    tick()
    assert (len(web.requests), feeds.rows("a"), feeds.rows("b")) == (1, ["1"], ["1"])


BY_DAY = {
    "source": {"parameters": {"day": "{{day}}"}},
    "variables": [{"name": "day", "expression": "datetime.date.today().isoformat()"}],
}


def overdue_for_three_days(feeds, web, **more):
    """An hourly pipeline into the table "a", and those days."""
    pipeline = Pipeline.unscoped.filter(pk=feeds.add("a", scheduleConfig={"frequency": "HOURLY"}, **BY_DAY | more))
    web.answers(*([{"id": id}] for id in "123"))
    start = timezone.now() - timedelta(days=2)
    schedule = pipeline.get().parsed_schedule.model_copy(update={"starts_on": start}).model_dump(mode="json")
    pipeline.update(schedule=schedule, next_run_at=start)
    return pipeline.get().pk, [f"{start + timedelta(days=later):%Y-%m-%d}" for later in range(3)]


def test_after_downtime_each_day_that_was_missed_is_asked_for(feeds, web):
    _, days = overdue_for_three_days(feeds, web)
    tick()
    assert ([request.query["day"] for request in web.requests], feeds.rows("a")) == (days, [*"123"])


def test_a_day_that_another_pipeline_fetched_during_a_pause_is_not_asked_for_again(feeds, web):
    pipeline, days = overdue_for_three_days(feeds, web)
    feeds.api.patch(f"/v1/pipelines/{pipeline}", status="paused")
    feeds.run(feeds.add("b", **BY_DAY))
    feeds.api.patch(f"/v1/pipelines/{pipeline}", status="active")
    tick()
    assert (sorted(request.query["day"] for request in web.requests), feeds.rows("a")) == (days, [*"123"])


def test_after_a_restore_each_missed_day_waits_where_the_output_has_no_ledger(feeds, web, tmp_path, monkeypatch):
    backup = timezone.now() - timedelta(days=3)
    monkeypatch.setattr("pipelines.appending.restores.restored_from", lambda _: backup)
    feeds.output = feeds.api.connector("output", "folder", {"root": str(tmp_path)})
    pipeline, _ = overdue_for_three_days(feeds, web)
    Pipeline.unscoped.update(created_at=backup - timedelta(days=1))
    tick()
    assert feeds.history(pipeline) == [("resume", "needs_review")] * 3


def test_a_pipeline_waits_for_anothers_equal_fetch_and_takes_its_result(feeds, web, monkeypatch):
    first, second = (feeds.add(name) for name in "ab")
    with monkeypatch.context() as patch:
        patch.setattr(queueing, "wake", lambda *_: None)
        asked = [feeds.api.post(f"/v1/pipelines/{id}/executions")["id"] for id in (first, second, second)]
    claim = claim_next(first)
    assert (asked[1], claim_next(second)) == (asked[2], None)
    running.run(claim)
    assert (len(web.requests), feeds.history(second), feeds.rows("b")) == (1, [("request", "succeeded")], ["1"])


def test_a_later_pipeline_gets_the_files_from_before_its_time(files, drop):
    first = files.add("a")
    drop("1.csv", "1", age=60)
    files.run(first)
    files.add("b")
    for id in "23":
        drop(f"{id}.csv", id)
        files.run(first)
        assert files.rows("a") == files.rows("b")
    assert (files.rows("b"), Delivery.unscoped.filter(file_name="3.csv").count()) == (["1", "2", "3"], 1)


def test_a_paused_pipeline_takes_what_it_missed_even_if_the_file_is_gone(files, drop, tmp_path):
    first, second = (files.add(name) for name in "ab")
    files.api.patch(f"/v1/pipelines/{second}", status="paused")
    drop("1.csv", "1")
    files.run(first)
    (tmp_path / "1.csv").unlink()
    assert files.rows("b") == []
    files.api.patch(f"/v1/pipelines/{second}", status="active")
    assert files.rows("b") == ["1"]


def test_last_success_moves_only_with_a_load(feeds, web):
    pipeline = feeds.add("a", source={"parameters": {"since": "{{last_success}}"}})
    web.answers([{"id": "1"}], Answer(status=403), [{"other": "x"}], [{"id": "2"}])
    before = f"{timezone.now():%Y-%m-%dT%H:%M:%SZ}"
    assert [feeds.run(pipeline)["status"] for _ in range(4)] == ["succeeded", "failed", "needs_review", "succeeded"]
    first, second, *later = (request.query["since"] for request in web.requests)
    assert (first, later) == ("1970-01-01T00:00:00Z", [second, second])
    assert second >= before


@pytest.mark.parametrize("order", [(0, 1), (1, 0)], ids=["older first", "newer first"])
def test_of_two_fetches_since_the_same_last_success_only_one_is_appended_unasked(feeds, web, order):
    api, source = feeds.api, {"parameters": {"since": "{{last_success}}"}}
    pipeline = feeds.add("a", source=source)
    api.patch(f"/v1/tdms/{api.get(f'/v1/pipelines/{pipeline}')['tdmId']}", columns=[{"key": "id", "maxLength": 1}])
    rows = [{"id": "1"}, {"id": "too long"}]
    web.answers(rows, [{"id": "2"}, *rows], [{"id": "3"}])
    waiting = [feeds.run(pipeline)["id"] for _ in order]
    codes = [api.wait(api.post(f"/v1/executions/{waiting[each]}/retry", goodRowsOnly=True))["code"] for each in order]
    assert codes == ["loaded", "repeated_delivery"]
    assert (feeds.run(pipeline)["code"], feeds.rows("a").count("1")) == ("loaded", 1)


def test_a_failed_fetch_is_tried_again_for_the_day_that_it_missed_and_only_once(feeds, web):
    day = {"name": "day", "expression": "datetime.date.today().isoformat()"}
    pipeline = feeds.add("a", source={"parameters": {"day": "{{day}}"}}, variables=[day])
    web.answers(Answer(status=403), [{"id": "1"}])
    failed = feeds.run(pipeline)["id"]
    Execution.unscoped.update(resolved_at="2020-02-02T12:00Z")
    assert feeds.api.wait(feeds.api.post(f"/v1/executions/{failed}/retry"))["variables"]["day"] == "2020-02-02"
    assert (web.requests[-1].query, feeds.rows("a")) == ({"day": "2020-02-02"}, ["1"])
    assert feeds.api.http.post(f"/v1/executions/{failed}/retry").status_code == 409


def test_variables_are_resolved_in_the_pipelines_time_zone(feeds):
    offset = {"name": "offset", "expression": "datetime.datetime.now().strftime('%z')"}
    pipeline = feeds.add("a", variables=[offset], scheduleConfig={"frequency": "DAILY", "timezone": "Asia/Tokyo"})
    assert feeds.run(pipeline)["variables"]["offset"] == "+0900"


def test_a_mark_that_cannot_be_stored_takes_its_delivery_with_it(files, drop, monkeypatch):
    pipeline = files.add("a")
    drop("1.csv", "1")
    kept = set(default_storage.listdir("deliveries")[1]) if default_storage.exists("deliveries") else set()
    with monkeypatch.context() as patch:
        patch.setattr(polling, "record", lambda *_, **__: 1 / 0)
        assert files.run(pipeline)["status"] == "failed"
    assert set(default_storage.listdir("deliveries")[1]) == kept
    files.run(pipeline)
    assert files.rows("a") == ["1"]


@pytest.mark.parametrize("kind", ["files", "feeds"])
def test_a_worker_that_dies_just_after_storing_a_delivery_neither_loses_nor_repeats(
    kind, files, feeds, drop, monkeypatch
):
    feeds = files if kind == "files" else feeds
    pipeline = feeds.add("a")
    drop("1.csv", "1", age=60)
    drop("2.csv", "2")
    take = polling.Poll._take

    def take_and_die(poll, arrival):
        take(poll, arrival)
        raise running.ClaimLost

    with monkeypatch.context() as patch:
        patch.setattr(polling.Poll, "_take", take_and_die)
        feeds.api.post(f"/v1/pipelines/{pipeline}/executions")
    Execution.unscoped.update(heartbeat_at=timezone.now() - timedelta(minutes=5))
    take_back_abandoned()
    queueing.wake_worker()
    assert feeds.rows("a") == (["1", "2"] if kind == "files" else ["1"])


def test_a_trial_in_developer_mode_uses_no_file_up(files, drop):
    pipeline = files.add("a", developerMode=True)
    drop("1.csv", *range(150))
    assert [files.run(pipeline)["counts"]["rowsLoaded"] for _ in range(2)] == [100, 0]
    files.api.patch(f"/v1/pipelines/{pipeline}", developerMode=False)
    assert files.run(pipeline)["counts"]["rowsLoaded"] == 50
    assert files.rows("a") == [str(id) for id in range(150)]


def test_a_file_given_by_hand_goes_to_that_pipeline_alone_and_moves_no_mark(feeds, web, api):
    first, _ = (feeds.add(name, source={"parameters": {"since": "{{last_success}}"}}) for name in "ab")
    file = {"file": ("mailed.csv", b"id\n7\n")}
    token = api.post("/v1/embed-tokens", customerId="default", origin="https://host.example")["accessToken"]
    as_customer = {"Authorization": f"Bearer {token}"}
    assert api.http.post(f"/v1/pipelines/{first}/files", files=file, headers=as_customer).status_code == 403
    assert api.http.post(f"/v1/pipelines/{first}/files", files=file).status_code == 202
    assert (feeds.rows("a"), feeds.rows("b")) == (["7"], [])
    feeds.run(first)
    assert web.requests[0].query["since"] == "1970-01-01T00:00:00Z"


def test_starting_over_takes_everything_again(files, drop):
    pipeline = files.add("a")
    drop("1.csv", "1")
    files.run(pipeline)
    assert files.api.http.delete(f"/v1/pipelines/{pipeline}/marks").status_code == 204
    files.run(pipeline)
    assert files.rows("a") == ["1", "1"]


def test_a_preview_is_no_delivery_and_moves_no_mark(files, drop):
    pipeline = files.add("a")
    drop("1.csv", "007")
    shown = files.api.post("/v1/source-previews", connectorId=files.input, source={"path": "*.csv"})
    assert (shown["rows"], Delivery.unscoped.count()) == ([["007"]], 0)
    assert files.run(pipeline)["counts"]["rowsLoaded"] == 1


def test_a_fetch_of_new_rows_alone_cannot_replace_the_others(feeds, api, postgres):
    replacing = {"destination": {"mode": "replace"}}
    with pytest.raises(AssertionError, match="Only new rows are fetched"):
        feeds.add("a", source={"parameters": {"since": "{{last_success}}"}}, **replacing)
    reader = api.connector("input", "postgresql", postgres.config)
    with pytest.raises(AssertionError, match="Only new rows are fetched"):
        feeds.add("a", inputConnectorId=reader, source={"tableName": "old", "cursorColumn": "id"}, **replacing)


def test_a_failed_fetch_shows_on_the_home_page_until_one_works(feeds, web, staff):
    pipeline = feeds.add("a")
    web.answers(Answer(status=403), [])
    feeds.run(pipeline)
    assert [each.state for each in staff.get("/").context["page"]] == ["failed"]
    feeds.run(pipeline)
    assert [each.state for each in staff.get("/").context["page"]] == ["healthy"]


def test_a_pipeline_that_shares_a_fetch_is_told_what_was_left_out(feeds, web):
    web.answers({"data": [{"id": "1"}], "has_more": True})
    first, second = (feeds.add(name, source={"mostPages": 1}) for name in "ab")
    feeds.run(first)
    assert "only the first page" in Execution.unscoped.get(pipeline=second).message


@pytest.mark.parametrize("joined", [{"joinOn": {"id": "home"}}, {}])
def test_a_second_api_without_records_is_an_empty_table(feeds, web, joined):
    web.answers([{"id": "1"}], [], [{"id": "2"}], [{"home": "2", "price": "9"}], [{"id": "3"}], [])
    source = {"connectionId": feeds.input, "type": "api", "config": {"endpoint": "/homes"}}
    steps = [
        {"type": "source"},
        {"type": "source", "config": {"endpoint": "/prices"} | joined},
        {"type": "load", "config": {"tableName": "a"}},
    ]
    body = {"name": "Homes", "source": source, "destination": {"connectionId": feeds.output}, "steps": steps}
    pipeline = feeds.api.post("/v1/sdk/import-pipeline", **body)["data"]["pipelineId"]
    executions = [feeds.run(pipeline) for _ in range(3)]
    assert [each["status"] for each in executions] == ["succeeded"] * 3
    assert ("The API has no records" in executions[2]["message"], [*filter(None, feeds.rows("a"))]) == (True, [*"123"])
    last = Execution.unscoped.get(pk=executions[2]["id"])
    assert last.report["sources"][1]["columns"] == ["home", "price"]


def test_an_empty_page_may_leave_its_list_out(feeds, web):
    web.answers({"data": [{"id": 1}], "next": "a"}, {"next": "b"}, {"data": [{"id": 2}]})
    feeds.run(feeds.add("a", source={"paging": {"type": "token", "tokenPath": "next", "parameter": "after"}}))
    assert feeds.rows("a") == ["1", "2"]


def test_the_first_of_several_pages_does_not_replace_a_table(feeds, web):
    web.answers({"data": [{"id": 1}], "has_more": True})
    assert feeds.run(feeds.add("a", destination={"tableName": "a", "mode": "replace"}))["code"] == "not_whole"
