"""Pipelines from import JSON and YAML keep their names, and read the new header as the old one."""

import pytest

from tests.pipelines.drift.conftest import now, proposals

YAML = """
name: People
steps:
  Read:
    action: READ_FILES
    options: {location: /Volumes/in/, extension: csv, options: {header: true}, add_metadata_column: false}
  Filter:
    action: TRANSFORM_FILTER
    options: {condition: "email IS NOT NULL"}
  Write:
    action: WRITE_CATALOG_TABLE
    options: {table_identifier: warehouse.public.people, mode: append}
"""
OLD = "id,email,home_town"
TOWNS = ["Oslo", "Lima", "Pune"]


def file(header, first):
    rows = (f"{id},user{id}@example.com,{town}\n" for id, town in enumerate(TOWNS, first))
    return f"{header}\n{''.join(rows)}"


def imported(api, output, *rules):
    uploads = api.connector("input", "manual")
    steps = [{"type": "transform", "config": {"rules": rules}}, {"type": "load", "config": {"tableName": "people"}}]
    ends = {"source": {"connectionId": uploads, "type": "file"}, "destination": {"connectionId": output}}
    api.post("/v1/sdk/import-pipeline", name="People", steps=steps, **ends)
    return api.get("/v1/pipelines")["results"][0]


@pytest.fixture(params=["import", "yaml"])
def pipeline(request, api, output):
    if request.param == "import":
        imported(api, output, {"field": "email", "rule": "trim"})
    else:
        api.connector("input", "manual", pathPrefix="/Volumes/in")
        api.post("/v1/yaml-imports", yaml=YAML)
    (pipeline,) = api.get("/v1/pipelines")["results"]
    assert api.deliver(pipeline, file(OLD, 10))["status"] == "succeeded"
    return pipeline


@pytest.fixture
def whole_rows(postgres):
    def count():
        assert len(postgres.run("select * from people")[0]) == 3
        return len(postgres.run("select id from people where (id, email, home_town) is not null"))

    return count


def test_respelt_headers_fill_the_same_columns(api, pipeline, whole_rows):
    for first, header in [(20, "ID,E-Mail ,Home Town"), (30, "ID,E-Mail ,Home Town"), (40, OLD)]:
        assert api.deliver(pipeline, file(header, first))["warnings"] == []
    assert whole_rows() == 12


def test_renamed_columns_are_repaired_whether_a_step_needs_them_or_not(api, pipeline, accept, whole_rows):
    waiting = api.deliver(pipeline, file("id,contact,x7", 20))
    assert proposals(waiting) == {"email": "contact", "home_town": "x7"}
    assert [each["warnings"] for each in accept(waiting)] == [[]]
    api.deliver(pipeline, file(OLD, 30))
    assert (whole_rows(), now(api, pipeline)["version"]) == (9, 2)

    text = api.http.get(f"/v1/pipelines/{pipeline['id']}/yaml").text
    api.post("/v1/yaml-imports", yaml=f"{text}\n# Edited\n")
    api.deliver(pipeline, file("id,contact,x7", 40))
    assert whole_rows() == 12


def test_a_repair_that_is_taken_out_is_proposed_again(api, pipeline, accept, whole_rows):
    accept(api.deliver(pipeline, file("id,email,x7", 20)))
    api.patch(f"/v1/pipelines/{pipeline['id']}", renamedColumns={})
    assert proposals(api.deliver(pipeline, file("id,email,x7", 30))) == {"home_town": "x7"}
    assert whole_rows() == 6


def test_a_column_that_no_step_needs_may_be_given_up(api, pipeline):
    waiting = api.deliver(pipeline, file("id,email,x7", 20))
    assert waiting["code"] == "missing_column"
    again = api.wait(api.post(f"/v1/executions/{waiting['id']}/retry"))
    assert again["warnings"] == ['New in this delivery: "x7".', 'No longer in this delivery: "home_town".']


def test_the_steps_may_take_up_the_new_name_later(api, output, accept):
    pipeline = imported(api, output, {"field": "email", "rule": "trim"})
    accept(api.deliver(pipeline, file("id,contact,town", 10)), columns={"email": "contact"})
    steps = now(api, pipeline)["document"]["steps"]
    steps[0]["config"]["rules"][0]["field"] = "contact"
    api.patch(f"/v1/pipelines/{pipeline['id']}", steps=steps)
    assert api.deliver(pipeline, file("id,contact,town", 20))["status"] == "succeeded"


def test_a_changed_spelling_is_repaired(api, output, accept, postgres):
    pipeline = imported(api, output, {"field": "day", "rule": "to_date"})
    api.deliver(pipeline, "day\n31/01/2024\n")
    accept(api.deliver(pipeline, "day\n02/03/2024\n02/13/2024\n"))
    assert now(api, pipeline)["document"]["formats"] == {"day": "MDY"}
    assert postgres.run("select to_char(day, 'MM-DD') from people order by 1") == [("01-31",), ("02-03",), ("02-13",)]
