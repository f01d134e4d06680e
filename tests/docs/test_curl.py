"""The shell examples that call the REST API, run as they stand."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from tests.docs.manual import Example, as_in_a_checkout, example

SECRET = "twenty-characters-or-more"
COLUMNS = [{"key": "id", "type": "integer"}, {"key": "email", "type": "email"}]


@pytest.fixture
def shell(api, live_server, tmp_path):
    return lambda script, **variables: script.run(tmp_path, KEY=api.key, HEADRACE_URL=live_server.url, **variables)


def is_genuine(asked, secret=SECRET):
    exec(example("connectors-http.md", "def is_genuine"), names := {})
    return names["is_genuine"](secret.encode(), asked.headers, asked.body)


def shape(value):
    if not isinstance(value, dict):
        return type(value)
    return {name: shape(part) for name, part in value.items() if name != "counts"}  # Of which the page shows a few.


def test_the_first_load_loads(live_server, tmp_path):
    as_in_a_checkout(tmp_path)
    script = example("api.md", "create_api_key").filled({"http://127.0.0.1:8000": live_server.url})
    own = {"HEADRACE_DATA_DIR": os.environ["HEADRACE_DATA_DIR"]}
    execution = json.loads(script.run(tmp_path, DATABASE_URL=f"sqlite:///{connection.settings_dict['NAME']}", **own))
    assert (execution["status"], execution["counts"]["rowsLoaded"]) == ("succeeded", 1)


def test_a_subscriber_gets_the_webhook_that_is_shown_and_can_verify_it(shell, api, web, settings):
    web.answers("")
    settings.PUBLIC_URL = "https://import.example.com"
    subscribe = example("notifications.md", "/v1/subscriptions").filled({"https://app.example.com": web.url})
    assert json.loads(shell(subscribe, HOOK_SECRET=SECRET))["recipient"] == "127.0.0.1"
    api.deliver(api.pipeline(COLUMNS, customerId=api.customer("Acme")), "id,email\n1,ada@example.com\n2,nobody\n")

    (asked,), shown = web.requests, example("notifications.md", '"ntf_').json
    assert (is_genuine(asked), is_genuine(asked, "another")) == (True, False)
    assert shape(asked.json) == shape(shown)
    assert (asked.json["type"], asked.json["title"]) == (shown["type"], shown["title"])
    assert asked.json["text"].startswith(shown["text"].removesuffix("..."))
    assert asked.json["data"]["execution"]["counts"].items() >= shown["data"]["execution"]["counts"].items()


def test_a_push_loads_once_and_its_record_is_found(shell, api):
    source = api.connector("input", "push", {"secret": SECRET})
    pipeline = api.pipeline(COLUMNS, inputConnectorId=source)
    push = example("connectors.md", "/pushes")
    first, again = (json.loads(shell(push, CONNECTOR=source, SECRET=SECRET)) for _ in range(2))
    assert first["deliveryId"] == again["deliveryId"]
    assert api.wait(first["executions"][0])["counts"]["rowsLoaded"] == 1

    found = json.loads(shell(example("search.md", "/records"), PIPELINE=pipeline["id"]))
    assert [(record["row"], record["fate"]) for record in found["results"]] == [(1, "loaded")]


def test_a_backtest_shows_that_a_lower_threshold_would_stop_a_delivery(shell, api):
    pipeline = api.pipeline(COLUMNS, errorConfig={"errorThreshold": 50})
    api.deliver(pipeline, "id,email\n1,ada@example.com\n2,nobody\n")
    started = json.loads(shell(example("versions.md", "/backtests"), PIPELINE=pipeline["id"]))
    backtest = api.get(f"/v1/backtests/{started['id']}")
    assert (backtest["status"], [tried["verdict"] for tried in backtest["pipelines"]]) == ("finished", ["stops"])


def test_open_alerts_are_listed(shell, api):
    pipeline = api.pipeline(COLUMNS)
    for day, address in enumerate(["ada@example.com"] * 3 + [""]):
        api.deliver(pipeline, "id,email\n" + f"{day},{address}\n" * 20)
    alerts = json.loads(shell(example("health.md", "/v1/alerts")))["results"]
    assert [(alert["kind"], alert["status"]) for alert in alerts] == [("empty_column", "open")]


def test_deploying_again_makes_a_version_only_of_what_changed(shell, api, web, tmp_path):
    web.answers("")
    files = {
        "pipeline.json": example("git.md", "Order No"),
        "archive.json": example("git.md", "Archive"),
        "returns.yaml": example("git.md", "name: Returns"),
    }
    script = Example(example("git.md", "deploy()") + example("git.md", "yaml-imports"))

    def deploy(times=1, change=lambda text: text):
        for name, text in files.items():
            (tmp_path / name).write_text(change(text))
        list(ThreadPoolExecutor(times).map(lambda _: shell(script, HOOK_URL=web.url, HOOK_SECRET=SECRET), range(times)))
        return sorted((found["name"], found["version"]) for found in api.get("/v1/pipelines")["results"])

    assert deploy(times=3) == deploy() == [("Archive", 1), ("Orders", 1), ("Returns", 1)]
    renamed = deploy(times=3, change=lambda text: re.sub("orders|archive|returns", r"new_\g<0>", text))
    assert renamed == [("Archive", 2), ("Orders", 2), ("Returns", 2)]
    assert [len(api.get(f"/v1/{name}")["results"]) for name in ("connectors", "tdms", "subscriptions")] == [2, 1, 1]

    (source,) = api.get("/v1/connectors", name="Order files")["results"]
    assert [api.wait(run)["status"] for run in api.upload(source["id"], "Order No\n7\n")] == ["succeeded"] * 3
    assert [(asked.json["type"], is_genuine(asked)) for asked in web.requests] == [("succeeded", True)]
