"""The manual's models, pipelines and requests, each sent where it belongs and then used."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest
from django.core.management import call_command

from tests.docs.manual import PAGES, example, quoted

PEOPLE = [{"key": "email", "type": "email"}, {"key": "born", "type": "date"}]


@pytest.fixture
def output(api, postgres):
    return api.connector("output", "postgresql", postgres.config)


def test_a_connector_without_a_name_gets_the_problem_that_is_shown(api):
    refused = api.http.post("/v1/connectors", json={"direction": "input", "kind": "manual"})
    assert refused.json() == example("api.md", "about:blank").json


def test_the_pipeline_upserts_through_the_warehouse(api, postgres):
    warehouse = example("connectors.md", "Warehouse").json
    assert warehouse["config"].keys() <= postgres.config.keys()
    ids = {
        "inputConnectorId": api.connector("input", "manual"),
        "outputConnectorId": api.post("/v1/connectors", **warehouse | {"config": postgres.config})["id"],
        "tdmId": api.tdm(PEOPLE),
    }
    pipeline = api.post("/v1/pipelines", **example("api.md", "Acme contacts").json | ids)
    for born in ("01/02/1990", "03/04/1990"):
        api.deliver(pipeline, f"E-Mail,Born\nada@example.com,{born}\n")
    assert postgres.run("select * from contacts") == [("ada@example.com", date(1990, 4, 3))]
    assert pipeline["nextRunAt"]


def test_the_model_of_contracts_makes_each_of_its_checks(api):
    model = api.post("/v1/tdms", **example("models.md", "Contracts").json)
    pipeline = api.pipeline(model["columns"], tdmId=model["id"], errorConfig={"errorThreshold": 50})
    rows = ["C-1,,,,", "C-1,,,,", "2,,,,", "C-3,Pro,,,", "C-4,Pro,501,,", "C-5,Free,1,2031-03-02,2031-03-01"]
    execution = api.deliver(pipeline, "\n".join(["number,plan,seats,starts,ends", *rows]))
    faults = [(3, "number"), (4, "number"), (5, "seats"), (6, "seats"), (7, "ends")]
    assert ([error[:2] for error in api.errors(execution)], execution["counts"]["rowsLoaded"]) == (faults, 2)


def test_the_decimal_keeps_to_its_scale(api):
    pipeline = api.pipeline([example("column-types.md", '"price"').json])
    assert api.errors(api.deliver(pipeline, "price\n0.25\n0.125\n")) == [(3, "price", "0.125")]


def test_the_roster_is_kept_in_step_and_its_references_become_ids(api, postgres):
    postgres.run("""
        create table department (id serial primary key, company_id text, name text);
        create table employee (
            id serial primary key, company_id text, number text, email text, is_active boolean not null,
            department_id int references department, manager_id int references employee,
            uuid uuid not null, notes text not null, updated_at timestamptz not null)""")
    pipeline = api.pipeline(
        [{"key": "number"}, {"key": "email"}, *example("models.md", "department_id").json],
        api.connector("output", "postgresql", postgres.config, shared=True),
        customerId=api.customer("Acme", externalId="42"),
        destination=example("connectors-loading.md", '"employee"').json,
    )
    header, ada = "number,email,department_id,manager_id\n", "1,ada@example.com,Sales,\n"
    for rows in (ada + "2,lin@example.com,Legal,ada@example.com\n", ada):
        assert api.deliver(pipeline, header + rows)["status"] == "succeeded"
    assert postgres.run("""
        select own.company_id, own.number, own.is_active, name, manager.number from employee own
        join department on department.id = own.department_id left join employee manager on manager.id = own.manager_id
        order by 2""") == [("42", "1", True, "Sales", None), ("42", "2", False, "Legal", "1")]


def test_the_grants_are_enough_to_upsert(api, postgres):
    user = f"user_{postgres.name}"
    postgres.run(f"create user {user} password 'its own'; create table contacts (email text)")
    postgres.run(example("connectors-loading.md", "grant").filled({"to headrace": f"to {user}"}))
    output = api.connector("output", "postgresql", postgres.config | {"user": user, "password": "its own"})
    pipeline = api.pipeline([{"key": "email", "unique": True}], output, destination={"tableName": "contacts"})
    assert [api.deliver(pipeline, "email\nada@example.com\n")["status"] for _ in range(2)] == ["succeeded"] * 2
    assert postgres.run("select count(*) from contacts") == [(1,)]


def test_a_date_of_birth_is_suggested_with_the_confidence_and_the_reason_that_are_quoted(api):
    text = " ".join(PAGES["matching.md"].split())
    header, value = quoted(text.partition("a file's")[2])[:2]
    model = api.tdm([{"key": "born", "label": "Date of birth", "type": "date"}])
    (mapping,) = api.post("/v1/mapping-suggestions", tdmId=model, columns=[header], rows=[[value]])["mappings"]
    assert f"with the confidence {mapping['confidence']}. The reason reads: {mapping['reason']}" in text


def test_the_filter_and_the_transformations_clean_a_file(api, output, postgres):
    columns = [{"key": "name"}, {"key": "amount", "type": "decimal"}]
    pipeline = api.pipeline(columns, output, **example("transformations.md", '"filters"').json)
    api.deliver(pipeline, "Item,First,Last,Qty,Price\nPen,ada,LOVELACE,3,0.10\nTotal,,,3,\n")
    assert postgres.run("select * from people") == [("Ada Lovelace", Decimal("0.3"))]


def test_the_import_cleans_checks_and_loads(api, output, postgres):
    payload = example("import-json.md", "Listings").json
    source = payload["source"]["connectionId"] = api.connector("input", "manual")
    payload["destination"]["connectionId"] = output
    imported = api.post("/v1/sdk/import-pipeline", **payload)["data"]
    api.deliver({"inputConnectorId": source}, "Listing No,zip\n1,2134\n1,99999\n")
    assert postgres.run("select * from mls.listings") == [(1, "02134")]
    assert datetime.fromisoformat(api.get(f"/v1/pipelines/{imported['pipelineId']}")["nextRunAt"]).time() == time(2)


def test_the_yaml_pipeline_runs_by_its_command(api, postgres, tmp_path, monkeypatch):
    api.connector("output", "postgresql", postgres.config, name="warehouse")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "orders").mkdir()
    (tmp_path / "orders/may.csv").write_text("zip,amount\n01067,40\n01067,2.5\n20095,-1\n")
    (tmp_path / "sales.yaml").write_text(example("yaml.md", "name: sales"))
    call_command(*example("yaml.md", "sales.yaml").filled({"/srv/incoming": tmp_path}).command("headrace")[1:])
    assert postgres.run("select zip, sum_amount from shop.sales") == [("01067", Decimal("42.5"))]


def test_the_schedule_runs_every_other_monday_at_nine_in_berlin(api):
    schedule = example("schedules.md", "scheduleConfig").json
    runs = api.post("/v1/schedule-previews", count=3, **schedule)["runs"]
    mondays = [datetime(2031, 3, day, hour, tzinfo=UTC) for day, hour in [(3, 8), (17, 8), (31, 7)]]
    assert [*map(datetime.fromisoformat, runs)] == mondays
    assert datetime.fromisoformat(api.pipeline(PEOPLE, **schedule)["nextRunAt"]) == mondays[0]


def test_without_its_guard_a_pipeline_appends_a_repeat(api):
    pipeline = api.pipeline(PEOPLE[:1], **example("executions.md", '"guards"').json)
    assert [api.deliver(pipeline, "email\nada@example.com\n")["counts"]["rowsLoaded"] for _ in range(2)] == [1, 1]


def test_the_retry_fixes_replaces_drops_accepts_and_answers(api, output, postgres):
    columns = [*PEOPLE, {"key": "plan", "type": "category", "options": ["Free", "Enterprise"]}]
    headers = {"E-Mail": "email", "Born": "born", "Plan": "plan"}
    pipeline = api.pipeline(columns, output, mappings=[{"source": s, "target": t} for s, t in headers.items()])
    rows = {row: f"p{row}@example.com,01/02/1990,Free" for row in range(2, 31)}
    rows |= {7: "ada,01/02/1990,Gold", 12: "nobody,,", 30: f"{rows[30]},surplus"}
    waiting = api.deliver(pipeline, "\n".join([",".join(headers), *rows.values()]))
    retried = api.wait(api.post(f"/v1/executions/{waiting['id']}/retry", **example("executions.md", '"fixes"').json))
    assert (retried["counts"]["rowsLoaded"], retried["counts"]["rowsFiltered"]) == (28, 1)
    fixed = postgres.run("select * from people where plan <> 'Free'")
    assert fixed == [("ada@example.com", date(1990, 2, 1), "Enterprise")]


def test_the_rule_corrects_the_next_delivery(api, output, postgres):
    pipeline = api.pipeline([{"key": "Country", "type": "country"}], output)
    api.post("/v1/rules", **example("corrections.md", "Germny").json | {"pipelineId": pipeline["id"]})
    api.deliver(pipeline, "Country\nGermny\n")
    assert postgres.run("select * from people") == [("DE",)]


def test_a_renamed_column_gets_the_repair_that_is_shown(api):
    pipeline = api.pipeline([{"key": "Id", "unique": True}, {"key": "Email", "type": "email"}])
    rows = "".join(f"{number},{name}@example.com\n" for number, name in enumerate(["ada", "lin", "sam"]))
    api.deliver(pipeline, "Id,Email\n" + rows)
    waiting = api.deliver(pipeline, "Id,Contact\n" + rows)
    assert waiting["repair"] == example("drift.md", '"candidates"').json


def test_a_pipeline_with_the_repairs_takes_either_header_and_knows_the_spelling(api, output, postgres):
    pipeline = api.pipeline([{"key": "Contact"}, PEOPLE[1]], output, **example("drift.md", "renamedColumns").json)
    for header in ("Contact", "Email"):
        api.deliver(pipeline, f"{header},born\nada@example.com,01/02/1990\n")
    assert postgres.run("select * from people") == [("ada@example.com", date(1990, 1, 2))] * 2
