"""A new customer does not come by the rows of a deleted one."""

import sqlite3

import pytest

from config.access.models import Customer
from config.core.errors import HeadraceError
from connectors.models import Connector
from pipelines.models import Pipeline
from pipelines.retention import erasing, tasks
from tests.pipelines.dialects.yaml.conftest import WRITE, Shell, document, read


def pipeline_of(api, customer, output):
    return api.pipeline([{"key": "name"}], output, destination={"tableName": "people"}, customerId=customer)


def load_and_delete(api, output):
    customer = api.customer("Acme", externalId="17")
    assert api.deliver(pipeline_of(api, customer, output), "name\nAda\n")["status"] == "succeeded"
    api.http.delete(f"/v1/customers/{customer}").raise_for_status()


def refusal(api):
    return api.http.post("/v1/customers", json={"name": "Birch", "externalId": "17"}).json().get("detail")


def test_an_id_that_rows_outside_carry_is_given_again_only_when_confirmed(api, postgres):
    load_and_delete(api, api.connector("output", "postgresql", postgres.config, shared=True))
    tasks.expire()
    assert "takesOverRows" in refusal(api)
    assert api.http.patch(f"/v1/customers/{api.customer('Other')}", json={"externalId": "17"}).status_code == 400
    again = api.customer("Acme", externalId="17", takesOverRows=True)
    api.http.patch(f"/v1/customers/{again}", json={"name": "Acme Ltd"}).raise_for_status()
    api.http.delete(f"/v1/customers/{again}").raise_for_status()
    assert "takesOverRows" in refusal(api)


def test_the_page_offers_a_takeover_only_for_such_an_id(api, staff, postgres):
    load_and_delete(api, api.connector("output", "postgresql", postgres.config, shared=True))
    entered = {"name": "Acme", "externalId": "17", "timezone": "UTC"}
    assert 'name="takesOverRows"' not in staff.get("/customers/new").text
    assert 'name="takesOverRows"' in staff.post("/customers/new", entered).text
    assert staff.post("/customers/new", entered | {"takesOverRows": "on"}).status_code == 302


def test_an_id_of_built_in_rows_is_free_once_they_are_erased(api, monkeypatch):
    def locked(*_):
        raise sqlite3.OperationalError("database is locked")

    with monkeypatch.context() as patch:
        patch.setattr(erasing, "_erase_rows", locked)
        load_and_delete(api, api.connector("output", "sqlite", shared=True))
    assert "being erased" in refusal(api)
    tasks.expire()
    assert refusal(api) is None


def test_no_row_is_stamped_with_an_id_that_has_just_been_changed(api):
    as_read = Customer.unscoped.get(pk=api.customer("Acme", externalId="17"))
    pipeline = pipeline_of(api, as_read.pk, api.connector("output", "sqlite", shared=True))
    api.http.patch(f"/v1/customers/{as_read.pk}", json={"externalId": "18"}).raise_for_status()
    with pytest.raises(HeadraceError, match="was changed"):
        erasing.fix_external_id(as_read, Pipeline.unscoped.get(pk=pipeline["id"]).version.loads)


def test_what_a_run_in_the_foreground_left_goes_with_its_customer(api, tmp_path):
    shared = api.connector("output", "sqlite", name="warehouse", shared=True)
    acme, birch, shell = api.customer("Acme", externalId="17"), api.customer("Birch"), Shell(tmp_path, None)
    for customer, content in ((acme, "a\nAda\n"), (birch, "a\nLin\n")):
        shell.put("rows.csv", content)
        shell.run(document(read("Read", "rows.csv"), WRITE), "--customer", customer)
    shell.put("rows.csv", "a,b\n1,2\n3,4\n5,6,7\n")
    shell.refusal(document(read("Read", "rows.csv"), WRITE.replace("result", "other")), "--customer", acme)
    assert erasing.rejected_folder(acme).exists()
    api.http.delete(f"/v1/customers/{acme}").raise_for_status()
    (rows,) = Connector.unscoped.get(pk=shared).open().rows("result", {})
    assert (rows["a"].to_list(), erasing.rejected_folder(acme).exists(), refusal(api)) == (["Lin"], False, None)
