import json
import shutil
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from tests.docs.manual import ROOT, example
from tests.support.api import Api
from tests.support.server import Server

COLUMNS = [{"key": "id", "type": "integer"}]


def loaded(server):
    (path,) = server.data.glob("connectors/*/rows.sqlite3")
    with closing(sqlite3.connect(path)) as rows:
        return [id for (id,) in rows.execute("select id from people order by id")]


def make_run(port):
    """As in the README, with what is installed here."""
    installed = ["--old-file=setup", f"BIN={Path(sys.executable).parent}"]
    return [*example("README.md", "make run").command("make run"), "--directory", ROOT, f"PORT={port}", *installed]


def test_a_backup_made_amid_deliveries_is_restored_with_each_of_them_loaded_once(tmp_path, web):
    web.answers("ok")
    _, *backup = example("deploying.md", "headrace backup").filled({" /": f" {tmp_path}/"}).command("backup")
    with Server(tmp_path, serve=make_run) as server, ThreadPoolExecutor(1) as pool:
        api, is_done = server.api, threading.Event()
        pipeline = api.pipeline(COLUMNS)
        api.post("/v1/subscriptions", channel="slack", url=web.url, events=["recovered"])
        waiting = api.deliver(pipeline, "id\none\n")

        def keep_delivering():
            for number in count(1):
                api.upload(pipeline["inputConnectorId"], f"id\n{number}\n")
                if is_done.wait(0.3):
                    return

        deliveries = pool.submit(keep_delivering)
        try:
            server.manage(*backup)
        finally:
            is_done.set()
        deliveries.result()
    shutil.rmtree(server.data)

    (tmp_path / "elsewhere").mkdir()
    restored = Server(tmp_path / "elsewhere", HEADRACE_SILENCE_SECONDS="10")
    shutil.copytree(backup[-1], restored.data)
    restored.start()
    try:
        api = Api(api.key, restored.url)
        # Behind one that was running at that moment, it waits until that one's worker is given up.
        (last,) = api.upload(pipeline["inputConnectorId"], "id\n0\n")
        number = api.wait(last, seconds=100)["number"]
        assert number > 2 and loaded(restored) == list(range(number - 1))
        assert api.errors(waiting) == [(2, "id", "one")]
        (subscription,) = api.get("/v1/subscriptions")["results"]
        assert api.post(f"/v1/subscriptions/{subscription['id']}/test")["status"] == "sent"
        deadline = time.monotonic() + 30
        while not (answer := api.http.get("/readyz")).is_success:
            assert time.monotonic() < deadline, answer.text
            time.sleep(0.2)
    finally:
        restored.kill()
    lines = [json.loads(line) for line in restored.log.read_text().splitlines()[2:]]
    shown = example("deploying.md", '"logger"').filled({"exe_1f": last["id"]}).json
    (line,) = (line for line in lines if line["message"] == shown["message"])
    assert (line.keys(), line["logger"], line["execution"]) == (shown.keys(), shown["logger"], last["id"])


def test_a_backup_overwrites_nothing(db, tmp_path):
    with pytest.raises(CommandError, match="does not exist yet"):
        call_command("backup", tmp_path)
