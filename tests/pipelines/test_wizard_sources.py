"""The wizard with inputs that are fetched from, and outputs that are no database."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from django.test import Client

from tests.connectors.openapi.documents import SHOP, shop
from tests.support.visitor import Visitor
from tests.support.web_server import Answer, web  # noqa: F401

COLUMNS = [{"key": "id", "unique": True}, {"key": "name"}]
ORIGIN = "https://app.example.com"


@pytest.fixture
def visitor(staff, api):
    return Visitor(staff)


def folder(api, direction, root):
    root.mkdir(exist_ok=True)
    return api.connector(direction, "folder", {"root": str(root), "settleSeconds": 0})


def start(visitor, api, source, output=None):
    chosen = {"inputConnectorId": source, "outputConnectorId": output or api.connector("output", "sqlite")}
    visitor.post("/wizard").send(chosen, name="People").send(tdmId=api.tdm(COLUMNS))


def variable(name, text, kind="expression"):
    return {f"variable-{name}-{part}": value for part, value in {"name": name, "kind": kind, "text": text}.items()}


def embedded(api, **options):
    token = api.post("/v1/embed-tokens", customerId=api.customer("Acme"), origin=ORIGIN)["accessToken"]
    visitor = Visitor(Client(), Authorization=f"Bearer {token}", **{"X-Host-Origin": ORIGIN})
    return visitor.post("/embed/open", {"page": "createPipeline", "options": json.dumps(options)})


def the_pipeline(api):
    (pipeline,) = api.get("/v1/pipelines")["results"]
    return pipeline


def test_a_previewed_file_is_no_delivery_and_is_loaded_by_the_first_fetch(visitor, api, tmp_path):
    start(visitor, api, folder(api, "input", tmp_path))
    (tmp_path / "north-1.csv").write_text("Weekly list\nid,name\n1,Ada\n")
    visitor.send({"source.path": "{{region}}-*.csv"}, preview=1)
    assert '"region"' in visitor.fault_at("source.path")
    assert "Ada" in visitor.send(variable("region", "north", "constant"), preview=1).text
    assert api.get("/v1/deliveries")["results"] == []

    assert "1 row loaded." in visitor.send().send().send().text
    pipeline = the_pipeline(api)
    assert (pipeline["source"]["path"], pipeline["variables"]) == (
        "{{region}}-*.csv",
        [{"name": "region", "value": "north", "expression": None}],
    )


def test_where_nothing_has_arrived_an_uploaded_sample_does_and_is_not_loaded(visitor, api, tmp_path):
    start(visitor, api, folder(api, "input", tmp_path))
    assert "No finished file" in visitor.send().text
    visitor.send(upload=1).upload("id,name\n1,Ada\n").send().send().send()
    assert visitor.screen == "created"
    assert (api.get("/v1/deliveries")["results"], the_pipeline(api)["status"]) == ([], "draft")


def test_variables_are_judged_one_by_one(visitor, api, tmp_path):
    start(visitor, api, folder(api, "input", tmp_path))
    typed = variable("year", "str(datetime.date.today().year)") | variable("day", "datetime.date.today()")
    visitor.send(typed | variable("last_success", "x", "constant") | variable("1st", "x", "constant"))
    assert visitor.screen == "source"
    for words in (f"Now: {datetime.now(UTC).year}", "must be text", '"last_success" already', "no digit first"):
        assert words in visitor.text


def test_editing_keeps_all_that_the_api_set_and_asks_the_source_nothing(visitor, api, web):  # noqa: F811
    web.respond = shop
    connector = api.connector("input", "http", {"baseUrl": web.url})
    api.post(f"/v1/connectors/{connector}/openapi", url="/openapi.json")
    source = api.get(f"/v1/connectors/{connector}/operations", q="listOrders")["results"][0]["source"]
    source["pathParameters"] = {"shop": "main"}
    source["parameters"] = {
        "created.since": "{{day}}",
        "status": "open",
        "own": [" a", "b=c"],
        "currency": ["EUR", "USD"],
    }
    destination = {"tableName": "orders", "mode": "upsert", "keyFields": ["id"], "sortKeys": ["id"]}
    schedule = {"frequency": "CRON", "cron": "5 4 * * *", "timezone": "Asia/Tokyo"}
    settings = {"source": source, "destination": destination, "scheduleConfig": schedule}
    before = api.pipeline(
        COLUMNS[:1], inputConnectorId=connector, variables=[{"name": "day", "value": " 1"}], **settings
    )
    web.requests.clear()

    visitor.post(f"/pipelines/{before['id']}/edit")
    while visitor.screen != before["id"]:
        screen = visitor.screen
        assert visitor.send().screen != screen, visitor.text
    after = the_pipeline(api)
    assert [after[name] for name in (*settings, "variables")] == [before[name] for name in (*settings, "variables")]
    assert web.requests == []


def test_an_unfinished_request_bars_the_later_screens_and_required_body_fields_are_asked_for(visitor, api, web):  # noqa: F811
    web.respond = lambda asked: {"hits": [{"id": "1"}], "total_count": 1}
    pipeline = api.pipeline(COLUMNS[:1], inputConnectorId=api.connector("input", "http", {"baseUrl": web.url}))
    draft = visitor.post(f"/pipelines/{pipeline['id']}/edit").path.rpartition("/")[0]
    visitor.upload(json.dumps(SHOP), path=f"{draft}/openapi").choose({"operation": "id:searchOrders"})
    assert visitor.open(f"{draft}/schedule").screen == "source"

    assert visitor.send().fault_at("source.body") == "text: This is required."
    assert "inside quotes" in visitor.send({"source.body": '{"text": {{last_success}}}'}).fault_at("source.body")
    assert visitor.send({"source.body": '{"text": "{{last_success}}"}'}).screen == "mapping"
    assert web.requests[-1].json == {"text": "1970-01-01T00:00:00Z", "page": 1}


def test_a_file_output_takes_its_options_and_variables_and_a_single_run(visitor, api, tmp_path):
    start(visitor, api, api.connector("input", "manual"), folder(api, "output", tmp_path))
    visitor.upload("id,name\n1,Ada\n").send().send()
    assert visitor.choices("destination.mode") == []
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).strftime("%Y-%m-%dT08:00")
    once = {"scheduleConfig.frequency": "ONCE", "scheduleConfig.startsOn": tomorrow}
    assert '"team"' in visitor.send(once | {"destination.options.path": "{{team}}/{{table}}.csv"}).fault_at(
        "destination.options.path"
    )
    visitor.send(variable("team", "sales", "constant"))
    assert "Ada" in (tmp_path / "sales/people.csv").read_text()
    assert the_pipeline(api)["nextRunAt"].startswith(tomorrow)


def test_a_customer_is_offered_no_kind_that_is_for_staff(api):
    allowed = {"allowInputConnectorCreation": True}
    visitor = embedded(api, settings=allowed)
    offered = visitor.choices("inputConnectorId")
    assert {"new:http", "new:sftp", "new:push"} < set(offered) and "new:folder" not in offered
    assert visitor.choices("outputConnectorId") == []


def test_a_template_s_input_kind_is_asked_for_its_settings_which_can_be_corrected(visitor, api, web):  # noqa: F811
    fixed = {
        "outputConnectorId": api.connector("output", "sqlite", shared=True),
        "tdmId": api.tdm(COLUMNS, shared=True),
    }
    template = api.post(
        "/v1/templates", name="People", shared=True, inputKind="http", source={"endpoint": "/people"}, **fixed
    )
    customer = embedded(api, templateId=template["id"])
    assert customer.choices("inputConnectorId") == ["new:http"]
    assert "private" in customer.send({"input-http-config.baseUrl": web.url}).text

    web.respond = lambda asked: [{"id": "1"}] if asked.path == "/v2/people" else Answer(status=404)
    visitor.post("/wizard", {"templateId": template["id"]}).send({"input-http-config.baseUrl": f"{web.url}/v1"})
    assert not visitor.choices("source.endpoint") and "404" in visitor.send().text
    (connector,) = visitor.open(visitor.path.replace("source", "connectors")).choices("inputConnectorId")
    assert visitor.send({f"input-{connector}-config.baseUrl": f"{web.url}/v2"}).send().screen == "mapping"


def test_a_query_of_several_lines_is_previewed_and_saved_as_it_was_typed(visitor, api, postgres):
    start(visitor, api, api.connector("input", "postgresql", postgres.config))
    assert "table" in " ".join(visitor.send().page.xpath("//*[@role='alert' or @class='fault']/text()"))
    query = "select 1 as id,\r\n  'Ada' as name"
    assert "Ada" in visitor.send({"source.query": query}, preview=1).text
    assert "1 row loaded." in visitor.send().send().send().text
    assert the_pipeline(api)["source"]["query"] == query.replace("\r", "")


def test_through_a_shared_connector_a_customer_sees_figures_but_nothing_of_the_table(api, postgres):
    postgres.run("create table people (customer_id text, id text, name text, payroll_code text not null)")
    output = api.connector("output", "postgresql", postgres.config, shared=True)
    fixed = {"inputKind": "manual", "outputConnectorId": output, "tdmId": api.tdm(COLUMNS, shared=True)}
    template = api.post("/v1/templates", name="People", shared=True, **fixed)["id"]
    customer = embedded(api, templateId=template).upload("id,name\n1,Ada\n").send().send()
    table = customer.path.replace("schedule", "table")
    assert "does not fit" in customer.send().text and "payroll_code" not in customer.text
    assert "does not fit" in customer.open(table).text and "payroll_code" not in customer.response.text

    postgres.run("alter table people alter payroll_code drop not null; insert into people values ('other', '1', 'Ada')")
    assert "Inserted1 Updated0 Unchanged0" in customer.open(table).text and "payroll_code" not in customer.response.text
    assert [found["direction"] for found in api.get("/v1/connectors")["results"]] == ["output"]


def test_a_template_s_page_keeps_the_settings_that_it_does_not_show(visitor, api):
    destination = {"tableName": "people", "mode": "sync", "keyFields": ["id"], "markColumn": "left_at"}
    schedule = {"frequency": "CRON", "cron": "5 4 * * *", "timezone": "Asia/Tokyo"}
    made = api.post(
        "/v1/templates", name="People", tdmId=api.tdm(COLUMNS), destination=destination, scheduleConfig=schedule
    )
    visitor.open(f"/templates/{made['id']}").send()
    saved = api.get(f"/v1/templates/{made['id']}")
    assert (saved["destination"]["markColumn"], saved["scheduleConfig"]["cron"]) == ("left_at", "5 4 * * *")

    visitor.send(
        {"destination.mode": "replace_window", "destination.windowColumn": "id", "scheduleConfig.frequency": "DAILY"}
    )
    saved = api.get(f"/v1/templates/{made['id']}")
    assert (saved["destination"].get("markColumn"), saved["scheduleConfig"]["timezone"]) == (None, "Asia/Tokyo")
