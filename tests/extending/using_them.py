"""Run by test_extending.py, where the examples of docs/extending.md are in place."""

import json
import socketserver
import threading

import pytest

from tests.docs.manual import quoted, table
from tests.pipelines.dialects.yaml.conftest import document
from tests.support.visitor import Visitor

TOKEN = "open-sesame"
EXPORT = "card,paint\n12345678, 1A2B3C\n87654321,#ffffff\n"
COLUMNS = [{"key": "card"}, {"key": "paint", "type": "colour", "withHash": False}]
MASK = {row["Front door"]: "".join(quoted(row["How it is used"])) for row in table("extending.md", "How it is used")}


class Exporter(socketserver.StreamRequestHandler):
    def handle(self):
        if self.rfile.readline() == f"{TOKEN} people\n".encode():
            self.wfile.write(EXPORT.encode())


@pytest.fixture
def config():
    with socketserver.TCPServer(("127.0.0.1", 0), Exporter) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield {"host": "127.0.0.1", "port": server.server_address[1], "token": TOKEN}
        server.shutdown()


def rows(staff, output, table="people"):
    page = Visitor(staff).open(f"/connectors/{output}/rows?table={table}").page
    return [[cell.text_content().strip() for cell in row] for row in page.xpath("//tbody/tr")]


def test_through_the_api(api, staff, config):
    source, output = api.connector("input", "export_port", config), api.connector("output", "sqlite")
    assert TOKEN not in api.http.get(f"/v1/connectors/{source}").text
    masked = {"source": "card", "target": "card"} | json.loads("{" + MASK["REST"] + "}")
    mappings = [masked, {"source": "paint", "target": "paint"}]
    pipeline = api.pipeline(
        COLUMNS, output, inputConnectorId=source, source={"exportName": "people"}, mappings=mappings
    )
    runs = [api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions")) for _ in range(2)]
    assert [(each["status"], each["counts"]["rowsLoaded"]) for each in runs] == [("succeeded", 2), ("succeeded", 0)]
    assert sorted(rows(staff, output)) == [["******21", "ffffff"], ["******78", "1a2b3c"]]

    assert api.errors(api.deliver(api.pipeline(COLUMNS), "card,paint\n1,red\n2,\n")) == [(2, "paint", "red")]
    schema = api.http.get("/v1/openapi.json").text
    assert [name for name in ("export_port", "colour", "withHash", "keepLast") if name not in schema] == []


def test_in_yaml(api, staff):
    source, output = api.connector("input", "manual", name="drop"), api.connector("output", "sqlite", name="warehouse")
    text = document(
        "Read: {action: HEADRACE_READ, options: {connector: drop}}",
        "Skip: {action: HEADRACE_SKIP_EMPTY, options: {column: card}}",
        f"Mask: {MASK['YAML']}",
        "Write: {action: WRITE_CATALOG_TABLE, options: {table_identifier: warehouse.public.people}}",
    )
    api.post("/v1/yaml-imports", yaml=text)
    api.deliver({"inputConnectorId": source}, "card,name\n1234,Ada\n,Bo\n")
    assert rows(staff, output) == [["**34", "Ada"]]


def test_in_import_json(api, staff):
    source, output = api.connector("input", "manual"), api.connector("output", "sqlite")
    steps = [
        {"type": "headrace_skip_empty", "config": {"column": "card"}},
        json.loads(MASK["Import JSON"]),
        {"type": "load", "config": {"tableName": "people"}},
    ]
    places = {"source": {"connectionId": source, "type": "file"}, "destination": {"connectionId": output}}
    made = api.post("/v1/sdk/import-pipeline", name="People", steps=steps, **places)["data"]
    assert made["steps"][1]["name"] == "Skip rows without a value"
    assert api.deliver({"inputConnectorId": source}, "card,name\n1234,Ada\n,Bo\n")["counts"]["rowsFiltered"] == 1
    assert rows(staff, output) == [["**34", "Ada"]]


def test_in_the_forms_and_the_wizard(api, staff, config):
    visitor, output, tdm = Visitor(staff), api.connector("output", "sqlite"), api.tdm(COLUMNS[:1])
    assert "Export port" in visitor.open("/connectors").text
    typed = {f"config.{name}": value for name, value in config.items()}
    assert "Exports is saved." in visitor.open("/connectors/new/input/export_port").send(typed, name="Exports").text
    source = next(each["id"] for each in api.get("/v1/connectors")["results"] if each["kind"] == "export_port")

    assert "colour" in visitor.open(f"/models/{tdm}/column").choices("type")
    column = {"key": "paint", "type": "colour", "level": "error"}
    assert "Load it with a leading #" in visitor.post(visitor.path, column | {"retype": 1}).text
    assert visitor.page.xpath("//input[@name='withHash']/@checked")
    assert visitor.post(visitor.path, column).screen == tdm

    visitor.post("/wizard").send(name="People", inputConnectorId=source, outputConnectorId=output).send(tdmId=tdm)
    assert "Name of the export" in visitor.text
    mapping = visitor.send({"source.exportName": "people"}).send().path
    assert "Mask all but the end" in visitor.post(mapping, {"target": "card", "action": "open"}).text
    assert "Characters left readable" in visitor.post(mapping, {"target": "card", "action": "add", "type": "mask"}).text
    assert "2 rows loaded." in visitor.open(mapping).finish_wizard().text
    assert sorted(rows(staff, output)) == [["****4321", "ffffff"], ["****5678", "1a2b3c"]]
