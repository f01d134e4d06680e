"""A file that is deployed again keeps the accepted repairs, until it changes their places itself."""

import io
import json

import openpyxl
import pytest

from tests.pipelines.drift.conftest import now

COLUMNS = [{"key": "email", "type": "email"}, {"key": "born", "type": "date"}]


def mapped(ends, email, format):
    mappings = [{"source": email, "target": "email"}, {"source": "born", "target": "born", "format": format}]
    return "pipelines?upsert=true", ends | {"mappings": mappings}


def imported(ends, email, format):
    rules = [{"field": email, "rule": "trim"}, {"field": "born", "rule": "to_date", "params": {"format": format}}]
    return "sdk/import-pipeline?upsert=true", {
        "source": {"connectionId": ends["inputConnectorId"], "type": "file"},
        "destination": {"connectionId": ends["outputConnectorId"]},
        "steps": [{"type": "transform", "config": {"rules": rules}}, {"type": "load", "config": {"tableName": "t"}}],
    }


def yaml(ends, email, format):
    read = {"location": "/in/", "extension": "csv", "options": {"header": True}, "add_metadata_column": False}
    conversions = [{"column": "born", "type": "date", "format": format}]
    return "yaml-imports", {
        "steps": {
            "Read": {"action": "READ_FILES", "options": read},
            "Filter": {"action": "TRANSFORM_FILTER", "options": {"condition": f"{email} IS NOT NULL"}},
            "Convert": {"action": "HEADRACE_CONVERT", "options": {"conversions": conversions}},
            "Write": {"action": "WRITE_DELTA_APPEND", "options": {"table_identifier": "shop.main.t"}},
        }
    }


@pytest.fixture(params=[mapped, imported, yaml])
def deploy(request, api):
    ends = {
        "inputConnectorId": api.connector("input", "manual", pathPrefix="/in"),
        "outputConnectorId": api.connector("output", "sqlite", alias="shop"),
        "tdmId": api.tdm(COLUMNS),
    }

    def deployed(email="email", format="%d/%m/%Y", renames=None, **more):
        path, body = request.param(ends, email, format)
        body |= {"name": "People", "renamed_columns" if request.param is yaml else "renamedColumns": renames or {}}
        api.post(f"/v1/{path}", **{"yaml": json.dumps(body | more)} if request.param is yaml else body | more)
        return api.get("/v1/pipelines")["results"][0]

    return deployed


def outcome(api, pipeline, header, born):
    return api.deliver(pipeline, f"{header},born\nada@example.com,{born}\n")


def test_repairs_outlast_a_deployment_until_the_file_changes_their_place(api, deploy, accept):
    pipeline = deploy()
    assert outcome(api, pipeline, "email", "31/01/2024")["status"] == "succeeded"
    for header, born in [("contact", "30/01/2024"), ("contact", "02/13/2024"), ("reach", "02/14/2024")]:
        accept(outcome(api, pipeline, header, born))
    repaired = now(api, pipeline)
    assert repaired["version"] == 4
    assert deploy() == deploy() == repaired

    assert deploy(guards={"repeats": False})["version"] == 5
    assert outcome(api, pipeline, "reach", "02/15/2024")["status"] == "succeeded"

    deploy(format="%Y.%m.%d")
    assert outcome(api, pipeline, "contact", "2024.02.16")["status"] == "succeeded"
    deploy()
    assert outcome(api, pipeline, "reach", "17/02/2024")["status"] == "succeeded"

    deploy(renames={"email": []})
    deploy()
    assert outcome(api, pipeline, "reach", "18/02/2024")["code"] == "missing_column"


def test_a_repair_that_was_undone_does_not_come_back(api, deploy, accept):
    pipeline = deploy()
    accept(outcome(api, pipeline, "contact", "31/01/2024"), columns={"email": "contact"})
    api.post(f"/v1/pipelines/{pipeline['id']}/versions/1/restore")
    assert (deploy()["version"], now(api, pipeline)["renamedColumns"]) == (3, {})


@pytest.mark.parametrize("deploy", [mapped], indirect=True)
def test_a_file_may_take_up_the_new_header_and_go_back_to_the_old_one(api, deploy, accept):
    accept(outcome(api, deploy(), "contact", "31/01/2024"), columns={"email": "contact"})
    assert [deploy(email)["mappings"][0]["source"] for email in ("email", "contact", "email")] == [
        "contact",
        "contact",
        "email",
    ]


@pytest.mark.parametrize("deploy", [imported], indirect=True)
def test_a_chosen_sheet_outlasts_a_deployment_until_the_file_names_one(api, deploy, accept):
    book = openpyxl.Workbook()
    for sheet, name in [(book.active, "ada"), (book.create_sheet("Lima"), "lin")]:
        for row in [("email", "born"), (f"{name}@example.com", "31/01/2024")]:
            sheet.append(row)
    book.save(content := io.BytesIO())
    accept(api.deliver(deploy(), content.getvalue(), "people.xlsx"), fileOptions={"sheet": "Lima"})
    assert (deploy()["version"], deploy()["fileOptions"]["sheet"]) == (2, "Lima")
    assert deploy(fileOptions={"sheet": "Oslo"})["fileOptions"]["sheet"] == "Oslo"
    assert not deploy(fileOptions={"allSheets": True})["fileOptions"].get("sheet")


def test_swapped_columns_stay_swapped_until_the_file_swaps_them_too(api, accept):
    pipeline = api.pipeline([{"key": "name"}, {"key": "town"}])

    def deployed(*sources):
        mappings = [{"source": each, "target": key} for each, key in zip(sources, ["name", "town"], strict=True)]
        ends = {name: pipeline[name] for name in ("name", "inputConnectorId", "outputConnectorId", "tdmId")}
        return [each["source"] for each in api.post("/v1/pipelines?upsert=true", mappings=mappings, **ends)["mappings"]]

    rows = "".join(f"Person {number},Town {number}\n" for number in range(20))
    api.deliver(pipeline, f"name,town\n{rows}")
    accept(api.deliver(pipeline, f"town,name\n{rows}"))
    assert deployed("name", "town") == deployed("name", "town") == deployed("town", "name") == ["town", "name"]
    assert deployed("name", "town") == ["name", "town"]
