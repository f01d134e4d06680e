"""What a repeated deployment promises."""

import pytest

from tests.docs.manual import example


@pytest.mark.parametrize(
    ("collection", "body"),
    [
        ("customers", {"name": "Acme", "externalId": "42"}),
        ("contacts", {"email": "ada@example.com"}),
        ("templates", {"name": "People"}),
        ("subscriptions", {"channel": "email", "email": "ada@example.com"}),
    ],
)
def test_an_upsert_answers_201_and_then_200(api, collection, body):
    first, second = (api.http.post(f"/v1/{collection}?upsert=true", json=body) for _ in range(2))
    assert (first.status_code, second.status_code, first.json()) == (201, 200, second.json())


def test_an_upsert_keeps_to_its_customer_and_does_not_choose_among_namesakes(api, new_key):
    model = {"name": "People", "columns": [{"key": "name"}]}
    shared = api.post("/v1/tdms", shared=True, **model)
    assert api.using(new_key(api.customer("Acme"))).post("/v1/tdms?upsert=true", **model)["id"] != shared["id"]
    api.post("/v1/tdms", **model)
    refused = api.http.post("/v1/tdms?upsert=true", json=model)
    assert (refused.status_code, refused.json()["code"]) == (409, "name_taken")


def test_a_pipeline_of_a_template_keeps_its_input(api):
    template = api.post("/v1/templates", name="People", inputKind="manual")["id"]
    body = {
        "name": "People",
        "templateId": template,
        "outputConnectorId": api.connector("output", "sqlite"),
        "tdmId": api.tdm([{"key": "name"}]),
        "mappings": [{"source": "name", "target": "name"}],
    }
    assert api.post("/v1/pipelines?upsert=true", **body) == api.post("/v1/pipelines?upsert=true", **body)


def test_an_import_makes_a_new_pipeline_unless_it_is_an_upsert_and_a_dry_one_changes_nothing(api):
    api.connector("input", "manual", alias="files"), api.connector("output", "sqlite", alias="shop")
    payload = example("git.md", "Archive").json

    def status(query, **changes):
        return api.http.post(f"/v1/sdk/import-pipeline?{query}", json=payload | changes).status_code

    assert [status("upsert=true"), status("upsert=true"), status("upsert=true&dryRun=true", tags=["x"])] == [
        201,
        200,
        200,
    ]
    assert [status(""), status("upsert=true")] == [201, 409]
    assert [found["version"] for found in api.get("/v1/pipelines")["results"]] == [1, 1]
