"""In order, and once."""

from datetime import timedelta

import pytest
from celery.canvas import Signature
from django.utils import timezone

from pipelines.executions.claims import Claim, ClaimLost
from pipelines.executions.endings import MOST_DEATHS
from pipelines.executions.running import run
from pipelines.executions.ticking import tick
from pipelines.executions.turns import claim_next
from pipelines.models import Execution

COLUMNS = [{"key": "id", "unique": True}, {"key": "stock", "type": "integer"}]
APPENDING = {"destination": {"mode": "append"}}


@pytest.fixture
def new_pipeline(api, postgres):
    return lambda **more: api.pipeline(COLUMNS, api.connector("output", "postgresql", postgres.config), **more)


@pytest.fixture
def stock(postgres):
    return lambda: [value for (value,) in postgres.run("select stock from people order by ctid")]


@pytest.fixture
def queue(api):
    """Upload while the broker loses its messages."""

    def upload(pipeline, value):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Signature, "apply_async", lambda *_, **__: None)
            return api.upload(pipeline["inputConnectorId"], file(value))[0]

    return upload


def file(value):
    return f"id,stock\nA,{value}\n"


def an_hour_passes():
    then = timezone.now() - timedelta(hours=1)
    Execution.unscoped.filter(status__in=Execution.UNFINISHED).update(heartbeat_at=then, created_at=then)
    tick()


def test_deliveries_load_in_order_of_arrival_and_a_bad_one_blocks_nothing(api, new_pipeline, queue, stock):
    pipeline = new_pipeline(**APPENDING)
    executions = [queue(pipeline, value) for value in (1, "many", 2, 3)]
    an_hour_passes()
    assert api.wait(executions[1])["status"] == "needs_review"
    assert stock() == [1, 2, 3]


def test_a_pipeline_runs_one_execution_at_a_time_beside_other_pipelines(api, new_pipeline, queue):
    pipeline = new_pipeline()
    first = queue(pipeline, 1)
    queue(pipeline, 2)
    assert claim_next(pipeline["id"]).execution.id == first["id"]
    assert claim_next(pipeline["id"]) is None
    assert api.deliver(new_pipeline(), file(3))["status"] == "succeeded"
    assert api.http.delete(f"/v1/pipelines/{pipeline['id']}").status_code == 409


def test_a_paused_pipeline_takes_what_it_missed_on_resuming(api, new_pipeline, stock):
    pipeline = new_pipeline(**APPENDING)
    source, path = pipeline["inputConnectorId"], f"/v1/pipelines/{pipeline['id']}"
    sister = api.pipeline(COLUMNS, inputConnectorId=source)
    api.patch(path, status="paused")
    for value in (1, 2):
        assert [started["pipelineId"] for started in api.upload(source, file(value))] == [sister["id"]]
    assert api.http.post(f"{path}/executions").status_code == 409

    for _ in range(2):
        api.patch(path, status="active")
    assert (stock(), api.get(path)["status"]) == ([1, 2], "active")


def test_running_now_loads_the_latest_delivery_once(api, new_pipeline, stock):
    source = api.connector("input", "manual")
    api.upload(source, file(1))
    path = f"/v1/pipelines/{new_pipeline(inputConnectorId=source, **APPENDING)['id']}/executions"
    assert [api.wait(api.post(path))["counts"]["rowsLoaded"] for _ in range(2)] == [1, 0]
    assert stock() == [1]


@pytest.mark.parametrize(("mode", "asks", "expected"), [("upsert", True, [1]), ("append", False, [2, 1])])
def test_an_older_delivery_overwrites_a_newer_one_only_when_confirmed(api, new_pipeline, stock, mode, asks, expected):
    pipeline = new_pipeline(destination={"mode": mode})
    model = f"/v1/tdms/{pipeline['tdmId']}"
    api.patch(model, columns=[COLUMNS[0], COLUMNS[1] | {"min": 2}])
    older = api.deliver(pipeline, file(1))
    api.deliver(pipeline, file(2))
    api.patch(model, columns=COLUMNS)

    again = api.wait(api.post(f"/v1/executions/{older['id']}/retry"))
    if asks:
        assert (again["status"], again["code"], stock()) == ("needs_review", "older_delivery", [2])
        api.post(f"/v1/executions/{again['id']}/retry", confirmOlder=True)
    assert stock() == expected


def test_an_abandoned_execution_is_taken_back_and_its_old_worker_loads_nothing(api, new_pipeline, queue, stock):
    pipeline = new_pipeline(**APPENDING)
    execution = queue(pipeline, 1)
    stalled = claim_next(pipeline["id"])
    tick()
    assert api.get(f"/v1/executions/{execution['id']}")["status"] == "running"

    an_hour_passes()
    assert stock() == [1]
    run(stalled)
    assert (api.wait(execution)["status"], stock()) == ("succeeded", [1])


def test_a_worker_that_dies_after_the_commit_does_not_load_twice(api, new_pipeline, stock, monkeypatch):
    def die(*_):
        raise ClaimLost

    with monkeypatch.context() as patch:
        patch.setattr(Claim, "finish", die)
        (execution,) = api.upload(new_pipeline(**APPENDING)["inputConnectorId"], file(1))
        assert stock() == [1]
        for _ in range(MOST_DEATHS):
            an_hour_passes()
    assert "The worker stopped" in api.wait(execution)["message"]

    again = api.wait(api.post(f"/v1/executions/{execution['id']}/retry"))
    assert (again["status"], again["counts"]["rowsLoaded"], stock()) == ("succeeded", 1, [1])


def test_an_older_delivery_that_is_also_much_smaller_needs_each_confirmation_once(api, new_pipeline, stock, staff):
    pipeline = new_pipeline(destination={"mode": "replace"})
    full = "id,stock\n" + "".join(f"{id},1\n" for id in range(20))
    api.deliver(pipeline, full)
    held = api.deliver(pipeline, file(2))
    api.deliver(pipeline, full)
    for code, field in [("shrinks", "confirm_shrinking"), ("older_delivery", "confirm_older")]:
        assert (held["code"], len(stock())) == (code, 20)
        assert f'name="{field}"' in staff.get(f"/executions/{held['id']}").text
        held = api.get("/v1" + staff.post(f"/executions/{held['id']}/retry", {field: 1}).url)
    assert stock() == [2]
