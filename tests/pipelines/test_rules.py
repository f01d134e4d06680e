"""A fix that is kept for future deliveries."""

import pytest

from pipelines.corrections.rules import rename_column
from pipelines.models import Pipeline, Rule
from tests.pipelines.test_wizard_detours import person  # noqa: F401

COLUMNS = [{"key": "id", "type": "integer", "unique": True}, {"key": "seats", "type": "integer"}]
TOLERANT = {"errorThreshold": 50}
ORIGIN = "https://app.example.com"


@pytest.fixture
def pipeline_with(api, postgres):
    return lambda **more: api.pipeline(COLUMNS, api.connector("output", "postgresql", postgres.config), **more)


@pytest.fixture
def table(postgres):
    return lambda: dict(postgres.run("select id, seats from people"))


def keep(api, pipeline, old, new, column="seats"):
    return api.post("/v1/rules", pipelineId=pipeline["id"], column=column, old=old, new=new)


def rules(api, pipeline):
    return {(rule["old"], rule["new"]) for rule in api.get("/v1/rules", pipelineId=pipeline["id"])["results"]}


def decide(api, execution, action, **body):
    return api.wait(api.post(f"/v1/executions/{execution['id']}/{action}", **body))


def test_a_fix_from_the_grid_mends_next_week_s_file_until_it_is_removed(api, staff, pipeline_with, table):
    pipeline = pipeline_with()
    waiting = api.deliver(pipeline, "id,seats\n1,ten\n2,ten\n3,3\n")
    grid = f"/executions/{waiting['id']}/fix"
    assert "Keep for future deliveries" in staff.post(grid, {"row": 2, "cell-1": "10"}).text
    assert "Kept for future deliveries" in staff.post(grid, {"row": 2, "cell-1": "10", "keep": 1}, follow=True).text
    decide(api, waiting, "retry")

    later = api.deliver(pipeline, " SEATS ,id\nten,4\n5,5\nten,6\n")
    assert "1 rule changed 2 cells." in later["message"]
    assert table() == {1: 10, 2: 10, 3: 3, 4: 10, 5: 5, 6: 10}

    (rule,) = api.get("/v1/rules")["results"]
    assert f"/rules/{rule['id']}/delete" in staff.get(f"/pipelines/{pipeline['id']}").text
    staff.post(f"/rules/{rule['id']}/delete")
    assert api.errors(api.deliver(pipeline, "id,seats\n7,ten\n")) == [(2, "seats", "ten")]


def test_a_hand_edit_wins_over_a_rule_and_is_not_counted_for_it(api, pipeline_with, table):
    pipeline = pipeline_with()
    for old, new in [("ten", "10"), ("two", "2"), ("few", "some"), (None, "0")]:
        keep(api, pipeline, old, new)
    waiting = api.deliver(pipeline, "id,seats\n1,ten\n2,ten\n3,two\n4,few\n5,\n")
    replacements = [{"column": "seats", "old": "two", "new": "22"}, {"column": "seats", "old": "some", "new": "4"}]
    fixes = {"cells": [{"row": 3, "column": "seats", "value": "11"}], "replacements": replacements}
    assert "3 rules changed 3 cells." in decide(api, waiting, "retry", fixes=fixes)["message"]
    assert table() == {1: 10, 2: 11, 3: 22, 4: 4, 5: 0}


def test_keeping_a_fix_of_a_rule_s_bad_result_mends_that_rule(api, staff, pipeline_with):
    pipeline = pipeline_with()
    keep(api, pipeline, "few", "some")
    waiting = api.deliver(pipeline, "id,seats\n1,few\n")
    staff.post(f"/executions/{waiting['id']}/fix", {"row": 2, "cell-1": "4", "keep": 1})
    assert rules(api, pipeline) == {("few", "4"), ("some", "4")}


def test_rows_that_are_fixed_later_get_the_rules_that_the_loaded_rows_had(api, pipeline_with, table):
    pipeline = pipeline_with(errorConfig=TOLERANT)
    made = [keep(api, pipeline, "one", "1", "id"), keep(api, pipeline, "two", "2", "id")]
    parent = api.deliver(pipeline, "id,seats\none,10\n1,many\ntwo,many\n3,30\n4,40\n")
    for rule in made:
        assert api.http.delete(f"/v1/rules/{rule['id']}").status_code == 204
    child = decide(api, parent, "children", fixes={"replacements": [{"column": "seats", "old": "many", "new": "0"}]})
    assert "1 rule changed 1 cell." in child["message"]
    assert table() == {1: 10, 2: 0, 3: 30, 4: 40}


def test_a_rule_follows_its_column_s_new_name_and_a_second_one_for_the_value_replaces_it(api, pipeline_with, table):
    pipeline = pipeline_with()
    keep(api, pipeline, "ten", "1", "Places")
    keep(api, pipeline, "ten", "10", "places ")
    rename_column(Pipeline.unscoped.get(), "PLACES", "seats")
    api.deliver(pipeline, "id,seats\n1,ten\n")
    assert (table(), rules(api, pipeline)) == ({1: 10}, {("ten", "10")})


def test_rules_stay_with_their_customer_and_need_the_right_to_edit(api, new_key):
    acme, birch = api.customer("Acme"), api.customer("Birch")
    pipeline = api.pipeline(COLUMNS, customerId=acme)
    rule = keep(api, pipeline, "ten", "10")
    other, body = api.using(new_key(customer=birch)), {"pipelineId": pipeline["id"], "column": "seats", "new": "1"}
    assert other.get("/v1/rules")["results"] == []
    assert other.http.post("/v1/rules", json=body).is_client_error
    assert other.http.delete(f"/v1/rules/{rule['id']}").status_code == 404
    assert api.deliver(api.pipeline(COLUMNS, customerId=birch), "id,seats\n1,ten\n")["status"] == "needs_review"

    waiting = api.deliver(pipeline, "id,seats\n1,many\n")
    token = api.post("/v1/embed-tokens", customerId=acme, origin=ORIGIN, permissions=["fix"])["accessToken"]
    fixer = api.using(token).http
    fixer.headers["X-Host-Origin"] = ORIGIN
    assert fixer.post(f"/executions/{waiting['id']}/fix", data={"row": 2, "cell-1": 4, "keep": 1}).status_code == 403
    assert fixer.post(f"/rules/{rule['id']}/delete").status_code == 403

    assert api.http.delete(f"/v1/pipelines/{pipeline['id']}").status_code == 204
    assert not Rule.unscoped.exists()


def test_a_fix_kept_in_the_wizard_becomes_a_rule_which_later_previews_follow(api, person):  # noqa: F811
    person.start(api.tdm(COLUMNS))
    person.upload("id,seats\n1,ten\n2,2\n")
    while not person.path.endswith("/review"):
        person.post()
    assert "Kept for future deliveries" in person.post(row=2, keep=1, **{"cell-1": "10"})
    pipeline = person.finish()
    assert rules(api, {"id": pipeline.pk}) == {("ten", "10")}

    waiting = api.deliver({"inputConnectorId": pipeline.input_connector_id}, "id,seats\n3,ten\n4,many\n")
    person.go(f"/pipelines/{pipeline.pk}/edit", execution=waiting["id"])
    assert "1 of 2 rows need attention" in person.client.get(f"{person.path.rpartition('/')[0]}/review").text
