"""Listing, comparing and restoring versions."""

from tests.pipelines.dialects.yaml.conftest import document
from tests.pipelines.test_backtests import COLUMNS, NAME, SEATS, SHOUTED
from tests.pipelines.test_isolation import ORIGIN
from tests.support.visitor import Visitor


def changes(api, pipeline, number, **query):
    found = api.get(f"/v1/pipelines/{pipeline['id']}/versions/{number}/changes", **query)["changes"]
    return {change["setting"]: (change["before"], change["after"]) for change in found}


def restore(api, pipeline, number):
    return api.http.post(f"/v1/pipelines/{pipeline['id']}/versions/{number}/restore")


def test_an_edit_is_compared_and_undone(api):
    pipeline = api.pipeline(COLUMNS)
    api.patch(f"/v1/pipelines/{pipeline['id']}", mappings=[SHOUTED], errorConfig={"errorThreshold": 2.5})
    assert changes(api, pipeline, 2) == {
        "Mappings > name > transformations": (None, "type: letter_case, case: upper"),
        "Mappings > seats": ("source: seats, target: seats", None),
        "Errors > error threshold": ("0", "2.5"),
    }
    restored = restore(api, pipeline, 1).json()
    assert (restored["version"], restored["mappings"]) == (3, [NAME, SEATS])
    assert changes(api, pipeline, 3, since=1) == {}
    assert [each["number"] for each in api.get(f"/v1/pipelines/{pipeline['id']}/versions")["results"]] == [3, 2, 1]
    assert (restore(api, pipeline, 1).json()["code"], restore(api, pipeline, 9).status_code) == (
        "nothing_to_restore",
        404,
    )


def test_a_version_is_restored_onto_the_model_as_it_is_now(api):
    pipeline = api.pipeline(COLUMNS, mappings=[NAME])
    for mappings in ([NAME, SEATS], [SHOUTED, SEATS]):
        api.patch(f"/v1/pipelines/{pipeline['id']}", mappings=mappings)
    api.patch(f"/v1/tdms/{pipeline['tdmId']}", columns=[COLUMNS[0], COLUMNS[1] | {"required": True, "max": 5}])
    assert changes(api, pipeline, 4) == {"Model > seats > checks": (None, "max: 5, required: yes")}

    refused = restore(api, pipeline, 1)
    assert (refused.status_code, 'requires "seats"' in refused.json()["detail"]) == (409, True)
    assert restore(api, pipeline, 2).json()["version"] == 5
    assert api.errors(api.deliver(pipeline, "name,seats\nAda,6\n")) == [(2, "seats", "6")]


def test_yaml_is_compared_by_lines_and_restored_with_what_was_set_beside_it(api):
    api.connector("input", "manual", name="drop")
    api.connector("output", "sqlite", name="warehouse")
    text = document(
        "Read: {action: HEADRACE_READ, options: {connector: drop}}",
        "Write: {action: WRITE_CATALOG_TABLE, options: {table_identifier: warehouse.public.old}}",
    )
    pipeline = api.post("/v1/yaml-imports", yaml=text)
    api.patch(f"/v1/pipelines/{pipeline['id']}", errorConfig={"errorThreshold": 5})
    api.post("/v1/yaml-imports", yaml=text.replace(".old", ".new"))
    assert [".old" in line for line in changes(api, pipeline, 3)["YAML > line 4"]] == [True, False]
    assert restore(api, pipeline, 2).json()["errorConfig"] == {"errorThreshold": 5}


def test_no_credential_shows(api, web):
    source = api.connector("input", "http", {"baseUrl": web.url})
    pipeline = api.pipeline(COLUMNS, inputConnectorId=source, source={"endpoint": "/people"})
    api.patch(f"/v1/pipelines/{pipeline['id']}", source={"endpoint": "/people", "headers": {"X-Api-Key": "hunter2"}})
    assert changes(api, pipeline, 2) == {"Source > headers": (None, "X-Api-Key: (not shown)")}


def test_an_end_customer_neither_sees_nor_restores_where_a_shared_output_writes(api, client):
    customer, output = api.customer("Acme"), api.connector("output", "sqlite", shared=True)
    shared = {"tdmId": api.tdm(COLUMNS, shared=True), "customerId": customer}
    pipeline = api.pipeline(COLUMNS, output, destination={"tableName": "inner_one"}, **shared)
    api.patch(f"/v1/pipelines/{pipeline['id']}", destination={"tableName": "inner_two"})
    assert changes(api, pipeline, 2) == {"Destination > table name": ("inner_one", "inner_two")}

    token = api.post("/v1/embed-tokens", customerId=customer, origin=ORIGIN)["accessToken"]
    headers, address = {"Authorization": f"Bearer {token}", "X-Host-Origin": ORIGIN}, f"/pipelines/{pipeline['id']}"
    visitor = Visitor(client, **headers)
    assert "Destination" in visitor.open(f"{address}/versions/1").text
    assert "inner_" not in visitor.text + visitor.open(f"{address}/versions").text
    assert client.post(f"{address}/versions/1/restore", headers=headers).status_code == 409

    api.patch(f"/v1{address}", mappings=[SHOUTED])
    assert "Version 4 Current" in visitor.post(f"{address}/versions/2/restore").text
    assert api.get(f"/v1{address}")["mappings"] == [NAME, SEATS]
