import json
import logging
from datetime import timedelta

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from config.celery import app
from config.server import logs
from config.server.models import Pulse
from pipelines import tasks
from pipelines.executions import running
from pipelines.monitoring import readiness
from tests.support.programs import free_port

COLUMNS = [{"key": "seats", "type": "integer"}]


def failing_checks(client, query=""):
    readiness.verdict.cache_clear()
    answer = client.get(f"/readyz{query}")
    failing = [name for name, found in answer.json()["checks"].items() if found != "ok"]
    assert answer.status_code == (503 if failing else 200)
    return failing


def test_readiness_follows_the_tick(transactional_db, client):
    assert failing_checks(client) == ["tick"]
    tasks.tick.delay()
    assert failing_checks(client) == []
    Pulse.objects.update(at=timezone.now() - timedelta(minutes=2))
    assert (failing_checks(client), failing_checks(client, "?skip=broker,tick")) == (["tick"], [])


def test_readiness_names_what_is_missing(db, client, settings, tmp_path, monkeypatch):
    MigrationRecorder.Migration.objects.filter(app="sessions").delete()
    (tmp_path / "a file").touch()
    settings.MEDIA_ROOT = tmp_path / "a file"
    connect, url = app.connection_for_write, f"redis://127.0.0.1:{free_port()}"
    monkeypatch.setattr(app, "connection_for_write", lambda **options: connect(url, **options))
    assert failing_checks(client, "?skip=tick") == ["migrations", "storage", "broker"]


def scrape(api):
    with CaptureQueriesContext(connection) as queries:
        families = text_string_to_metric_families(api.http.get("/metrics", headers={"Accept": "text/plain"}).text)
    samples = [sample for family in families for sample in family.samples]
    return {" ".join([each.name, *each.labels.values()]): each.value for each in samples}, len(queries)


def test_metrics_count_executions_with_the_same_series_and_queries_however_many_there_are(api):
    api.deliver(api.pipeline(COLUMNS), "seats\n1\n2\n")
    before, queries = scrape(api)
    api.deliver(api.pipeline(COLUMNS, customerId=api.customer("Acme")), "seats\n1\nmany\n")
    after, queries_after = scrape(api)
    assert (after.keys(), queries_after) == (before.keys(), queries)
    assert after["headrace_executions succeeded"] == after["headrace_executions_last_hour needs_review"] == 1
    assert (after["headrace_latest_execution_rows read"], after["headrace_pipelines_in_trouble"]) == (4, 1)


def test_metrics_need_a_key_for_all_customers(api, new_key):
    keys = [None, new_key(api.customer("Acme")), new_key(scopes=["read"])]
    assert [api.using(key).http.get("/metrics").status_code for key in keys] == [401, 403, 200]


@pytest.fixture
def log(caplog):
    caplog.handler.setFormatter(logs.JsonFormatter())
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def test_each_line_of_an_executions_work_has_its_id_and_no_cell(api, log, monkeypatch):
    def breaking(*_):
        cell = "zebedee".title()
        logging.getLogger("some.library").warning("Could not go on: %s", ValueError(cell))
        raise ValueError(cell)

    monkeypatch.setattr(running, "execute_watching", breaking)
    execution = api.deliver(api.pipeline(COLUMNS), "seats\nZebedee\n")
    assert {line.get("execution") for line in log()} == {execution["id"]}
    assert "Could not go on: ValueError" in [line["message"] for line in log()]
    assert "Zebedee" not in str(log())


def test_a_task_that_fails_is_logged_with_its_place_and_without_its_words(log):
    @app.task
    def breaking(cell):
        with logs.about(execution="exe_1"):
            int(cell)

    breaking.apply(["Zebedee"], throw=False)
    (line,) = log()
    assert (line["execution"], line["trace"].splitlines()[-1]) == ("exe_1", "ValueError")
    assert "int(cell)" in line["trace"] and "Zebedee" not in str(line)


def test_a_message_cannot_pass_for_another_line_in_a_terminal():
    record = logging.makeLogRecord({"msg": "%s", "args": ("a\n2031 ERROR b\x1b[2J",), "levelname": "INFO", "name": "x"})
    with logs.about(execution="exe_1"):
        assert logs.TextFormatter().format(record).endswith(" INFO x a\n  2031 ERROR b [2J execution=exe_1")
