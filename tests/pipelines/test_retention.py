"""What is removed after its time, and what goes with a customer."""

import os
import sqlite3
import subprocess
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

import pytest
from django.apps import apps
from django.contrib.admin.utils import quote
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.db.models import F

from config.access.models import AuditEntry
from connectors.models import Connector, Note
from pipelines.executions.ticking import tick
from pipelines.models import Attachment, Delivery, Draft, Execution, Pipeline
from pipelines.retention import erasing, expiring, tasks
from tests.pipelines.test_isolation import ORIGIN
from tests.support.programs import installed

COLUMNS = [{"key": "name"}, {"key": "seats", "type": "integer"}]
GOOD, MIXED = "name,seats\nAda,1\n", "name,seats\nAda,plenty\nLin,1\n"
LENIENT = {"errorConfig": {"errorThreshold": 50}}


@pytest.fixture(autouse=True)
def storage(settings, tmp_path, monkeypatch):
    settings.MEDIA_ROOT = tmp_path / "files"
    monkeypatch.setattr(expiring, "BATCH", 2)


def files():
    return {path for path in Path(default_storage.location).rglob("*") if path.is_file()}


def pass_days(days):
    ago = timedelta(days=days)
    for model, field in [(Delivery, "created_at"), (Execution, "finished_at"), (Draft, "updated_at")]:
        model.unscoped.update(**{field: F(field) - ago})
    AuditEntry.unscoped.update(created_at=F("created_at") - ago)
    for path in files():
        os.utime(path, (path.stat().st_mtime - ago.total_seconds(),) * 2)
    tasks.expire()
    tasks.remove_orphans()


def is_kept(api, delivery):
    return api.http.get(f"/v1/deliveries/{delivery}/file").status_code == 200


def with_second_source(api, **owner):
    first, second = (api.connector("input", "manual", **owner) for _ in "12")
    api.post(
        "/v1/sdk/import-pipeline",
        name="Two sources",
        source={"connectionId": first, "type": "file"},
        destination={"connectionId": api.connector("output", "sqlite", **owner)},
        steps=[
            {"type": "source", "config": {"connectionId": first, "type": "file"}},
            {"type": "source", "config": {"connectionId": second, "type": "file"}},
            {"type": "load", "config": {"tableName": "people"}},
        ],
        **owner,
    )
    return {"inputConnectorId": first}, second


def test_after_thirty_days_the_history_stays_and_says_that_the_file_has_expired(api, staff):
    pipeline = api.pipeline(COLUMNS, **LENIENT)
    execution = api.deliver(pipeline, MIXED)
    address = f"/v1/executions/{execution['id']}"
    staff.post(f"/executions/{execution['id']}/fix", {"row": 2, "cell-1": "a hand edit"})
    staff.post(f"/pipelines/{pipeline['id']}/edit")
    pass_days(29)
    assert api.errors(execution) == [(2, "seats", "plenty")]
    assert "a hand edit" in str(Execution.unscoped.values())

    pass_days(2)
    assert (files(), Draft.unscoped.count()) == (set(), 0)
    assert "a hand edit" not in str(list(Execution.unscoped.values()))
    assert api.get(address) == execution | {"isExpired": True, "finishedAt": api.get(address)["finishedAt"]}
    assert api.get(f"/v1/deliveries/{execution['deliveryId']}")["expiredAt"]
    for response in (
        api.http.get(f"/v1/deliveries/{execution['deliveryId']}/file"),
        api.http.get(f"{address}/errors"),
        api.http.get(f"{address}/rejected-rows"),
        api.http.post(f"{address}/children"),
    ):
        assert (response.status_code, response.json()["code"]) == (410, "file_expired")
    shown = staff.get(f"/executions/{execution['id']}/fix", follow=True).text
    assert ("The file has expired" in shown, "Fix the rejected rows" in shown) == (True, False)
    assert api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"))["code"] == "nothing_new"
    assert staff.post(f"/pipelines/{pipeline['id']}/edit", follow=True).status_code == 200


def test_what_still_waits_for_something_stays(api):
    pipeline, paused = api.pipeline(COLUMNS), api.pipeline(COLUMNS)
    review, discarded, retried, queued, loaded = (
        api.deliver(pipeline, text) for text in [MIXED] * 3 + [GOOD, GOOD + "Bo,2\n"]
    )
    failed = api.deliver(pipeline, b"PK\x03\x04 broken", "people.xlsx")
    assert failed["status"] == "failed"
    api.post(f"/v1/executions/{discarded['id']}/discard")
    api.post(f"/v1/executions/{retried['id']}/retry", goodRowsOnly=True)
    api.patch(f"/v1/pipelines/{paused['id']}", status="paused")
    api.upload(paused["inputConnectorId"], GOOD)
    Execution.unscoped.filter(pk=queued["id"]).update(status="queued")
    pass_days(31)
    assert [is_kept(api, each["deliveryId"]) for each in (review, failed, queued)] == [True] * 3
    assert [is_kept(api, each["deliveryId"]) for each in (discarded, retried, loaded)] == [False] * 3
    assert api.errors(review) == [(2, "seats", "plenty")]
    assert api.http.post(f"/v1/executions/{discarded['id']}/retry").status_code == 410

    api.patch(f"/v1/pipelines/{paused['id']}", status="active")
    (resumed,) = api.get("/v1/executions", pipelineId=paused["id"])["results"]
    assert resumed["counts"]["rowsLoaded"] == 1
    pass_days(29)
    assert is_kept(api, resumed["deliveryId"])


def test_the_upload_that_is_read_as_a_second_source_stays(api):
    pipeline, second = with_second_source(api)
    api.upload(second, GOOD)
    api.upload(second, GOOD)
    assert api.deliver(pipeline, GOOD)["status"] == "succeeded"
    assert Attachment.objects.exists()
    pass_days(31)
    assert (len(files()), Attachment.objects.count()) == (1, 0)
    assert api.deliver(pipeline, GOOD + "Bo,2\n")["status"] == "succeeded"


def test_a_push_is_not_loaded_twice_after_its_file_has_expired(api):
    secret = "a-secret-of-more-than-enough-length"
    push = api.connector("input", "push", {"secret": secret})
    api.pipeline(COLUMNS, inputConnectorId=push)

    def send():
        return api.using(secret).http.post(
            f"/v1/connectors/{push}/pushes", content=GOOD, headers={"Idempotency-Key": "1"}
        )

    first = send().json()
    pass_days(31)
    assert (send().json(), files()) == (first, set())


def test_an_old_upload_stays_when_its_draft_is_finished_during_the_search_for_orphans(api):
    api.deliver(api.pipeline(COLUMNS), GOOD)
    delivery = Delivery.unscoped.get()
    Delivery.unscoped.update(stored_as="")
    Draft.unscoped.create(customer=delivery.customer, upload={"stored_as": delivery.stored_as})
    os.utime(default_storage.path(delivery.stored_as), (0, 0))
    queries = []

    def finish_before_the_second_query(execute, sql, *more):
        queries.append(sql)
        if len(queries) == 2:
            Draft.unscoped.update(upload=None)
            delivery.save()
        return execute(sql, *more)

    with connection.execute_wrapper(finish_before_the_second_query):
        tasks.remove_orphans()
    assert is_kept(api, delivery.pk)


def test_orphans_go_once_they_are_old_and_nothing_goes_where_retention_is_off(api, settings):
    api.deliver(api.pipeline(COLUMNS), MIXED)
    needed = files()
    for name in ("deliveries/lost", "quarantine/exe_lost.errors", "samples/dra_lost.arrows"):
        default_storage.save(name, ContentFile(b"x"))
    pass_days(1)
    settings.RETENTION_DAYS = settings.AUDIT_DAYS = 0
    pass_days(400)
    assert len(files() - needed) == 3
    assert AuditEntry.unscoped.exists()
    settings.RETENTION_DAYS, settings.AUDIT_DAYS = 30, 365
    pass_days(0)
    assert (files(), AuditEntry.unscoped.count()) == (needed, 0)


def places_of(word, settings):
    rows = [model.__name__ for model in apps.get_models() if word in str(list(model._base_manager.values()))]
    stored = files() | {path for path in settings.DATA_DIR.rglob("*") if path.is_file()}
    # By another program: closing a file here would drop the locks that SQLite holds on it.
    found = subprocess.run([installed("grep"), "-lF", word, *map(str, stored)], capture_output=True, text=True).stdout
    return rows + found.split()


def shared_rows(api, shared, mark):
    """A customer with rows in a shared table, whose pipeline is deleted again."""
    owner = {"customerId": api.customer(mark, externalId=f"{mark}-id")}
    pipeline = api.pipeline(COLUMNS, shared, destination={"tableName": "people", "customerColumn": "tenant"}, **owner)
    assert api.deliver(pipeline, f"name,seats\n{mark},1\n", f"{mark}.csv")["status"] == "succeeded"
    api.http.delete(f"/v1/pipelines/{pipeline['id']}").raise_for_status()
    return owner


@pytest.mark.parametrize("door", ["api", "admin"])
def test_a_deleted_customer_leaves_no_trace(api, staff, new_key, settings, door):
    mark, shared = f"acme{uuid4().hex}", api.connector("output", "sqlite", shared=True)
    owner, _ = shared_rows(api, shared, mark), shared_rows(api, shared, "birch")
    customer = owner["customerId"]
    for output in (shared, None):
        pipeline = api.pipeline(COLUMNS, output, name=mark, destination={"tableName": "more"}, **owner, **LENIENT)
        execution = api.deliver(pipeline, f"name,seats\n{mark},{mark}\n{mark},1\n", f"{mark}.csv")
        assert execution["counts"]["rowsLoaded"] == 1
    frame = api.using(api.post("/v1/embed-tokens", origin=ORIGIN, user=mark, **owner)["accessToken"]).http
    frame.headers["X-Host-Origin"] = ORIGIN
    frame.post(f"/executions/{execution['id']}/fix", data={"row": 2, "cell-1": mark}).raise_for_status()
    staff.post(f"/pipelines/{pipeline['id']}/edit", follow=True)
    staff.post(
        f"/admin/access/customer/{quote(customer)}/change/",
        {"name": f"{mark} Ltd", "timezone": "UTC", "external_id": f"{mark}-id"},
    )
    api.post("/v1/templates", name=mark, **owner)
    api.post("/v1/contacts", email=f"{mark}@example.com", **owner)
    two_sources, second = with_second_source(api, **owner)
    api.upload(second, f"name\n{mark}\n")
    api.deliver(two_sources, f"name\n{mark}\n")
    new_key(customer=customer)
    entries = AuditEntry.unscoped.count()
    assert {"AuditEntry", "Draft", "Execution", "Note"} <= set(places_of(mark, settings))

    if door == "api":
        api.http.delete(f"/v1/customers/{customer}").raise_for_status()
    else:
        staff.post(
            "/admin/access/customer/", {"action": "delete_selected", "_selected_action": customer, "post": "yes"}
        )
    assert places_of(mark, settings) == []
    assert len(files()) == 1
    assert api.get("/v1/audit-entries")["results"][0]["summary"] == f"Deleted the customer {customer}"
    assert AuditEntry.unscoped.count() == entries + 1
    (rows,) = Connector.unscoped.get(pk=shared).open().rows("people", {})
    assert rows["name"].to_list() == ["birch"]


def test_rows_that_could_not_be_erased_at_once_are_erased_later(api, settings, monkeypatch):
    mark = f"acme{uuid4().hex}"
    owner = shared_rows(api, api.connector("output", "sqlite", shared=True), mark)

    def locked(*_):
        raise sqlite3.OperationalError("database is locked")

    with monkeypatch.context() as patch:
        patch.setattr(erasing, "_erase_rows", locked)
        api.http.delete(f"/v1/customers/{owner['customerId']}").raise_for_status()
    assert places_of(mark, settings)
    tasks.expire()
    assert (places_of(mark, settings), Note.objects.count()) == ([], 0)


def test_of_scheduled_runs_that_found_nothing_only_the_latest_outlasts_two_days(api):
    pipeline = api.pipeline(COLUMNS, scheduleConfig={"frequency": "HOURLY"})
    for _ in range(4):
        Pipeline.unscoped.update(next_run_at=F("created_at"))
        tick()
    api.deliver(pipeline, GOOD)
    tasks.expire()
    assert Execution.unscoped.count() == 5
    Execution.unscoped.update(created_at=F("created_at") - timedelta(days=3))
    tasks.expire()
    assert sorted(Execution.unscoped.values_list("number", flat=True)) == [4, 5]
