"""A template's page and a host's configuration fix what is fetched, the variables and an output's options."""

import json

import pytest
from django.test import Client

from tests.pipelines.test_wizard_sources import COLUMNS, ORIGIN, folder, visitor  # noqa: F401
from tests.support.visitor import Visitor

REGION = [{"name": "region", "value": "north"}]


def the_template(api):
    (template,) = api.get("/v1/templates")["results"]
    return template


def test_staff_fix_them_on_a_template_s_page(visitor, api, tmp_path):  # noqa: F811
    output = folder(api, "output", tmp_path / "out")
    visitor.open("/templates/new").send(
        {
            "name": "People",
            "tdmId": api.tdm(COLUMNS),
            "inputKind": "folder",
            "sourceIsFixed": "yes",
            "source.FileRequest.path": "{{region}}-*.csv",
            "outputConnectorId": output,
            "destination.options.FileOutput.path": "{{region}}.jsonl",
            "variables.value": "region = north",
            "variables.expression": "year = open('secrets')",
        }
    )
    assert visitor.fault_at("variables.expression").startswith("year: ")
    visitor.send({"variables.expression": ""})
    template = the_template(api)
    assert visitor.send().path.endswith(template["id"]) and the_template(api)["source"] == template["source"]

    source = folder(api, "input", tmp_path / "in")
    for region in ("north", "south"):
        (tmp_path / f"in/{region}-1.csv").write_text(f"id,name\n1,{region}\n")
    mappings = [{"source": "id", "target": "id"}, {"source": "name", "target": "name"}]
    made = api.post("/v1/pipelines", templateId=template["id"], inputConnectorId=source, mappings=mappings)
    api.post(f"/v1/pipelines/{made['id']}/executions")
    assert json.loads((tmp_path / "out/north.jsonl").read_text()) == {"id": "1", "name": "north"}

    visitor.send({"sourceIsFixed": "", "variables.value": "", "outputConnectorId": ""})
    template = the_template(api)
    assert (template["source"], template["variables"], template["destination"]["options"]) == (None, None, None)


def test_a_template_s_page_asks_about_paging_and_leaves_an_untouched_request_as_it_is(visitor, api):  # noqa: F811
    request = {"name": "Orders", "inputKind": "http", "sourceIsFixed": "yes", "source.HttpRequest.endpoint": "/orders"}
    assert visitor.open("/templates/new").send(request).fault_at("source.HttpRequest.paging.type")
    visitor.send({"source.HttpRequest.paging.type": "none"}).send(name="All orders")
    template = the_template(api)
    assert (template["name"], "paging" in template["source"]) == ("All orders", False)

    source = {"endpoint": "/orders", "parameters": {"state": ["a", "b"]}, "paging": {"type": "page", "first": 0}}
    api.patch(f"/v1/templates/{template['id']}", source=source)
    visitor.open(visitor.path).send(name="Paged orders")
    assert (the_template(api)["name"], the_template(api)["source"]) == ("Paged orders", source)


def test_a_template_s_request_must_suit_its_kind_of_input(api):
    for kind, place in {"email": "source.sender", "manual": "source"}.items():
        refused = api.http.post("/v1/templates", json={"name": "T", "inputKind": kind, "source": {"subject": "Orders"}})
        assert [fault["path"] for fault in refused.json()["errors"]] == [place]


@pytest.fixture
def host(api, tmp_path):
    """Opens the frame with a configuration, on connectors that staff made for the customer."""
    customer = api.customer("Acme")
    settings = {"root": str(tmp_path), "settleSeconds": 0}
    given = {
        f"{way}ConnectorId": api.connector(way, "folder", settings, customerId=customer) for way in ("input", "output")
    }
    given |= {"name": "People", "tdmId": api.tdm(COLUMNS, shared=True)}
    token = api.post("/v1/embed-tokens", customerId=customer, origin=ORIGIN)["accessToken"]
    frame = Visitor(Client(), Authorization=f"Bearer {token}", **{"X-Host-Origin": ORIGIN})

    def mount(**configuration):
        options = {"configuration": given | configuration, "settings": {"runPipelineOnCreation": True}}
        fields = {"page": "createPipeline", "options": json.dumps(options)}
        answer = frame.client.post("/embed/open", fields, headers=frame.headers)
        return frame.open(answer.url) if answer.status_code == 302 else answer

    (tmp_path / "north.csv").write_text("id,name\n1,Ada\n")
    return mount


def test_a_host_fixes_them(host, api, tmp_path):
    fixed = {"source": {"path": "{{region}}.csv"}, "destination": {"options": {"path": "{{region}}.jsonl"}}}
    frame = host(variables=REGION, **fixed)
    assert (frame.screen, frame.choices("source.path")) == ("source", [])
    assert "1 row loaded." in frame.send().send().send().send().text
    assert json.loads((tmp_path / "north.jsonl").read_text()) == {"id": "1", "name": "Ada"}


def test_a_variable_that_a_fixed_request_lacks_is_asked_for(host):
    frame = host(source={"path": "{{region}}.csv"}).send()
    assert (frame.screen, 'no variable "region"' in frame.text) == ("source", True)
    region = {"variable-1-name": "region", "variable-1-kind": "constant", "variable-1-text": "north"}
    assert "Ada" in frame.send(region, preview=1).text


@pytest.mark.parametrize(
    ("configuration", "place"),
    [
        ({"source": {"paht": "*"}}, "source.paht"),
        ({"source": {"path": "{{regoin}}"}, "variables": REGION}, "source.path"),
        ({"source": {"path": "*"}, "inputConnectorId": None}, "source"),
        ({"destination": {"options": {"path": "rows.doc"}}}, "destination.options.path"),
        ({"destination": {"tableName": "payroll"}, "outputConnectorId": None}, "destination"),
    ],
)
def test_a_host_hears_at_once_of_a_fault_that_its_user_could_not_correct(host, configuration, place):
    refused = host(**configuration)
    assert (refused.status_code, f"configuration.{place}:" in refused.text) == (400, True)
