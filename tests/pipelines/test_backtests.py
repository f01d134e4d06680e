"""Trying an edit on recent deliveries before it is saved."""

from datetime import timedelta

import pytest
from django.utils import timezone

from pipelines.backtests import capturing, starting
from pipelines.backtests.models import Backtest, Comparison
from pipelines.retention import tasks
from tests.notifications.test_events import SECRET
from tests.pipelines.dialects.yaml.conftest import document
from tests.pipelines.test_retention import files, pass_days, storage, with_second_source  # noqa: F401
from tests.support.visitor import Visitor

COLUMNS = [{"key": "name"}, {"key": "seats", "type": "integer"}]
NAME, SEATS = ({"source": key, "target": key} for key in ("name", "seats"))
SHOUTED = NAME | {"transformations": [{"type": "letter_case", "case": "upper"}]}
LENIENT = {"errorConfig": {"errorThreshold": 90}}


def backtest(api, pipeline, **edit):
    (result,) = api.post(f"/v1/pipelines/{pipeline['id']}/backtests", **edit)["pipelines"]
    return result["verdict"], [delivery["differences"] for delivery in result["deliveries"]]


def examples(found):
    return [(each["kind"], each["row"], each["column"], each["before"], each["after"]) for each in found["examples"]]


@pytest.mark.parametrize("rows_per_part", [2, 1000])
def test_it_tells_which_rows_and_cells_would_differ_and_changes_nothing(api, postgres, monkeypatch, rows_per_part):
    monkeypatch.setattr(capturing, "ROWS_PER_PART", rows_per_part)
    monkeypatch.setattr(capturing, "_COLUMNS_AT_A_TIME", 1)
    keep = {"column": "name", "operator": "not_equals"}
    output = api.connector("output", "postgresql", postgres.config)
    pipeline = api.pipeline(COLUMNS, output, filters=[keep | {"value": "Ed"}], **LENIENT)
    api.deliver(pipeline, "name,seats,desks\nAda,1,1\nBO,2,5\nCy,many,3\nDi,4,few\nEd,5,5\nFi,6,6\nGO,7,7\n")
    before = api.get(f"/v1/pipelines/{pipeline['id']}"), postgres.run("select * from people"), files()

    edit = {"mappings": [SHOUTED, SEATS | {"source": "desks"}], "filters": [keep | {"value": "Fi"}]}
    verdict, (found,) = backtest(api, pipeline, **edit, errorConfig={"errorThreshold": 0})
    assert (verdict, found["before"]["status"], found["after"]["status"]) == ("stops", "succeeded", "needs_review")
    assert [found[f"newly{kind}"] for kind in ("Rejected", "Accepted", "LeftOut", "Included")] == [1, 1, 1, 1]
    assert (found["changedRows"], found["changedCells"]) == (2, {"name": 1, "seats": 1})
    assert [example[:3] for example in examples(found)[:4]] == [
        ("newly_accepted", 4, "seats"),
        ("newly_rejected", 5, "seats"),
        ("newly_included", 6, None),
        ("newly_left_out", 7, None),
    ]
    assert examples(found)[4:] == [("changed", 2, "name", "Ada", "ADA"), ("changed", 3, "seats", "2", "5")]
    assert (api.get(f"/v1/pipelines/{pipeline['id']}"), postgres.run("select * from people"), files()) == before


def test_it_takes_the_latest_deliveries_with_their_fixes_and_sends_nothing(api, web):
    web.answers({})
    pipeline = api.pipeline(
        COLUMNS,
        api.connector("output", "http", {"baseUrl": web.url, "signingSecret": SECRET}),
        destination={"options": {"endpoint": "/people"}},
    )
    assert backtest(api, pipeline, name="Staff") == ("untested", [])
    for seats in (1, 2, 3, "many"):
        last = api.deliver(pipeline, f"name,seats\nAda,{seats}\n")
    api.post(f"/v1/executions/{last['id']}/retry", fixes={"cells": [{"row": 2, "column": "seats", "value": "4"}]})
    sent = len(web.requests)

    assert backtest(api, pipeline, name="Staff")[0] == "same"
    verdict, found = backtest(api, pipeline, mappings=[NAME])
    assert verdict == "different"
    assert [(each["columnsRemoved"], each["newlyAccepted"]) for each in found] == [(["seats"], 0)] * 3
    assert len(web.requests) == sent == 4


def test_an_edit_that_could_not_be_saved_is_refused_and_one_that_cannot_read_stops(api):
    pipeline = api.pipeline(COLUMNS)
    api.deliver(pipeline, "name,seats\nAda,1\n")
    refused = api.http.post(f"/v1/pipelines/{pipeline['id']}/backtests", json={"mappings": [NAME | {"target": "x"}]})
    assert (refused.status_code, Backtest.unscoped.count()) == (400, 0)
    verdict, (found,) = backtest(api, pipeline, mappings=[NAME, SEATS | {"source": "chairs"}])
    assert (verdict, found["after"]["code"], found["examples"]) == ("stops", "missing_column", [])


def test_a_new_format_overrules_the_pinned_one(api):
    pipeline = api.pipeline([{"key": "day", "type": "date"}])
    api.deliver(pipeline, "day\n01/02/2024\n13/02/2024\n")
    _, (found,) = backtest(api, pipeline, mappings=[{"source": "day", "target": "day", "format": "MDY"}])
    assert found["newlyRejected"] == 1
    assert examples(found)[-1] == ("changed", 2, "day", "2024-02-01", "2024-01-02")


def test_staff_see_what_an_edit_of_a_shared_model_does_to_each_customer(api, new_key):
    model = api.tdm([*COLUMNS, {"key": "city"}], shared=True)
    city = {"source": "city", "target": "city"}
    for name, seats, more in [("Acme", 1, [city]), ("Birch", 50, [city]), ("Cedar", 1, [])]:
        pipeline = api.pipeline(COLUMNS, tdmId=model, customerId=api.customer(name), mappings=[NAME, SEATS, *more])
        api.deliver(pipeline, f"name,seats,city\nAda,{seats},Graz\n")
    before = api.get(f"/v1/tdms/{model}"), api.get("/v1/pipelines")

    edit = {"columns": [COLUMNS[0], COLUMNS[1] | {"max": 10}, {"key": "city", "required": True}]}
    result = api.post(f"/v1/tdms/{model}/backtests", **edit)
    verdicts = [(each["customerName"], each["verdict"]) for each in result["pipelines"]]
    assert verdicts == [("Cedar", "broken"), ("Birch", "stops"), ("Acme", "same")]
    assert 'requires "city"' in result["pipelines"][0]["brokenReason"]
    assert (api.get(f"/v1/tdms/{model}"), api.get("/v1/pipelines")) == before

    owner = api.using(new_key(customer="default"))
    assert owner.http.get(f"/v1/backtests/{result['id']}").status_code == 404
    assert owner.http.post(f"/v1/tdms/{model}/backtests", json=edit).status_code == 403


def test_the_model_s_editor_backtests_a_column_and_its_removal(api, staff):
    pipeline = api.pipeline(COLUMNS)
    api.deliver(pipeline, "name,seats\nAda,007\n")
    address, visitor = f"/models/{pipeline['tdmId']}/column/backtests?key=seats", Visitor(staff)
    visitor.post(address, {"key": "seats", "type": "string"})
    assert (visitor.page.xpath("//del/text()"), visitor.page.xpath("//ins/text()")) == (["7"], ["007"])
    assert "Another type: seats" in visitor.text
    assert "It would break 1 pipeline." in visitor.post(address, {"removed": 1}).text
    assert staff.post(address, {"key": "", "type": "string"}).status_code == 400


def test_the_yaml_editor_compares_groups(api, staff):
    source = api.connector("input", "manual", name="drop")
    api.connector("output", "sqlite", name="warehouse")
    text = document(
        "Read: {action: HEADRACE_READ, options: {connector: drop}}",
        "Paid: {action: TRANSFORM_FILTER, options: {condition: seats > 0}}",
        "Sum: {action: TRANSFORM_GROUP_AGGREGATE, options: {grouping_columns: [name], aggregations: {seats: sum}}}",
        "Write: {action: WRITE_CATALOG_TABLE, options: {table_identifier: warehouse.public.sums}}",
    )
    pipeline = api.post("/v1/yaml-imports", yaml=text)
    api.deliver({"inputConnectorId": source}, "name,seats\nAda,9\nAda,1\n")
    visitor = Visitor(staff).post(f"/pipelines/{pipeline['id']}/yaml/backtests", {"text": text.replace("> 0", "> 1")})
    assert (visitor.page.xpath("//del/text()"), visitor.page.xpath("//ins/text()")) == (["10"], ["9"])
    assert "Newly left out1" in visitor.text


def test_a_second_source_is_the_table_that_was_kept(api):
    first, second = with_second_source(api)
    api.upload(second, "name,seats\nLin,2\n")
    execution = api.deliver(first, "name,seats\nAda,1\n")
    api.upload(second, "name,seats\nBo,3\nCy,4\n")
    verdict, (found,) = backtest(api, {"id": execution["pipelineId"]}, name="Renamed")
    assert (verdict, found["after"]["counts"]["rowsLoaded"]) == ("same", 2)


def test_whoever_looks_wakes_a_backtest_whose_message_was_lost(api, monkeypatch):
    pipeline = api.pipeline(COLUMNS)
    api.deliver(pipeline, "name,seats\nAda,1\n")
    monkeypatch.setattr(starting, "wake", lambda _: None)
    address = "/v1/backtests/" + api.post(f"/v1/pipelines/{pipeline['id']}/backtests", name="Staff")["id"]
    assert api.get(address)["pipelines"][0]["verdict"] == "pending"
    Backtest.unscoped.update(free_from=timezone.now() - timedelta(minutes=1))
    api.get(address)
    assert api.get(address)["status"] == "finished"


def test_its_examples_go_with_their_delivery(api):
    pipeline = api.pipeline(COLUMNS)
    api.deliver(pipeline, "name,seats\nAda,1\n")
    assert backtest(api, pipeline, mappings=[SHOUTED, SEATS])[0] == "different"
    pass_days(31)
    tasks.expire()
    assert not Comparison.objects.exists()
    assert backtest(api, pipeline, mappings=[SHOUTED, SEATS]) == ("untested", [])


def test_the_clock_is_no_difference(api):
    source = api.connector("input", "manual", name="drop")
    api.connector("output", "sqlite", name="warehouse")
    text = document(
        "Read: {action: HEADRACE_READ, options: {connector: drop}}",
        "Stamp: {action: TRANSFORM_WITH_COLUMN, options: {columns: {seen: current_timestamp()}}}",
        "Write: {action: WRITE_CATALOG_TABLE, options: {table_identifier: warehouse.public.people}}",
    )
    pipeline = api.post("/v1/yaml-imports", yaml=text)
    api.deliver({"inputConnectorId": source}, "name\nAda\n")
    assert backtest(api, pipeline, name="Renamed")[0] == "same"


def test_a_fix_that_the_wizard_would_keep_is_part_of_the_edit(api, staff):
    pipeline = api.pipeline(COLUMNS)
    waiting = api.deliver(pipeline, "name,seats\nAda,ten\n")
    visitor = Visitor(staff).post(f"/pipelines/{pipeline['id']}/edit", {"execution": waiting["id"]})
    draft = visitor.path.rpartition("/")[0]
    visitor.open(f"{draft}/review").post(f"{draft}/review", {"row": 2, "keep": 1, "cell-1": "10"})
    assert "Newly accepted1" in visitor.post(f"{draft}/backtests").text
    assert api.get("/v1/rules")["results"] == []


def test_a_deleted_customer_leaves_no_example_in_the_backtest_of_a_shared_model(api):
    customer, tdm = api.customer("Acme"), api.tdm(COLUMNS, shared=True)
    api.deliver(api.pipeline(COLUMNS, tdmId=tdm, customerId=customer), "name,seats\nAda,4711\n")
    started = api.post(f"/v1/tdms/{tdm}/backtests", columns=[COLUMNS[0], COLUMNS[1] | {"type": "date"}])
    assert examples(started["pipelines"][0]["deliveries"][0]["differences"])
    assert api.http.delete(f"/v1/customers/{customer}").status_code == 204
    assert (api.get(f"/v1/backtests/{started['id']}")["pipelines"], Comparison.objects.count()) == ([], 0)
