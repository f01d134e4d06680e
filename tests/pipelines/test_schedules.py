from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from config.core.errors import Invalid
from pipelines.executions.ticking import tick
from pipelines.models import Pipeline
from pipelines.schedules import Schedule

COLUMNS = [{"key": "name"}]
BERLIN = {"timezone": "Europe/Berlin"}


def runs(frequency, start, now="2030-01-01", count=3, **more):
    schedule = Schedule.parse({"frequency": frequency, "startsOn": start} | more)
    return [f"{run:%m-%d %H:%M}" for run in schedule.upcoming(datetime.fromisoformat(f"{now}T00:00Z"), count)]


def test_an_interval_is_counted_from_the_start_however_long_ago_that_was():
    assert runs("WEEKLY", "2031-03-03T08:00Z", interval=2) == ["03-03 08:00", "03-17 08:00", "03-31 08:00"]
    assert runs("WEEKLY", "2031-03-03T08:00Z", "2031-06-01", 1, interval=2) == ["06-09 08:00"]
    assert runs("HOURLY", "2001-01-01T00:10Z", interval=8) == ["01-01 00:10", "01-01 08:10", "01-01 16:10"]


def test_the_31st_is_the_last_day_of_a_short_month():
    assert runs("MONTHLY", "2032-01-31T06:00Z") == ["01-31 06:00", "02-29 06:00", "03-31 06:00"]


def test_a_daily_run_keeps_its_local_time_and_happens_once_on_the_days_that_clocks_change():
    assert runs("DAILY", "2031-03-29T02:30+01:00", **BERLIN) == ["03-29 01:30", "03-30 01:30", "03-31 00:30"]
    assert runs("DAILY", "2031-10-25T02:30+02:00", **BERLIN) == ["10-25 00:30", "10-26 00:30", "10-27 01:30"]


def test_hourly_runs_are_an_hour_apart_when_clocks_change():
    assert runs("HOURLY", "2031-10-26T00:30Z", **BERLIN) == ["10-26 00:30", "10-26 01:30", "10-26 02:30"]


def test_a_start_without_an_offset_is_local_time():
    assert runs("ONCE", "2031-07-01T08:00", **BERLIN) == ["07-01 06:00"]


def test_the_end_is_the_last_moment_for_a_run():
    assert runs("DAILY", "2031-01-01T06:00Z", endsOn="2031-01-02T06:00Z") == ["01-01 06:00", "01-02 06:00"]


def test_cron_runs_in_local_time():
    assert runs("CRON", "2031-02-01T00:00Z", count=2, cron="0 9 L * *", **BERLIN) == ["02-28 08:00", "03-31 07:00"]


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ({"frequency": "MONTHLY", "interval": 13}, "at most a year apart"),
        ({"frequency": "DAILY", "interval": 0}, "interval"),
        ({"frequency": "DAILY", "startsOn": "2031-01-02", "endsOn": "2031-01-01"}, "before the start"),
        ({"frequency": "DAILY", "startsOn": "2031-01-02", "timezone": "Berlin"}, "no time zone"),
        ({"frequency": "ONCE"}, "needs a start"),
        ({"frequency": "CRON", "cron": "* * * * * *"}, "five fields"),
        ({"frequency": "CRON", "cron": "0 0 30 2 *"}, "no cron expression"),
    ],
)
def test_a_schedule_that_makes_no_sense_is_refused(schedule, message):
    with pytest.raises(Invalid, match=message):
        Schedule.parse(schedule)


@pytest.fixture
def hours_pass(monkeypatch):
    def advance(hours):
        later = timezone.now() + timedelta(hours=hours)
        monkeypatch.setattr(timezone, "now", lambda: later)
        tick()

    return advance


def scheduled(api):
    found = api.get("/v1/executions")["results"]
    return [execution["counts"]["rowsLoaded"] for execution in found if execution["trigger"] == "schedule"]


def test_after_downtime_there_is_one_run_and_the_rhythm_is_kept(api, hours_pass):
    pipeline = api.pipeline(COLUMNS, scheduleConfig={"frequency": "HOURLY"})
    api.deliver(pipeline, "name\nAda\n")
    hours_pass(0.5)
    assert scheduled(api) == []

    hours_pass(10)
    tick()
    assert scheduled(api) == [0]  # The upload was loaded when it came.
    assert Pipeline.unscoped.get().next_run_at == datetime.fromisoformat(pipeline["nextRunAt"]) + timedelta(hours=10)


def test_a_paused_pipeline_is_not_due_and_other_edits_leave_the_rhythm_alone(api, hours_pass):
    pipeline = api.pipeline(COLUMNS, scheduleConfig={"frequency": "HOURLY"})
    path = f"/v1/pipelines/{pipeline['id']}"
    api.patch(path, status="paused")
    hours_pass(2)
    assert scheduled(api) == []
    assert api.patch(path, name="Renamed")["nextRunAt"] == pipeline["nextRunAt"]
    assert api.patch(path, scheduleConfig=None)["nextRunAt"] is None


def test_a_start_of_a_moment_ago_runs_and_an_older_one_is_refused(api):
    def single_run(minutes_ago):
        return {"frequency": "ONCE", "startsOn": (timezone.now() - timedelta(minutes=minutes_ago)).isoformat()}

    path = f"/v1/pipelines/{api.pipeline(COLUMNS, scheduleConfig=single_run(1))['id']}"
    tick()
    assert (scheduled(api), api.get(path)["nextRunAt"]) == ([0], None)
    assert "in the past" in api.http.patch(path, json={"scheduleConfig": single_run(60)}).json()["detail"]


def test_a_pipeline_that_cannot_be_started_does_not_hold_up_the_others(api, hours_pass):
    for name in ("A", "B"):
        api.pipeline(COLUMNS, name=name, scheduleConfig={"frequency": "HOURLY"})
    Pipeline.unscoped.filter(name="A").update(schedule={"frequency": "HOURLY", "timezone": "Removed/Zone"})
    hours_pass(1.5)
    assert scheduled(api) == [0]
