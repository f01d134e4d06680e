"""Nothing answers 500. The test client raises whatever a view does not handle."""

import hashlib
import json

import pytest

from tests.pipelines.api.conftest import PEOPLE, fault_paths, refusal

JSON = {"Content-Type": "application/json"}
ODD_VALUES = ["null", "true", "-1", "1" + "0" * 40, "1e999", '""', '"\\u0000"', f'"{"x" * 20_000}"', "[[]]", '{"": {}}']
_HOLE = "<hole>"


def with_one_hole(value):
    yield _HOLE
    if isinstance(value, dict):
        for name, part in value.items():
            yield from (value | {name: holed} for holed in with_one_hole(part))
    elif isinstance(value, list):
        for index, part in enumerate(value):
            yield from ([*value[:index], holed, *value[index + 1 :]] for holed in with_one_hole(part))


@pytest.fixture
def bodies(api, payload):
    pipeline = api.pipeline(PEOPLE)
    rules = [{"field": "a", "rule": "range", "params": {"min": 1}}]
    return {
        "customers": {"name": "Acme", "externalId": None, "timezone": "UTC"},
        "connectors": {"name": "Out", "direction": "output", "kind": "sqlite", "config": {}, "customerId": "default"},
        "tdms": {"name": "M", "columns": [{"key": "a", "type": "decimal", "scale": 2, "min": 1, "default": "2"}]},
        "pipelines": {name: pipeline[name] for name in ("name", "inputConnectorId", "outputConnectorId", "tdmId")}
        | {
            "mappings": [{"source": "email", "target": "email", "format": None}],
            "fileOptions": {"sheet": "A", "encoding": "utf-8", "headerRow": 1},
            "destination": {"tableName": "people", "keyFields": ["email"]},
            "errorConfig": {"errorThreshold": 1},
            "scheduleConfig": {"frequency": "DAILY", "interval": 1, "startsOn": "2131-01-01", "timezone": "UTC"},
        },
        "mapping-suggestions": {"tdmId": pipeline["tdmId"], "columns": ["email", "age"], "rows": [["a", 1]]},
        "sdk/import-pipeline": payload
        | {
            "steps": [{"type": "validate", "config": {"rules": rules}}, *payload["steps"]],
            "schedule": {"isEnabled": True, "frequency": "daily", "startDate": "2131-01-01", "startTime": "02:00"},
        },
    }


def test_any_value_in_any_place_is_taken_or_refused(api, bodies):
    for path, body in bodies.items():
        api.post(f"/v1/{path}", **body)
        for holed in with_one_hole(body):
            for value in ODD_VALUES:
                content = json.dumps(holed).replace(f'"{_HOLE}"', value)
                assert api.http.post(f"/v1/{path}", content=content, headers=JSON).status_code < 500, content
    for collection in ("customers", "connectors", "tdms", "pipelines"):
        assert api.get(f"/v1/{collection}", limit=1000)["results"]


@pytest.mark.parametrize("body", [b"{", b"\xff", b'{"name": NaN}', b'{"name": "\\ud800"}', b"[" * 5000, b"1" * 5000])
def test_what_is_not_json_is_refused(api, body):
    assert refusal(api.http.post("/v1/customers", content=body, headers=JSON)) == (400, "malformed_json")


def test_a_nul_is_refused_in_a_body_and_in_an_address(api):
    body = {"name": "People", "columns": [{"key": "a", "description": "\0"}]}
    assert fault_paths(api.http.post("/v1/tdms", json=body)) == ["columns[0].description"]
    assert refusal(api.http.get("/v1/tdms", params={"customerId": "\0"})) == (400, "bad_request")


def test_a_body_that_is_too_large_or_a_form_is_refused(api, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    assert refusal(api.http.post("/v1/customers", json={"name": "x" * 2**20})) == (413, "too_large")
    assert refusal(api.http.post("/v1/customers", data={"name": "Acme"})) == (415, "unsupported_media_type")


def test_an_unknown_address_is_a_problem(api):
    assert refusal(api.http.get("/v1/customers/")) == refusal(api.http.get("/v1/nothing")) == (404, "not_found")


def test_an_upload_needs_exactly_one_file(api):
    for path in (f"/v1/connectors/{api.connector('input', 'manual')}/files", "/v1/previews"):
        for files in ({"other": ("a.csv", b"a")}, {"file": (None, b"a")}, [("file", ("a.csv", b"a"))] * 2):
            assert fault_paths(api.http.post(path, files=files)) == ["file"]
        assert api.http.post(path, json={"file": "a"}).status_code == 415
        assert api.http.post(path, content=b"a", headers={"Content-Type": "multipart/form-data"}).status_code == 400
    assert api.get("/v1/deliveries")["results"] == []


def test_an_output_takes_no_upload(api):
    response = api.http.post(f"/v1/connectors/{api.connector('output', 'sqlite')}/files", files={"file": b"a"})
    assert refusal(response) == (400, "not_for_uploads")


@pytest.mark.parametrize(
    "name", ["../../up.csv", "名簿 (1).CSV", "no extension", "<b>'x';.csv", "a" * 400 + ".csv", "a." + "é" * 250]
)
def test_a_file_arrives_unchanged_whatever_its_name(api, name):
    content = b"email,age\na@example.com,1\n"
    execution = api.deliver(api.pipeline(PEOPLE), content, name)
    assert execution["status"] == "succeeded"
    path = f"/v1/deliveries/{execution['deliveryId']}"
    assert api.get(path)["fileName"][-4:] == name[-4:]
    assert api.get(path)["sha256"] == hashlib.sha256(content).hexdigest()
    assert api.http.get(f"{path}/file").content == content
