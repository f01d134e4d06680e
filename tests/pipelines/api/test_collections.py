import base64

import pytest

from tests.pipelines.api.conftest import PEOPLE, fault_paths, refusal


@pytest.mark.parametrize("collection", ["customers", "connectors", "tdms", "pipelines"])
def test_an_object_is_listed_read_renamed_and_deleted(api, collection):
    id = {
        "customers": lambda: api.customer("Acme", externalId="42", timezone="Europe/Berlin"),
        "connectors": lambda: api.connector("input", "manual"),
        "tdms": lambda: api.tdm(PEOPLE),
        "pipelines": lambda: api.pipeline(PEOPLE, scheduleConfig={"frequency": "DAILY"})["id"],
    }[collection]()
    path = f"/v1/{collection}/{id}"
    before = api.get(path)
    assert api.get(f"/v1/{collection}")["results"][0] == before

    new_version = {"version": 2} if collection == "pipelines" else {}
    assert api.patch(path, name="Renamed") == api.get(path) == before | {"name": "Renamed"} | new_version
    assert fault_paths(api.http.patch(path, json={"nmae": "Misspelt"})) == ["nmae"]
    assert refusal(api.http.put(path, json={})) == refusal(api.http.options(path)) == (405, "method_not_allowed")
    assert api.http.options(f"/v1/{collection}").status_code == 405

    assert api.http.delete(path).status_code == 204
    assert refusal(api.http.get(path)) == (404, "not_found")


def test_following_next_gives_each_object_once_while_more_arrive(api):
    created = [api.customer(f"Customer {number}") for number in range(6)]
    seen, address = [], "/v1/customers?limit=2"
    while address:
        page = api.get(address)
        seen, address = seen + [customer["id"] for customer in page["results"]], page["next"]
        api.customer("Late")
    assert seen == [*reversed(created), "default"]


@pytest.mark.parametrize("content", [b"p=yesterday", b"o=-1", b"\xff", b"p=0001-01-01 00:00%2B10:00"])
def test_a_made_up_cursor_is_refused(api, content):
    response = api.http.get("/v1/customers", params={"cursor": base64.b64encode(content).decode()})
    assert fault_paths(response) == ["cursor"]


def test_lists_are_filtered(api):
    acme = api.customer("Acme", externalId="42")
    theirs, ours = api.pipeline(PEOPLE, customerId=acme), api.pipeline(PEOPLE)
    good, bad = api.deliver(theirs, "email,age\na@example.com,1\n"), api.deliver(ours, "email,age\nnobody,1\n")

    def ids(path, **query):
        return [item["id"] for item in api.get(path, **query)["results"]]

    assert ids("/v1/customers", externalId="42") == [acme]
    assert ids("/v1/connectors", customerId=acme, direction="input") == [theirs["inputConnectorId"]]
    assert ids("/v1/pipelines", status="active") == ids("/v1/pipelines", tdmId=theirs["tdmId"]) == [theirs["id"]]
    assert ids("/v1/executions", status="needs_review") == [bad["id"]]
    assert ids("/v1/deliveries", connectorId=theirs["inputConnectorId"]) == [good["deliveryId"]]


def test_a_problem_names_every_fault_and_its_place(api):
    response = api.http.post("/v1/tdms", json={"name": " ", "columns": [{"key": "age", "type": "intger"}]})
    assert response.headers["Content-Type"] == "application/problem+json"
    assert fault_paths(response) == ["name", "columns[0].type"]
    assert 'Did you mean "integer"?' in response.json()["detail"]


def test_an_external_id_is_the_id_by_default_and_is_unique(api):
    customer = api.post("/v1/customers", name="Acme")
    assert customer["externalId"] == customer["id"]
    twin = api.http.post("/v1/customers", json={"name": "Twin", "externalId": customer["id"]})
    assert fault_paths(twin) == ["externalId"]


def test_what_is_in_use_is_not_deleted(api):
    pipeline = api.pipeline(PEOPLE)
    for path in (f"connectors/{pipeline['inputConnectorId']}", f"tdms/{pipeline['tdmId']}"):
        response = api.http.delete(f"/v1/{path}")
        assert refusal(response) == (409, "in_use")
        assert '"People"' in response.json()["detail"]
    assert refusal(api.http.delete("/v1/customers/default")) == (409, "built_in")


def test_a_former_input_stays_for_the_history_that_it_holds(api):
    pipeline = api.pipeline(PEOPLE)
    api.deliver(pipeline, "email,age\na@example.com,1\n")
    api.patch(f"/v1/pipelines/{pipeline['id']}", inputConnectorId=api.connector("input", "manual"))
    response = api.http.delete(f"/v1/connectors/{pipeline['inputConnectorId']}")
    assert refusal(response) == (409, "in_use")
    assert "history" in response.json()["detail"]


def test_deleting_a_customer_deletes_their_objects_and_files(api, settings):
    def files():
        return {path for path in settings.DATA_DIR.glob("*/*/*") if path.is_file()}

    before, acme = files(), api.customer("Acme")
    pipeline = api.pipeline(PEOPLE, customerId=acme, errorConfig={"errorThreshold": 90})
    api.deliver(pipeline, "email,age\na@example.com,1\nnobody,2\n")
    assert files() > before

    assert api.http.delete(f"/v1/customers/{acme}").status_code == 204
    assert files() == before
    for collection in ("connectors", "tdms", "pipelines", "deliveries", "executions"):
        assert api.get(f"/v1/{collection}")["results"] == []


def test_each_real_change_of_a_pipeline_is_a_version(api):
    path = f"/v1/pipelines/{api.pipeline(PEOPLE)['id']}"
    assert api.patch(path, name="People")["version"] == 1
    assert api.patch(path, status="paused")["version"] == 1
    assert api.patch(path, errorConfig={"errorThreshold": 5})["version"] == 2
    assert fault_paths(api.http.patch(path, json={"mappings": [], "status": "active"})) == ["mappings"]
    assert (api.get(path)["version"], api.get(path)["status"]) == (2, "paused")


def test_a_pipeline_follows_its_model_unless_that_would_break_it(api):
    pipeline = api.pipeline(PEOPLE)
    path, model = f"/v1/pipelines/{pipeline['id']}", f"/v1/tdms/{pipeline['tdmId']}"
    adults = [PEOPLE[0], PEOPLE[1] | {"min": 18}]
    api.patch(model, columns=adults)
    assert api.errors(api.deliver(pipeline, "email,age\na@example.com,17\n")) == [(2, "age", "17")]

    api.patch(model, columns=[*adults, {"key": "city", "required": True}])
    assert api.get(path)["version"] == 2
    assert '"city"' in api.get(path)["staleReason"]
    assert api.deliver(pipeline, "email,age\na@example.com,18\n")["status"] == "succeeded"

    mended = api.patch(path, mappings=[*pipeline["mappings"], {"source": "Town", "target": "city"}])
    assert (mended["version"], mended["staleReason"]) == (3, "")


def test_bad_cells_are_paged_in_row_order(api):
    execution = api.deliver(api.pipeline(PEOPLE), "email,age\n" + "nobody,old\n" * 3)
    first = api.get(f"/v1/executions/{execution['id']}/errors", limit=4)
    second = api.get(first["next"])
    assert [cell["row"] for cell in first["results"] + second["results"]] == [2, 2, 3, 3, 4, 4]
    assert second["next"] is None


def test_downloads_suit_a_client_that_asks_for_their_type(api):
    pipeline = api.pipeline(PEOPLE)
    execution = api.deliver(pipeline, "email,age\nnobody,1\n")
    for path, type in {
        f"/v1/executions/{execution['id']}/rejected-rows": "text/csv",
        f"/v1/deliveries/{execution['deliveryId']}/file": "application/octet-stream",
        f"/v1/tdms/{pipeline['tdmId']}/workbook": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    }.items():
        assert api.http.get(path, headers={"Accept": type}).headers["Content-Type"].startswith(type)
    assert fault_paths(api.http.get(f"/v1/executions/{execution['id']}/rejected-rows?format=pdf")) == ["format"]
