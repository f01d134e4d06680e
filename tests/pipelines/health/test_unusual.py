import random

import pytest

from pipelines.health import usual
from pipelines.health.models import Reading
from tests.notifications.conftest import hook, types  # noqa: F401
from tests.pipelines.health.conftest import BAD, COLUMNS, alerts, people
from tests.support.visitor import Visitor

ORIGIN = "https://app.example.com"


def with_history(api, **more):
    pipeline = api.pipeline(COLUMNS, **more)
    for rows in (40, 44, 38, 41, 42):
        api.deliver(pipeline, people(rows))
    return pipeline


def test_a_cut_off_file_loads_and_is_shown_until_somebody_dismisses_it(api, staff, hook, web):  # noqa: F811
    hook()
    pipeline = with_history(api)
    execution = api.deliver(pipeline, people(12), "<cut>.csv")
    api.deliver(pipeline, people(40))
    assert (execution["counts"]["rowsLoaded"], types(web)) == (12, ["unusual_size"])

    sam, said = Visitor(staff), '"<cut>.csv" has 12 rows, where about 41 are usual.'
    for path in (f"/pipelines/{pipeline['id']}", "/health", f"/executions/{execution['id']}"):
        assert said in sam.open(path).text
    (alert,) = api.get("/v1/alerts", executionId=execution["id"])["results"]
    assert "Dismissed by sam" in sam.post(f"/alerts/{alert['id']}/dismiss", {"from": "execution"}).text
    assert said not in sam.open(f"/pipelines/{pipeline['id']}").text


def test_an_emptied_column_is_told_once_and_a_full_replacement_mends_it(api):
    pipeline = with_history(api, destination={"mode": "replace"})
    api.deliver(pipeline, people(40, email=" "))
    api.deliver(pipeline, people(40, email=""))
    (alert,) = api.get("/v1/alerts", status="open")["results"]
    assert (alert["kind"], alert["details"]) == ("empty_column", {"columns": ["email"]})
    api.deliver(pipeline, people(40))
    assert alerts(api) == [("empty_column", "resolved")]


def test_a_header_alone_is_of_an_unusual_size(api):
    api.deliver(with_history(api), people(0))
    assert alerts(api) == [("unusual_size", "open")]


def test_fixed_rows_retries_and_runs_with_nothing_new_are_no_deliveries(api):
    pipeline = with_history(api)
    stopped = api.deliver(pipeline, people(40) + "x,,\n")
    loaded = api.post(f"/v1/executions/{stopped['id']}/retry", goodRowsOnly=True)
    fixes = {"cells": [{"row": 42, "column": "id", "value": "7"}]}
    assert api.wait(api.post(f"/v1/executions/{loaded['id']}/children", fixes=fixes))["counts"]["rowsLoaded"] == 1
    api.post(f"/v1/pipelines/{pipeline['id']}/executions")
    assert alerts(api) == []
    assert api.get("/v1/customer-health")["results"][0]["days"][-1]["rows"] == 205 + 41


def test_a_cursor_may_bring_few_rows(api, postgres):
    postgres.run("create table people (id int primary key, email text, note text)")
    source = api.connector("input", "postgresql", postgres.config)
    pipeline = api.pipeline(COLUMNS, inputConnectorId=source, source={"tableName": "people", "cursorColumn": "id"})
    for first, rows in enumerate((50, 50, 50, 50, 50, 2, 900)):
        assert alerts(api) == []
        postgres.run(f"insert into people select {first} * 1000 + n, 'a', 'b' from generate_series(1, {rows}) n")
        assert api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"))["counts"]["rowsRead"] == rows
    assert alerts(api) == [("unusual_size", "open")]


def test_an_alert_is_not_held_back_by_a_flood_of_other_news_nor_replaces_it(api, web):
    web.answers("ok")
    pipeline = with_history(api)
    api.post("/v1/subscriptions", channel="slack", url=f"{web.url}/hook")
    for _ in range(6):
        api.deliver(pipeline, BAD)
    api.deliver(pipeline, people(3))
    newest = api.get("/v1/notifications")["results"][:2]
    assert {each["event"]: each["status"] for each in newest} == {"recovered": "pending", "unusual_size": "sent"}


def test_a_fault_in_alerting_costs_no_result(api, monkeypatch, caplog):
    monkeypatch.setattr(usual, "emptied_columns", lambda *_: Reading.objects.create())
    execution = api.deliver(api.pipeline(COLUMNS, errorConfig={"errorThreshold": 50}), BAD)
    assert (execution["status"], execution["counts"]["rowsLoaded"]) == ("succeeded", 1)
    assert "could not be checked for alerts" in caplog.text


def test_a_customer_sees_and_dismisses_only_its_own_alerts(api, client, new_key):
    acme, birch = api.customer("Acme"), api.customer("Birch")
    pipeline = with_history(api, customerId=acme)
    api.deliver(pipeline, people(400))
    (alert,) = api.get("/v1/alerts")["results"]
    outsider = api.using(new_key(customer=birch))
    assert alerts(outsider) == []
    assert outsider.http.post(f"/v1/alerts/{alert['id']}/dismiss").status_code == 404

    token = api.post("/v1/embed-tokens", customerId=acme, origin=ORIGIN)["accessToken"]
    user = Visitor(client, Authorization=f"Bearer {token}", **{"X-Host-Origin": ORIGIN})
    assert "has 400 rows" in user.open(f"/pipelines/{pipeline['id']}").text
    assert "has 400 rows" not in user.post(f"/alerts/{alert['id']}/dismiss").text


@pytest.mark.parametrize(
    ("recent", "rows", "is_incremental", "is_far_off"),
    [
        ([1000] * 5, 480, False, True),
        ([1000] * 5, 600, False, False),
        ([1000] * 5, 2100, False, True),
        ([1000] * 4, 1, False, False),
        ([1, 2, 1, 1, 1], 4, False, False),
        ([1000] * 5 + [100], 100, False, True),
        ([1000] * 5 + [100] * 2, 100, False, False),
        ([1000] * 5 + [100] * 2, 0, False, True),
        ([90000] + [1000] * 5, 90000, False, True),
        ([100, 300, 1000, 2000, 5000], 60, False, False),
        ([100] * 5, 0, True, False),
        ([100] * 5, 700, True, False),
        ([100] * 5, 90000, True, True),
    ],
)
def test_what_is_far_off(recent, rows, is_incremental, is_far_off):
    assert (usual.usual_size_if_far_off(rows, recent, is_incremental) is not None) == is_far_off


@pytest.mark.parametrize("spread", [0.2, 0.5, 1, 2])
def test_a_feed_that_varies_by_itself_seldom_alerts(spread):
    chance = random.Random(spread)
    sizes = [round(chance.lognormvariate(7, spread)) for _ in range(2000)]
    found = [usual.usual_size_if_far_off(sizes[n], sizes[max(0, n - usual.RECENT) : n], False) for n in range(2000)]
    assert sum(size is not None for size in found) < 20


def test_a_blank_in_a_small_delivery_or_a_sparse_column_is_no_alert():
    def taken(rows, filled):
        return {"Load": {"rows": rows, "columns": {"phone": filled}}}

    assert usual.emptied_columns(taken(2, 0), [taken(100, 80)] * 9) == []
    assert usual.emptied_columns(taken(1, 0), [taken(1, 1)] * 20) == []
    assert usual.emptied_columns(taken(500, 0), [taken(500, 9)] * 9) == []
    assert usual.emptied_columns(taken(500, 0), [taken(500, 500), taken(500, 0)] * 5) == []
    assert usual.emptied_columns(taken(20, 0), [taken(100, 80)] * 9) == ["phone"]
