import pytest

from pipelines import tasks
from pipelines.models import Provision
from pipelines.provisioning import jobs

COLUMNS = (
    "select attname, format_type(atttypid, atttypmod), attnotnull from pg_attribute"
    " where attrelid = '{}'::regclass and attnum > 0 order by attnum"
)
KEY = "select pg_get_constraintdef(oid) from pg_constraint where conrelid = '{}'::regclass and contype = 'p'"


def address(pipeline, project="default"):
    return f"/v1/integration/continuous/projects/{project}/pipelines/{pipeline}/datasets"


def body(*tables):
    mappings = [{"source": {"table": name}, "target": {"schema": "copy", "table": name}} for name in tables]
    return {"datasetDetails": {"type": "TABLE", "tableMappings": mappings}}


def provide(api, pipeline, *tables):
    accepted = api.http.post(address(pipeline), json=body(*tables))
    assert accepted.status_code == 202, accepted.text
    return api.get(accepted.headers["Location"])


def imported(api, postgres, source, *steps):
    destination = {"connectionId": api.connector("output", "postgresql", postgres.config)}
    steps = [*steps, {"type": "load", "config": {"tableName": "orders"}}]
    made = api.post("/v1/sdk/import-pipeline", name="Orders", source=source, destination=destination, steps=steps)
    return made["data"]["pipelineId"]


@pytest.fixture
def pipeline(api, postgres):
    postgres.run(
        "create table orders (shop integer, id bigint, total numeric(9, 2) not null, note varchar(20),"
        " placed timestamptz, primary key (shop, id))"
    )
    reader = api.connector("input", "postgresql", postgres.config)
    return imported(api, postgres, {"connectionId": reader, "type": "database", "config": {"tableName": "orders"}})


def test_a_table_is_made_like_its_source_and_takes_its_rows(api, postgres, pipeline):
    assert provide(api, pipeline, "orders")["tables"][0]["status"] == "CREATED"
    for query in (COLUMNS, KEY):
        assert postgres.run(query.format("copy.orders")) == postgres.run(query.format("orders"))
    assert provide(api, pipeline, "orders")["tables"][0]["status"] == "MATCHING"


def test_each_table_has_its_result_and_none_that_exists_is_altered(api, postgres, pipeline):
    postgres.run("create schema copy; create table copy.orders (id bigint, total numeric(5, 1) not null, extra text)")
    before = postgres.run(COLUMNS.format("copy.orders"))
    status = provide(api, pipeline, "missing", "orders")
    missing, orders = status["tables"]
    assert (status["status"], missing["status"], orders["status"]) == ("FAILED", "FAILED", "DIFFERING")
    assert '"total" is numeric(5,1), not null, and would be created as numeric(9,2), not null.' in orders["differences"]
    assert postgres.run(COLUMNS.format("copy.orders")) == before


def test_without_a_source_table_the_pipelines_output_columns_are_used(api, postgres, web):
    output = api.connector("output", "postgresql", postgres.config)
    mapped = api.pipeline([{"key": "id", "type": "integer", "unique": True}, {"key": "born", "type": "date"}], output)
    assert provide(api, mapped["id"], "people")["status"] == "COMPLETED"
    assert postgres.run(COLUMNS.format("copy.people")) == [("id", "bigint", True), ("born", "date", False)]

    web.answers([{"id": "1", "note": "x"}])
    source = {"connectionId": api.connector("input", "http", {"baseUrl": web.url}), "type": "api"}
    stage = {"type": "stage", "config": {"tableName": "raw"}}
    typed = {"type": "transform", "config": {"rules": [{"field": "id", "rule": "to_integer"}]}}
    assert provide(api, imported(api, postgres, source, stage, typed), "orders")["status"] == "COMPLETED"
    assert postgres.run(COLUMNS.format("copy.orders")) == [("id", "bigint", False), ("note", "text", False)]
    assert "raw" not in postgres.tables()


def test_the_same_request_conflicts_while_it_is_in_progress_and_a_lost_message_is_sent_again(
    api, pipeline, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "wake", lambda *_: None)
        assert provide(api, pipeline, "orders")["tables"][0]["status"] == "PENDING"
        refused = api.http.post(address(pipeline), json=body("orders"))
        assert (refused.status_code, refused.json()["properties"]) == (409, {"errorCode": "DI-ADAPTER-DTS-0003"})
    tasks.tick()
    assert Provision.unscoped.get().status == "COMPLETED"


def test_problems_have_the_specs_bodies(api, new_key, pipeline, monkeypatch):
    def problem(client, path=None, **sent):
        response = client.http.post(path or address(pipeline), json=sent or body("orders"))
        assert response.headers["Content-Type"] == "application/problem+json"
        assert response.json()["instance"] == response.request.url.path
        return response.status_code, response.json()["properties"]["errorCode"]

    acme = api.customer("Acme")
    assert problem(api.using(None)) == (401, "DI-ADAPTER-AUT-0001")
    assert problem(api.using(new_key(scopes=["read", "write"]))) == (403, "DI-ADAPTER-AUT-0002")
    assert problem(api, **body()) == problem(api, datasetDetails={"type": "VIEW"}) == (400, "DI-ADAPTER-VAL-0000")
    assert problem(api, address(pipeline, acme))[0] == problem(api.using(new_key(acme)))[0] == 404
    assert problem(api, address(pipeline, "acme.example")) == (404, "DI-ADAPTER-VAL-0000")
    monkeypatch.setattr(jobs, "submit", lambda *_: 1 / 0)
    assert problem(api) == (500, "DI-ADAPTER-DTS-0002")


def test_a_nul_in_the_address_is_refused_in_each_specs_own_words(api):
    assert api.http.get(f"{address('x')}/status?id=%00").json()["properties"] == {"errorCode": "DI-ADAPTER-VAL-0000"}
    assert api.http.post("/v1/sdk/import-pipeline?a=%00").json()["success"] is False
