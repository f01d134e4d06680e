import pytest

PATH = "/v1/sdk/import-pipeline"
NO_NAME = {"success": False, "message": "Pipeline JSON must include a name."}


@pytest.mark.parametrize(
    "body",
    [b"", b"{}", b"[]", b"null", b'{"name": " "}', b'{"name": null}', b'{"steps": 1e999, "source": "\\u0000"}'],
)
def test_a_payload_without_a_name_gets_the_specs_body_whatever_else_is_wrong(api, body):
    response = api.http.post(PATH, content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, response.json()) == (400, NO_NAME)


def test_refusals_keep_the_specs_bodies(api, new_key, payload):
    response = api.using(None).http.post(PATH, json=payload)
    assert (response.status_code, response.json()) == (401, {"error": "API key required"})
    assert list(api.using(new_key(scopes=["read"])).http.post(PATH, json=payload).json()) == ["error"]
    for response in (
        api.http.post(PATH, content=b"{", headers={"Content-Type": "application/json"}),
        api.http.post(PATH, data={"name": "A form"}),
        api.http.get(PATH),
    ):
        assert response.is_client_error
        assert response.json().keys() == {"success", "message"}


def test_all_faults_come_at_once_and_nothing_is_created(api, payload):
    payload["source"]["connectionId"] = "con_unknown"
    payload["steps"].insert(0, {"type": "transform", "config": {"rules": [{"field": "a", "rule": "to_intger"}]}})
    body = api.http.post(PATH, json=payload).json()
    assert [fault["path"] for fault in body["errors"]] == ["source.connectionId", "steps[0].config.rules[0].rule"]
    assert api.get("/v1/pipelines")["results"] == []


def test_an_imported_pipeline_cleans_checks_and_loads(api, payload, postgres):
    payload["destination"] = {"connectionId": api.connector("output", "postgresql", postgres.config)}
    payload["destination"] |= {"vendor": "POSTGRESQL", "schemaName": "mls"}
    rules = [
        {"field": "id", "rule": "to_integer"},
        {"field": "pool", "rule": "to_boolean"},
        {"field": "zip", "rule": "pad_trim", "params": {"length": 5, "padChar": "0"}},
    ]
    payload["steps"] = [
        {"type": "transform", "config": {"fieldMappings": [{"source": "No", "target": "id"}], "rules": rules}},
        {"type": "validate", "config": {"rules": [{"field": "zip", "rule": "regex", "params": {"pattern": r"\d{5}"}}]}},
        {"type": "quality", "name": "Once", "config": {"rules": [{"field": "id", "rule": "deduplicate"}]}},
        *payload["steps"],
        {"type": "reconcile", "config": {"mappingSource": "default", "screenMapEnabled": True}},
    ]
    schedule = {"isEnabled": True, "frequency": "daily", "startTime": "02:00"}
    body = api.post(PATH, **payload, schedule=schedule, errorConfig={"errorThreshold": 20})

    assert (body["success"], body["message"]) == (True, "Pipeline imported successfully.")
    assert (body["data"]["name"], body["data"]["status"]) == ("Listings", "draft")
    steps = body["data"]["steps"]
    assert [step["type"] for step in steps] == ["source", "transform", "validate", "quality", "load", "reconcile"]
    assert (steps[3]["name"], steps[3]["status"], steps[3]["id"][-2:]) == ("Once", "configured", "-3")

    pipeline = api.get(f"/v1/pipelines/{body['data']['pipelineId']}")
    assert pipeline["nextRunAt"].endswith("T02:00:00Z")
    execution = api.deliver(pipeline, "No,zip,pool\n1,2134,yes\n1,2134,no\n2,abc,no\n3,90210,no\n")
    assert api.errors(execution) == [(4, "zip", "abc")]
    assert execution["counts"]["rowsDeduplicated"] == 1
    assert postgres.run("select id, zip, pool from mls.listings order by 1") == [
        (1, "02134", True),
        (3, "90210", False),
    ]


def test_an_imported_pipeline_is_edited_as_its_document(api, payload):
    path = f"/v1/pipelines/{api.post(PATH, **payload)['data']['pipelineId']}"
    changed = api.patch(path, tags=["mls"])
    assert (changed["version"], changed["document"]) == (2, payload | {"tags": ["mls"]})
