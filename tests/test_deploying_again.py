"""The docs' shell examples, run as they stand, and what else a repeated deployment promises."""

import base64
import hmac
import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.programs import missing
from tests.test_docs import blocks

SECRET = "twenty-characters-or-more"


@pytest.fixture
def shell(api, live_server, web, tmp_path):
    if not (shutil.which("curl") and shutil.which("jq")):
        missing("curl or jq is not installed.")
    web.answers("")
    given = {"KEY": api.key, "HEADRACE_URL": live_server.url, "HOOK_URL": web.url, "HOOK_SECRET": SECRET}

    def run(script):
        script = re.sub(r"http://127.0.0.1:8000|https://import.example.com", live_server.url, script)
        script = script.replace("https://app.example.com", web.url)
        environment = {"PATH": os.environ["PATH"]} | given
        done = subprocess.run(["sh", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def is_genuine(asked, secret=SECRET):
    names = {"base64": base64, "hmac": hmac, "time": time}
    exec(next(block for block in blocks("connectors-http.md", "python") if "is_genuine" in block), names)
    return names["is_genuine"](secret.encode(), asked.headers, asked.body)


def test_the_first_load_loads_and_a_subscriber_gets_what_the_page_shows(shell, api, web):
    subscription = json.loads(shell(blocks("notifications.md", "sh")[0]))
    _, script = blocks("api.md", "sh")[0].split("\n", 1)  # The first line makes a key, which the shell has.
    assert json.loads(shell(script).splitlines()[-1])["counts"]["rowsLoaded"] == 1

    (pipeline,) = api.get("/v1/pipelines")["results"]
    api.deliver(pipeline, "E-Mail\nnobody\n")
    (asked,), shown = web.requests, json.loads(blocks("notifications.md", "json")[0])
    assert (is_genuine(asked), is_genuine(asked, "another"), subscription["recipient"]) == (True, False, "127.0.0.1")
    assert (asked.json.keys(), asked.json["type"]) == (shown.keys() - {"url"}, shown["type"])
    assert {name: set(part) for name, part in asked.json["data"].items()} == {
        name: set(part) for name, part in shown["data"].items()
    }


def test_the_pipeline_of_the_api_page_is_accepted(api):
    example = json.loads(blocks("api.md", "json")[1])
    fields = {name: value for name, value in example.items() if not name.endswith("Id")}
    assert api.pipeline([{"key": "email"}, {"key": "born", "type": "date"}], **fields)["nextRunAt"]


def test_deploying_again_makes_a_version_only_of_what_changed(shell, api, web, tmp_path):
    files = [*blocks("git.md", "json"), *blocks("git.md", "yaml")]

    def deploy(times=1, change=lambda text: text):
        for name, text in zip(["pipeline.json", "archive.json", "returns.yaml"], files, strict=True):
            (tmp_path / name).write_text(change(text))
        list(ThreadPoolExecutor(times).map(shell, ["".join(blocks("git.md", "sh"))] * times))
        return sorted((found["name"], found["version"]) for found in api.get("/v1/pipelines")["results"])

    assert deploy(times=3) == deploy() == [("Archive", 1), ("Orders", 1), ("Returns", 1)]
    renamed = deploy(times=3, change=lambda text: re.sub("orders|archive|returns", r"new_\g<0>", text))
    assert renamed == [("Archive", 2), ("Orders", 2), ("Returns", 2)]
    assert [len(api.get(f"/v1/{name}")["results"]) for name in ("connectors", "tdms", "subscriptions")] == [2, 1, 1]

    (source,) = api.get("/v1/connectors", name="Order files")["results"]
    assert [api.wait(run)["status"] for run in api.upload(source["id"], "Order No\n7\n")] == ["succeeded"] * 3
    assert [(asked.json["type"], is_genuine(asked)) for asked in web.requests] == [("succeeded", True)]


@pytest.mark.parametrize(
    ("collection", "body"),
    [
        ("customers", {"name": "Acme", "externalId": "42"}),
        ("contacts", {"email": "ada@example.com"}),
        ("templates", {"name": "People"}),
        ("subscriptions", {"channel": "email", "email": "ada@example.com"}),
    ],
)
def test_an_upsert_answers_201_and_then_200(api, collection, body):
    first, second = (api.http.post(f"/v1/{collection}?upsert=true", json=body) for _ in range(2))
    assert (first.status_code, second.status_code, first.json()) == (201, 200, second.json())


def test_an_upsert_keeps_to_its_customer_and_does_not_choose_among_namesakes(api, new_key):
    model = {"name": "People", "columns": [{"key": "name"}]}
    shared = api.post("/v1/tdms", shared=True, **model)
    assert api.using(new_key(api.customer("Acme"))).post("/v1/tdms?upsert=true", **model)["id"] != shared["id"]
    api.post("/v1/tdms", **model)
    refused = api.http.post("/v1/tdms?upsert=true", json=model)
    assert (refused.status_code, refused.json()["code"]) == (409, "name_taken")


def test_a_pipeline_of_a_template_keeps_its_input(api):
    template = api.post("/v1/templates", name="People", inputKind="manual")["id"]
    body = {
        "name": "People",
        "templateId": template,
        "outputConnectorId": api.connector("output", "sqlite"),
        "tdmId": api.tdm([{"key": "name"}]),
        "mappings": [{"source": "name", "target": "name"}],
    }
    assert api.post("/v1/pipelines?upsert=true", **body) == api.post("/v1/pipelines?upsert=true", **body)


def test_an_import_makes_a_new_pipeline_unless_it_is_an_upsert_and_a_dry_one_changes_nothing(api):
    api.connector("input", "manual", alias="files"), api.connector("output", "sqlite", alias="shop")
    payload = json.loads(blocks("git.md", "json")[1])

    def status(query, **changes):
        return api.http.post(f"/v1/sdk/import-pipeline?{query}", json=payload | changes).status_code

    assert [status("upsert=true"), status("upsert=true"), status("upsert=true&dryRun=true", tags=["x"])] == [
        201,
        200,
        200,
    ]
    assert [status(""), status("upsert=true")] == [201, 409]
    assert [found["version"] for found in api.get("/v1/pipelines")["results"]] == [1, 1]
