import os
import signal
import socket
import subprocess
import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.support.postgres import PASSWORD
from tests.support.programs import eventually, free_port, processes
from tests.support.server import MANAGE, Server

COLUMNS = [{"key": "email", "type": "email"}]
FILE = "email\nada@example.com\n"


def stop(server, number):
    server.process.send_signal(number)
    assert server.process.wait(60) == 0

    def all_have_ended():
        # A zombie has ended, whether or not anything reaps it.
        return all(int(group) != server.process.pid or state[0] == "Z" for group, state in processes("pgid", "stat"))

    eventually(all_have_ended)


def refusal(data, *arguments, **environment):
    own = {"HEADRACE_DATA_DIR": str(data), "DJANGO_SETTINGS_MODULE": "config.settings"} | environment
    ended = subprocess.run([*MANAGE, *arguments], env=os.environ | own, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert "Traceback" not in ended.stderr
    return ended.stderr


def test_on_postgresql_it_stops_whole_and_starts_again_with_what_it_had(tmp_path, postgres):
    url = f"postgresql://postgres:{PASSWORD}@127.0.0.1:{postgres.port}/{postgres.name}"
    with Server(tmp_path, DATABASE_URL=url, HEADRACE_WORKERS="1") as server:
        pipeline = server.api.pipeline(COLUMNS, server.api.connector("output", "postgresql", postgres.config))
        assert server.api.deliver(pipeline, FILE)["status"] == "succeeded"
        code = "from django.db import connection; print(*connection.cursor().execute('show jit').fetchone())"
        assert server.manage("shell", "--no-imports", "-c", code).strip() == "off"
        stop(server, signal.SIGTERM)
        server.start()
        assert server.api.deliver(pipeline, FILE + "\n")["status"] == "succeeded"
        stop(server, signal.SIGINT)

    assert postgres.run("select count(*) from people") == postgres.run("select count(*) from pipelines_execution")
    log = server.log.read_text()
    assert (log.count(server.url), log.count("Log in as admin")) == (2, 1)
    assert "Traceback" not in log
    on_disk = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert PASSWORD.encode() not in on_disk
    assert server.api.key.encode() not in on_disk
    assert server.data.stat().st_mode & 0o777 == 0o700


def test_on_postgresql_looked_up_columns_keep_their_order_and_a_backtest_and_a_search_run(
    tmp_path, postgres, postgres_server
):
    postgres.run("create table towns as select '1' as zip, 'Dresden' as town_name, 'SN' as state")
    with Server(tmp_path, DATABASE_URL=postgres_server.fresh().url, HEADRACE_WORKERS="1") as server:
        api = server.api
        source, output = api.connector("input", "manual"), api.connector("output", "postgresql", postgres.config)
        look_up = {"connectionId": output, "tableName": "towns", "sourceField": "zip", "lookupField": "zip"}
        steps = [
            {"type": "db_lookup", "config": look_up | {"selectFields": ["town_name", "state"]}},
            {"type": "load", "config": {"tableName": "result"}},
            {"type": "reconcile", "config": {"mappingSource": "custom"}},
        ]
        ends = {"source": {"connectionId": source, "type": "file"}, "destination": {"connectionId": output}}
        api.post("/v1/sdk/import-pipeline", name="Listings", steps=steps, **ends)
        address = "/v1/pipelines/" + api.deliver({"inputConnectorId": source}, "zip\n1\n")["pipelineId"]
        screens = {"Whole address": ["town_name"], "Map": ["zip"]}
        execution = api.wait(api.post(f"{address}/executions", screenMap=screens))
        assert [screen["name"] for screen in execution["screens"]] == list(screens)
        assert postgres.run("select * from result") == [("1", "Dresden", "SN")]

        assert [found["fate"] for found in api.get(f"{address}/records", q="1")["results"]] == ["loaded"]
        backtest = api.post(f"{address}/backtests", name="Renamed")
        deadline = time.monotonic() + 60
        while backtest["status"] != "finished" and time.monotonic() < deadline:
            time.sleep(0.1)
            backtest = api.get(f"/v1/backtests/{backtest['id']}")
        assert backtest["pipelines"][0]["verdict"] == "same"


def test_it_says_why_it_cannot_start(server, tmp_path):
    assert f"Cannot listen on port {server.port}" in refusal(tmp_path, "serve", "--port", str(server.port))
    assert "already running" in refusal(server.data, "serve", "--port", "0")
    nowhere = f"postgresql://postgres:{PASSWORD}@127.0.0.1:{free_port()}/headrace"
    assert "Check DATABASE_URL" in refusal(tmp_path, "serve", "--port", "0", DATABASE_URL=nowhere)


def test_a_key_from_the_command_line_can_be_narrowed(server):
    acme = server.api.customer("Acme")
    (key,) = server.manage("create_api_key", "Acme", "--customer", acme, "--scope", "read").splitlines()
    assert [customer["id"] for customer in server.api.using(key).get("/v1/customers")["results"]] == [acme]
    assert server.api.using(key).http.post("/v1/tdms", json={}).status_code == 403
    assert "no customer" in refusal(server.data, "create_api_key", "Nobody", "--customer", "cus_unknown")


def test_the_scheduler_starts_a_pipeline_that_is_due(server):
    api = server.api
    source = api.connector("input", "manual")
    api.upload(source, FILE)
    start = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=2)
    schedule = {"frequency": "HOURLY", "startsOn": start.isoformat()}
    id = api.pipeline(COLUMNS, inputConnectorId=source, scheduleConfig=schedule)["id"]

    (execution,) = eventually(lambda: api.get("/v1/executions", pipelineId=id)["results"])
    assert (execution["trigger"], api.wait(execution)["counts"]["rowsLoaded"]) == ("schedule", 1)
    assert datetime.fromisoformat(api.get(f"/v1/pipelines/{id}")["nextRunAt"]) == start + timedelta(hours=1)


def test_json_may_come_in_chunks_but_a_file_may_not(server):
    http, path = server.api.http, f"/v1/connectors/{server.api.connector('input', 'manual')}"
    renamed = http.patch(path, content=iter([b'{"name":', b'"Chunks"}']), headers={"Content-Type": "application/json"})
    assert renamed.json()["name"] == "Chunks"

    upload = httpx.Request("POST", server.url, files={"file": FILE.encode()})
    chunked = http.post(f"{path}/files", content=iter([upload.read()]), headers={"Content-Type": "multipart/form-data"})
    assert chunked.status_code == 411


@pytest.mark.parametrize("missing", [1, 60])
def test_an_upload_that_breaks_off_is_whole_or_no_delivery(server, missing):
    source, content = server.api.connector("input", "manual"), FILE.encode() * 100
    upload = server.api.http.build_request("POST", f"/v1/connectors/{source}/files", files={"file": content})
    head = "".join(f"{name}: {value}\r\n" for name, value in upload.headers.items())
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(f"POST {upload.url.path} HTTP/1.1\r\n{head}\r\n".encode() + upload.read()[:-missing])
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(12)[-3:] in (b"202", b"400")
    assert {item["size"] for item in server.api.get("/v1/deliveries", connectorId=source)["results"]} <= {len(content)}
