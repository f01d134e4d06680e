from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from pipelines.health import lateness
from tests.notifications.conftest import hook, types  # noqa: F401
from tests.pipelines.health.conftest import COLUMNS, MONDAY, alerts, people
from tests.support.web_server import Answer

WEEKDAYS = [0, 1, 2, 3, 4, 7, 8]


def deliver_on(days, api, clock, pipeline):
    for day in days:
        clock.go(days=day)
        api.deliver(pipeline, people(1))


def test_a_weekday_feed_is_late_once_and_not_at_weekends_until_it_delivers(clock, api, hook, web):  # noqa: F811
    hook()
    pipeline = api.pipeline(COLUMNS)
    deliver_on(WEEKDAYS, api, clock, pipeline)
    clock.go(days=9, hours=2)
    assert alerts(api) == []

    for day in (9, 10, 20):
        clock.go(days=day, hours=4)
    (alert,) = api.get("/v1/alerts")["results"]
    assert alert["message"] == (
        "A delivery was expected around Wed 2031-03-12 09:00 UTC. The last one came on Tue 2031-03-11 09:00 UTC."
    )
    assert types(web) == ["late"]
    assert web.requests[0].json["data"]["alert"]["id"] == alert["id"]
    assert 'headrace_alerts_open{kind="late"} 1.0' in api.http.get("/metrics").text

    api.deliver(pipeline, "not,even\nthe,columns\n")
    assert alerts(api) == [("late", "resolved")]
    clock.go(days=30)
    assert alerts(api) == [("late", "resolved"), ("late", "open")]


def test_a_dismissed_alert_does_not_return_for_the_same_gap(clock, api):
    pipeline = api.pipeline(COLUMNS)
    deliver_on(WEEKDAYS, api, clock, pipeline)
    clock.go(days=10)
    api.post(f"/v1/alerts/{api.get('/v1/alerts')['results'][0]['id']}/dismiss")
    api.patch(f"/v1/pipelines/{pipeline['id']}", errorConfig={"errorThreshold": 1})
    clock.go(days=15)
    assert alerts(api) == [("late", "dismissed")]


def test_a_pause_closes_the_alert_and_the_wait_begins_anew_on_resuming(clock, api):
    pipeline = api.pipeline(COLUMNS)
    deliver_on(WEEKDAYS, api, clock, pipeline)
    clock.go(days=10)
    api.patch(f"/v1/pipelines/{pipeline['id']}", status="paused")
    clock.go(days=21)
    api.patch(f"/v1/pipelines/{pipeline['id']}", status="active")
    clock.go(days=21, hours=5)
    assert alerts(api) == [("late", "resolved")]
    clock.go(days=22, hours=5)
    assert alerts(api) == [("late", "resolved"), ("late", "open")]


@pytest.mark.parametrize(
    "change",
    [
        {"developerMode": True},
        {"scheduleConfig": {"frequency": "ONCE", "startsOn": (MONDAY + timedelta(days=50)).isoformat()}},
        {"scheduleConfig": {"frequency": "DAILY", "endsOn": (MONDAY + timedelta(days=9)).isoformat()}},
    ],
)
def test_nothing_is_expected_in_developer_mode_of_a_single_run_or_after_the_end(clock, api, change):
    pipeline = api.pipeline(COLUMNS)
    deliver_on(WEEKDAYS, api, clock, pipeline)
    api.patch(f"/v1/pipelines/{pipeline['id']}", **change)
    clock.go(days=8, hours=2)
    clock.go(days=20)
    assert alerts(api) == []


def test_a_scheduled_api_is_late_an_hour_after_a_slot_that_brought_nothing(clock, api, web):
    web.answers([{"id": 1, "email": "", "note": ""}], Answer("gone", 404), [{"id": 2, "email": "", "note": ""}])
    source = api.connector("input", "http", {"baseUrl": web.url})
    api.pipeline(
        COLUMNS, inputConnectorId=source, source={"endpoint": "/people"}, scheduleConfig={"frequency": "DAILY"}
    )
    clock.go(hours=23)
    clock.go(days=1, minutes=1)
    clock.go(days=2, minutes=30)
    assert alerts(api) == []

    clock.go(days=2, minutes=61)
    assert api.get("/v1/alerts")["results"][0]["details"]["basis"] == "schedule"
    clock.go(days=3, minutes=1)
    assert alerts(api) == [("late", "resolved")]

    clock.moment += timedelta(days=3)  # The server was down, and this chore is the first to run.
    lateness.check_all()
    assert alerts(api) == [("late", "resolved")]


def test_a_folder_that_is_polled_often_is_judged_by_its_files(clock, api, tmp_path):
    source = api.connector("input", "folder", {"root": str(tmp_path), "settleSeconds": 0})
    api.pipeline(COLUMNS, inputConnectorId=source, scheduleConfig={"frequency": "HOURLY"})
    for day in range(9):
        if day in WEEKDAYS:
            (tmp_path / f"{day}.csv").write_text(people(1))
        for hour in (1.5, 12):
            clock.go(days=day, hours=hour)
    assert (len(api.get("/v1/deliveries")["results"]), alerts(api)) == (7, [])
    clock.go(days=9, hours=6)
    assert alerts(api) == [("late", "open")]


def test_pipelines_whose_time_has_not_come_cost_one_query(clock, api):
    for _ in range(3):
        api.deliver(api.pipeline(COLUMNS), people(1))
    clock.go(hours=2)
    with CaptureQueriesContext(connection) as queries:
        lateness.check_all()
    assert len(queries) == 1
