import json

import pytest

from tests.connectors.openapi.documents import SHOP, document, operation, shop
from tests.support.web_server import web  # noqa: F401

LAUGHS = "openapi: 3.0.0\na0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
CHAIN = "openapi: 3.0.0\na0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(400))


@pytest.fixture
def connector(api, web):  # noqa: F811
    web.respond = shop
    return api.connector("input", "http", {"baseUrl": web.url, "auth": {"type": "bearer", "token": "the token"}})


def upload(api, connector, content):
    return api.http.post(f"/v1/connectors/{connector}/openapi", files={"file": ("openapi.yaml", content)})


def test_a_fetched_description_proposes_a_source_that_loads_every_page(api, connector):
    address = f"/v1/connectors/{connector}"
    assert api.post(f"{address}/openapi", url="/openapi.json") == {"title": "Shop 2", "operationCount": 5}
    listed = api.get(f"{address}/operations")["results"]
    assert [(found["operationId"], found["mayWrite"]) for found in listed[-2:]] == [
        ("searchOrders", False),
        ("createOrder", True),
    ]

    (found,) = api.get(f"{address}/operations", q="LIST orders")["results"]
    assert [parameter["name"] for parameter in found["parameters"] if parameter["required"]] == [
        "shop",
        "created.since",
    ]
    source = found["source"] | {"pathParameters": {"shop": "main"}, "parameters": {"created.since": "03/01/2031"}}
    pipeline = api.pipeline([{"key": "id"}], inputConnectorId=connector, source=source)
    assert api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"))["counts"]["rowsLoaded"] == 2

    assert api.http.delete(f"{address}/openapi").status_code == 204
    assert [api.http.get(f"{address}/{part}").status_code for part in ("openapi", "operations")] == [404, 404]


@pytest.mark.parametrize(
    ("id", "given", "missing"),
    [
        ("listOrders", {}, ["pathParameters.shop", "parameters.created.since"]),
        (
            "listOrders",
            {"pathParameters": {"shop": "a"}, "parameters": {"created.since": ""}},
            ["parameters.created.since"],
        ),
        ("listOrders", {"endpoint": "/shops/main/orders?created.since=1"}, []),
        ("searchOrders", {}, ["body.text"]),
        ("searchOrders", {"body": None}, ["body.text"]),
        ("searchOrders", {"body": {"text": "tea"}}, []),
    ],
)
def test_a_source_must_give_what_its_operation_requires(api, connector, id, given, missing):
    upload(api, connector, json.dumps(SHOP))
    (found,) = api.get(f"/v1/connectors/{connector}/operations", q=id)["results"]
    pipeline = api.pipeline([{"key": "id"}], inputConnectorId=connector, source={"endpoint": "/by-hand"})
    answer = api.http.patch(f"/v1/pipelines/{pipeline['id']}", json={"source": found["source"] | given})
    assert [fault["path"] for fault in answer.json().get("errors", ())] == [f"source.{place}" for place in missing]


def test_a_description_that_comes_later_does_not_stop_a_pipeline(api, connector):
    source = {"operationId": "listOrders", "endpoint": "/shops/main/orders"}
    pipeline = api.pipeline([{"key": "id"}], inputConnectorId=connector, source=source)
    upload(api, connector, json.dumps(SHOP))
    assert api.patch(f"/v1/pipelines/{pipeline['id']}", name="Orders")["name"] == "Orders"


def test_a_source_whose_paging_is_unclear_cannot_be_saved_as_proposed(api, connector):
    upload(api, connector, json.dumps(SHOP).encode("utf-16"))
    (found,) = api.get(f"/v1/connectors/{connector}/operations", q="refunds")["results"]
    assert '"limit"' in found["pagingDoubt"]
    with pytest.raises(AssertionError, match=r"source\.paging"):
        api.pipeline([{"key": "id"}], inputConnectorId=connector, source=found["source"])


def test_a_reference_to_an_address_is_not_fetched(api, connector, web):  # noqa: F811
    upload(api, connector, json.dumps(document({"/a": {"get": operation({"$ref": f"{web.url}/schema.json"})}})))
    assert len(api.get(f"/v1/connectors/{connector}/operations")["results"]) == 1
    assert web.requests == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", 'does not say "openapi"'),
        ("<!doctype html><title>Docs</title>", "a web page"),
        (b"PK\x03\x04\xff\xfe\xfa", "not a text"),
        ('{"openapi": "3.0.0",', "not valid JSON"),
        ("openapi: 3.0.0\n\tpaths: {", "not valid YAML at line 2"),
        ("openapi: 4.0.0", "Version 4.0.0"),
        ("openapi: 3.0.0\npaths: {/a: {$ref: a.yaml}}", "bundle them"),
        ("openapi: 3.0.0\npaths: &self {a: *self}", "inside it"),
        pytest.param(LAUGHS, "too large", id="aliases that multiply"),
        pytest.param(CHAIN, "too deeply", id="aliases that nest"),
        pytest.param("[" * 500 + "]" * 500, "too deeply", id="deep YAML"),
        pytest.param('{"a":' * 100_000, "recursion limit", id="deep JSON"),
        pytest.param("#" * (20 * 2**20 + 1), "at most 20 MB", id="large"),
    ],
)
def test_a_bad_document_is_refused_and_the_stored_one_stays(api, connector, content, words):
    upload(api, connector, json.dumps(SHOP))
    refusal = upload(api, connector, content)
    assert (refusal.is_client_error, words in refusal.json()["detail"]) == (True, True), refusal.text
    assert api.get(f"/v1/connectors/{connector}/openapi")["title"] == "Shop 2"


def test_only_an_http_input_takes_a_description(api):
    assert upload(api, api.connector("input", "manual"), json.dumps(SHOP)).json()["code"] == "not_an_api"
