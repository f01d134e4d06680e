import re

import jsonschema
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from pipelines.dialects.yaml.text import YamlText
from tests.pipelines.dialects.yaml.conftest import WRITE, document, read, workbook

TWO_BRANCHES = """\
name: test
steps:
    Read First Table:
        action: READ_FILES
        options:
            location: /Volumes/{{env:CATALOG_NAME}}/tests/csv_files/
            extension: csv
            options:
                sep: ;
                header: True
            add_metadata_column: True

    Transform First Table:
        action: TRANSFORM_FILTER
        options:
            condition: Lieblingsgenre LIKE 'Drama'

    Read Second Table:
        action: READ_EXCEL
        is_successor: False
        options:
            path: /Volumes/{{env:CATALOG_NAME}}/tests/excel_files/
            add_metadata_column: True

    Transform Second Table:
        action: TRANSFORM_FILTER
        options:
            condition: Lieblingsgenre LIKE 'Action'

    Union Tables:
        action: TRANSFORM_UNION
        options:
            union_data:
                - ((step:Transform First Table))

    Write Table:
        action: WRITE_CATALOG_TABLE
        options:
            table_identifier: '{{env:CATALOG_NAME}}.tests.customer_data'
            mode: append
"""
UPLOADS = {"DIR": "/uploads"}


def imported(api, text, status=201, **more):
    response = api.http.post("/v1/yaml-imports", json={"yaml": text, **more})
    assert response.status_code == status, response.text
    return response.json()


def exported(api, pipeline):
    return api.http.get(f"/v1/pipelines/{pipeline['id']}/yaml").raise_for_status().text


def run(api, pipeline):
    return api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"))


@pytest.fixture
def uploads(api):
    return api.connector("input", "manual", pathPrefix="/uploads")


def test_csv_files_and_workbooks_are_united_through_a_mapped_folder(api, shell):
    shell.put("tests/csv_files/a.csv", "Name;PLZ;Lieblingsgenre\nAda;01067;Drama\nBo;20095;Action\n")
    shell.put("tests/csv_files/b.CSV", "Name;PLZ;Lieblingsgenre\nCy;04109;Drama\n")
    shell.put("tests/csv_files/notes.txt", "Not for reading")
    header = ["Name", "PLZ", "Lieblingsgenre"]
    workbook(shell.folder / "tests/excel_files/c.xlsx", Kunden=[header, ["Di", 80331, "Action"], ["Ed", 1, "Drama"]])
    env = {"CATALOG_NAME": "warehouse", "UNUSED": "x"}
    assert "only through connectors" in imported(api, TWO_BRANCHES, 400, env=env)["detail"]
    api.connector("input", "folder", {"root": str(shell.folder), "settleSeconds": 0}, pathPrefix="/Volumes/warehouse")

    execution = run(api, pipeline := imported(api, TWO_BRANCHES, env=env))
    assert execution["message"] == "3 rows loaded, 2 filtered out."
    query = """select "Name", "PLZ", __metadata ->> 'file_path' from tests.customer_data order by 1"""
    folder = "/Volumes/warehouse/tests"
    assert shell.database.run(query) == [
        ("Ada", "01067", f"{folder}/csv_files/a.csv"),
        ("Cy", "04109", f"{folder}/csv_files/b.CSV"),
        ("Di", "80331", f"{folder}/excel_files/c.xlsx"),
    ]
    assert "UNUSED" not in (text := exported(api, pipeline))
    api.http.delete(f"/v1/pipelines/{pipeline['id']}").raise_for_status()
    assert run(api, imported(api, text))["counts"] == execution["counts"]
    shell.run(TWO_BRANCHES, "--env", "CATALOG_NAME=warehouse")
    assert len(shell.database.run(query)) == 9


def test_a_known_name_makes_a_version_and_an_unchanged_file_none(api, warehouse, uploads):
    text = document("# Every night.", read("Read", "rows.csv"), WRITE, head="name: Films\nenv: {DIR: /uploads}")
    first = imported(api, text)
    assert (imported(api, text, 200)["version"], exported(api, first)) == (1, text)
    changed = text + "error_threshold: 5\nschedule: {frequency: daily}\n"
    response = api.http.post("/v1/yaml-imports", content=changed, headers={"Content-Type": "application/yaml"})
    second = response.json()
    assert (second["id"], second["version"], second["errorConfig"]) == (first["id"], 2, {"errorThreshold": 5})
    assert second["nextRunAt"] and api.deliver(second, "a\n1\n")["counts"]["rowsLoaded"] == 1
    api.patch(f"/v1/pipelines/{first['id']}", name="Movies")
    assert YamlText(exported(api, first)).data["name"] == "Movies"


def test_a_mapped_pipeline_is_exported_and_gives_the_same_table(api, shell, warehouse):
    columns = [{"key": "id", "type": "integer", "unique": True}, {"key": "born", "type": "date"}, {"key": "note"}]
    mappings = [
        {"source": "No (1)", "target": "id"},
        {"source": "Born", "target": "born", "format": "%d/%m/%Y"},
        {"target": "note", "transformations": [{"type": "constant", "value": "{{env:A}} {{b:c}} 007"}]},
    ]
    settings = {
        "errorConfig": {"errorThreshold": 20},
        "scheduleConfig": {"frequency": "WEEKLY", "startsOn": "2041-03-03T08:00:00Z", "timezone": "Europe/Berlin"},
        "variables": [{"name": "region", "value": "NO"}],
    }
    original = api.pipeline(columns, warehouse, mappings=mappings, destination={"tableName": "result"}, **settings)
    text = exported(api, original)
    assert shell.database.config["password"] not in text
    assert imported(api, text, 200)["dialect"] == "mapped"
    copy = imported(api, text.replace("name: People", "name: Copy").replace("tableName: result", "tableName: copied"))
    assert copy["document"]["variables"] == settings["variables"]
    for name in ("errorConfig", "scheduleConfig", "nextRunAt"):
        assert copy[name] == original[name]
    for execution in api.upload(original["inputConnectorId"], "No (1),Born\n1,02/03/1990\n2,never\n3,\n"):
        assert api.wait(execution)["counts"]["rowsRejected"] == 1
    note = "{{env:A}} {{b:c}} 007"
    assert shell.table("copied") == shell.table() == ["id,born,note", f"1,1990-03-02,{note}", f"3,,{note}"]
    jsonschema.validate(YamlText(text).data, api.using(None).get("/v1/schemas/pipeline-yaml.json"))


def test_an_imported_payload_with_a_look_up_is_exported_and_gives_the_same_table(api, shell, warehouse, uploads):
    shell.database.run("create table towns as select '01067' as zip, 'Dresden' as town")
    look_up = {"connectionId": warehouse, "tableName": "towns", "sourceField": "zip", "lookupField": "zip"}
    padding = {"field": "zip", "rule": "pad_trim", "params": {"length": 5, "padChar": "0"}}
    payload = {
        "name": "Listings",
        "source": {"connectionId": uploads, "type": "file"},
        "destination": {"connectionId": warehouse},
        "steps": [
            {"type": "transform", "config": {"rules": [padding]}},
            {"type": "db_lookup", "config": look_up},
            {"type": "load", "config": {"tableName": "result"}},
            {"type": "reconcile"},
        ],
        "schedule": {"isEnabled": True, "frequency": "daily", "startTime": "02:00"},
    }
    original = api.get(f"/v1/pipelines/{api.post('/v1/sdk/import-pipeline', **payload)['data']['pipelineId']}")
    text = exported(api, original)
    copy = imported(api, text.replace("name: Listings", "name: Copy").replace("tableName: result", "tableName: copied"))
    assert copy["nextRunAt"] == original["nextRunAt"]
    assert [api.wait(each)["status"] for each in api.upload(uploads, "id,zip\n1,1067\n")] == ["succeeded"] * 2
    assert shell.table("copied") == shell.table() == ["id,zip,town", "1,01067,Dresden"]


def test_a_customer_reaches_only_its_own_connectors_and_no_shared_table(api, new_key, postgres, warehouse, uploads):
    acme = api.customer("Acme", externalId="acme")
    api.connector("output", "postgresql", postgres.config, name="common", shared=True)
    api.connector("input", "manual", pathPrefix="/acme", customerId=acme)
    theirs = api.using(new_key(acme))
    own_read, common = read("Read", "rows.csv").replace("{{env:DIR}}", "/acme"), WRITE.replace("warehouse", "common")
    for steps, reason in [
        ([own_read, WRITE], 'no output connector "warehouse"'),
        ([own_read, common], "only staff"),
        ([own_read, "Load: {action: HEADRACE_LOAD, options: {connector: common, tableName: x}}"], "only staff"),
        (
            [own_read, f"Load: {{action: HEADRACE_LOAD, options: {{connector: {warehouse}, tableName: x}}}}"],
            "no output",
        ),
        ([f"Read: {{action: HEADRACE_READ, options: {{connector: {uploads}}}}}", common], "no input connector"),
        (["Read: {action: READ_CATALOG_TABLE, options: {table_identifier: common.public.x}}", common], "no input"),
    ]:
        assert reason in imported(theirs, document(*steps), 400)["detail"]
    api.deliver(pipeline := imported(api, document(own_read, common), customerId=acme), "a\n1\n")
    assert postgres.run("select customer_id, a from result") == [("acme", "1")]
    stranger = api.using(new_key(api.customer("Other")))
    assert stranger.http.get(f"/v1/pipelines/{pipeline['id']}/yaml").status_code == 404


def test_a_stored_pipeline_signs_in_through_its_connector_and_holds_no_secret(api, warehouse, web):
    def calling(options):
        return document(
            f"Read: {{action: READ_API, options: {{base_url: '{web.url}', endpoint: v1/a, {options}}}}}", WRITE
        )

    web.answers({"items": [1]})
    signed = calling("headers: {Authorization: 'Bearer {{env:TOKEN}}'}")
    assert "no http input connector" in imported(api, signed, 400)["detail"]
    api.connector("input", "http", {"baseUrl": f"{web.url}/v1", "auth": {"type": "bearer", "token": "its-own"}})
    pipeline = imported(api, signed, env={"TOKEN": "given-by-mistake"})
    assert run(api, pipeline)["status"] == "succeeded"
    assert (web.requests[0].path, web.requests[0].headers["Authorization"]) == ("/v1/a", "Bearer its-own")
    assert not re.search("its-own|by-mistake", f"{pipeline}{exported(api, pipeline)}")
    for text, reason in [
        (calling("auth: {type: basic, username: a, password: plain}"), "stored in clear"),
        (signed + "env: {TOKEN: plain}", "stored in clear"),
        (calling("json_body: {a: '{{vault:token}}'}"), "only in connectors"),
    ]:
        assert reason in imported(api, text, 400)["detail"]


def test_a_credential_in_a_request_is_not_exported(api, web):
    source = api.connector("input", "http", {"baseUrl": web.url})
    pipeline = api.pipeline([{"key": "a"}], inputConnectorId=source, source={"headers": {"X-Api-Key": "k-123"}})
    assert "X-Api-Key: '{{connector:X-Api-Key}}'" in exported(api, pipeline)
    output, options = api.connector("output", "http", {"baseUrl": web.url}), {"headers": {"X-Api-Key": "k-123"}}
    assert "k-123" not in exported(api, api.pipeline([{"key": "a"}], output, destination={"options": options}))


def test_staff_import_edit_and_download_on_pages(staff, warehouse, uploads):
    text = document(read("Read", "rows.csv"), WRITE)
    form = {"customerId": "default", "file": SimpleUploadedFile("films.yaml", text.encode())}
    refused = staff.post("/pipelines/import", form).content.decode()
    assert "(line 3)" in refused and "READ_FILES" in refused
    address = staff.post("/pipelines/import", {"customerId": "default", "text": text, "env": "DIR=/uploads"}).url
    text = staff.get(f"{address}/export").content.decode()
    assert "DIR: /uploads" in text and "DIR=/uploads" in staff.get(f"{address}/yaml").content.decode()
    saved = staff.post(f"{address}/yaml", {"text": text.replace("result", "other")}, follow=True)
    assert "version 2" in saved.content.decode()


def test_the_schemas_take_good_files_and_refuse_misspelt_ones(api):
    schema = api.get("/v1/schemas/pipeline-yaml.json")
    jsonschema.validate(YamlText(TWO_BRANCHES).data, schema)
    for wrong in (TWO_BRANCHES.replace("condition", "conditon"), TWO_BRANCHES.replace("READ_EXCEL", "READ_XLS")):
        assert not jsonschema.Draft202012Validator(schema).is_valid(YamlText(wrong).data)
    assert not jsonschema.Draft202012Validator(api.get("/v1/schemas/import-pipeline.json")).is_valid({"name": "x"})
