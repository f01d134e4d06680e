import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from config.server import health
from tests.support.server import MANAGE

CLIENTS = {"httpx2", "pandas", "psycopg", "pymysql", "rest_framework.views"}
COMMAND = "from config.cli import main; main()"
WORKER = "from config.celery import app; app.loader.init_worker()"
CHILD = f"{WORKER}; app.loader.init_worker_process(); import celery; celery.signals.worker_process_init.send(None)"
PIPELINE = """
name: Copy
steps:
  Read:
    action: READ_FILES
    options: {location: FOLDER/in.csv, extension: csv, options: {header: true}}
  Write:
    action: WRITE_FILE
    options: {path: FOLDER/out.csv, format: csv, mode: overwrite}
"""


@pytest.fixture
def imported_by(tmp_path):
    def run(program, *arguments):
        own = {"HEADRACE_DATA_DIR": str(tmp_path / "data"), "DJANGO_SETTINGS_MODULE": "config.settings"}
        command = [sys.executable, "-c", f"{program}\nimport json, sys; print(json.dumps([*sys.modules]))", *arguments]
        output = subprocess.check_output(command, cwd=Path(MANAGE[1]).parent, env=os.environ | own, text=True)
        return set(json.loads(output.splitlines()[-1]))

    return run


def test_a_command_imports_no_client_that_it_does_not_use(imported_by, tmp_path):
    assert not imported_by(COMMAND, "migrate", "--skip-checks") & (CLIENTS | {"sqlglot"})
    (tmp_path / "in.csv").write_text("name\nAda\n")
    (tmp_path / "copy.yaml").write_text(PIPELINE.replace("FOLDER", str(tmp_path)))
    assert not imported_by(COMMAND, "run_pipeline", tmp_path / "copy.yaml") & CLIENTS
    assert "\nAda," in (tmp_path / "out.csv").read_text()


def test_pandas_is_there_for_whoever_asks_for_it(imported_by):
    convert = "import django; django.setup(); import pyarrow; assert pyarrow.table({'a': [1]}).to_pandas().a.sum() == 1"
    assert "pandas" in imported_by(convert)


def test_the_scheduler_imports_nothing_of_the_engine(imported_by):
    found = imported_by("from config.beat import app; app.loader.import_default_modules()")
    assert "django_celery_beat.models" in found
    assert not found & (CLIENTS | {"numpy", "polars", "pyarrow", "pydantic", "sqlglot"})


def test_the_parent_of_a_pool_knows_every_scheduled_task_and_leaves_the_clients_to_its_children(imported_by):
    check = "assert all(entry['task'] in app.tasks for entry in app.conf.beat_schedule.values())"
    assert not imported_by(f"{WORKER}; {check}") & (CLIENTS | {"sqlglot"})
    assert {"httpx2", "pipelines.executions.running", "psycopg", "pymysql", "sqlglot"} <= imported_by(CHILD)


def test_under_serve_the_health_check_waits_for_both_workers(client, db, monkeypatch):
    assert client.get("/healthz").status_code == 200
    monkeypatch.setattr(os, "environ", dict(os.environ))
    health.await_workers()
    health.note_worker("chores")
    assert client.get("/healthz").json() == {"status": "The workers are starting."}
    health.note_worker("executions")
    assert client.get("/healthz").status_code == 200
