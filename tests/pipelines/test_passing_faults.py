"""Retries, cancelling, time limits and taking turns."""

import errno
from datetime import timedelta

import pytest
from django.utils import timezone

from pipelines.engine.steps.load import Load
from pipelines.executions import queueing
from pipelines.executions.running import run
from pipelines.executions.ticking import tick
from pipelines.executions.turns import claim_fairest
from pipelines.models import Execution
from tests.support.programs import free_port

ID = [{"key": "id"}]


@pytest.fixture
def pipeline(api, postgres):
    return api.pipeline(ID, api.connector("output", "postgresql", postgres.config))


@pytest.fixture
def no_worker(monkeypatch):
    monkeypatch.setattr(queueing, "wake", lambda *_: None)


def send(api, pipeline, id=1):
    return api.upload(pipeline["inputConnectorId"], f"id\n{id}\n")[0]


def state(api, execution):
    found = api.get(f"/v1/executions/{execution['id']}")
    return found["status"], found["code"]


def time_passes():
    Execution.unscoped.update(not_before=timezone.now())
    tick()


def test_a_destination_that_comes_back_gets_its_deliveries_in_order(api, pipeline, postgres, settings):
    settings.RETRY_SECONDS = [60, 60]
    output = f"/v1/connectors/{pipeline['outputConnectorId']}"
    api.patch(output, config={"port": free_port()})
    first, second = (send(api, pipeline, id) for id in (1, 2))
    api.patch(output, config=postgres.config)
    tick()
    assert (state(api, first), state(api, second)) == (("queued", "destination_unreachable"), ("queued", None))
    time_passes()
    assert postgres.run("select id from people order by ctid") == [("1",), ("2",)]


def test_a_fault_that_stays_fails_after_the_last_retry(api, pipeline, settings, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    settings.RETRY_SECONDS = [60, 60]
    monkeypatch.setattr(Load, "push", no_room)
    execution, seen = send(api, pipeline), []
    for _ in range(3):
        seen.append(state(api, execution))
        time_passes()
    assert seen == [("queued", "disk_full"), ("queued", "disk_full"), ("failed", "disk_full")]


def test_a_wrong_password_is_not_tried_again(api, pipeline, settings):
    settings.RETRY_SECONDS = [60]
    api.patch(f"/v1/connectors/{pipeline['outputConnectorId']}", config={"password": "wrong"})
    assert state(api, send(api, pipeline)) == ("failed", "login_refused")


def test_a_cancelled_execution_loads_nothing_and_can_be_run_again(api, pipeline, postgres, no_worker):
    running, waiting = (send(api, pipeline, id) for id in (1, 2))
    claim = claim_fairest()
    for execution in (waiting, running):
        assert api.post(f"/v1/executions/{execution['id']}/cancel")["status"] == "cancelled"
    run(claim)
    assert (postgres.tables(), claim_fairest()) == ([], None)
    again = api.post(f"/v1/executions/{running['id']}/retry")
    run(claim_fairest())
    assert postgres.run("select id from people") == [("1",)]
    assert api.http.post(f"/v1/executions/{again['id']}/cancel").status_code == 409


def test_one_that_may_have_committed_cannot_be_cancelled(api, pipeline, no_worker):
    execution = send(api, pipeline)
    claim_fairest().save(is_committing=True)
    assert api.http.post(f"/v1/executions/{execution['id']}/cancel").json()["code"] == "committing"


def test_one_that_runs_too_long_fails_and_loads_nothing(api, pipeline, postgres, no_worker):
    execution, claim = send(api, pipeline), claim_fairest()
    claim.save(started_at=timezone.now() - timedelta(hours=3))
    tick()
    run(claim)
    assert (state(api, execution), postgres.tables()) == (("failed", "time_limit"), [])


def test_a_commit_that_never_ends_gets_more_time_and_then_frees_its_pipeline(api, pipeline, no_worker):
    hanging, waiting = (send(api, pipeline, id) for id in (1, 2))
    claim, seen = claim_fairest(), []
    for hours in (3, 5):
        claim.save(is_committing=True, started_at=timezone.now() - timedelta(hours=hours))
        tick()
        seen.append(state(api, hanging))
    assert seen == [("running", None), ("failed", "time_limit")]
    assert claim_fairest().execution.pk == waiting["id"]
    address = f"/v1/executions/{hanging['id']}"
    assert "may be in the destination" in api.get(address)["message"]
    assert "may be in the destination" in api.post(f"{address}/discard")["message"]


def test_a_worker_that_wakes_and_reads_its_execution_again_still_cannot_load(api, pipeline, postgres, no_worker):
    execution, frozen = send(api, pipeline), claim_fairest()
    frozen.save(heartbeat_at=timezone.now() - timedelta(minutes=5))
    tick()
    assert claim_fairest()
    frozen.execution.refresh_from_db()  # As a fetch does after a fault.
    run(frozen)
    assert (state(api, execution), postgres.tables()) == (("running", None), [])


def test_a_worker_that_must_stop_hands_its_execution_back(api, pipeline, no_worker, monkeypatch):
    execution = send(api, pipeline)
    monkeypatch.setattr(Load, "push", lambda *_: exit(1))
    with pytest.raises(SystemExit):
        run(claim_fairest())
    assert (state(api, execution)[0], Execution.unscoped.get().deaths) == ("queued", 0)


def test_customers_take_turns_and_none_gets_every_worker(api, no_worker):
    busy, quiet = api.customer("Busy"), api.customer("Quiet")
    for customer in (busy, busy, busy, busy, quiet):
        send(api, api.pipeline(ID, customerId=customer))
    claims = [claim_fairest() for _ in range(4)]
    assert [claim and claim.execution.customer_id for claim in claims] == [busy, quiet, busy, None]
    run(claims[0])
    assert claim_fairest().execution.customer_id == busy
