"""Goes on working in a copy of a stored data folder. test_stored.py runs it in a process of its own."""

import sys
from datetime import UTC, datetime, time

from tests.stored.installation import built_in_rows, log_in, open_folder, push


def by_name(api, collection):
    return {each["name"]: each for each in api.get(f"/v1/{collection}")["results"]}


def the_waiting_execution_is_fixed_and_the_rule_and_the_pinned_format_hold(api, pipeline):
    waiting, _ = api.get("/v1/executions", pipelineId=pipeline["id"])["results"]
    assert (waiting["status"], api.errors(waiting)) == ("needs_review", [(2, "seats", "many")])
    api.post(f"/v1/executions/{waiting['id']}/retry", fixes={"cells": [{"row": 2, "column": "seats", "value": "7"}]})
    api.deliver(pipeline, "email,seats,joined\ncy@example.com,ten,01/02/2024\n")
    assert built_in_rows(pipeline["outputConnectorId"], "select email, seats, joined, customer_id from people") == [
        ("ada@example.com", 10, "2024-03-25", "acme"),
        ("bo@example.com", 7, "2024-03-26", "acme"),
        ("cy@example.com", 10, "2024-02-01", "acme"),
    ]
    (found,) = api.get(f"/v1/pipelines/{pipeline['id']}/records", q="ada@")["results"]
    assert found["fate"] == "loaded"


def the_template_makes_another_pipeline(api, template):
    customer = api.customer("Initech")
    source = api.connector("input", "manual", customerId=customer)
    own = {"customerId": customer, "inputConnectorId": source, "mappings": [{"source": "Mail", "target": "email"}]}
    pipeline = api.post("/v1/pipelines", templateId=template["id"], **own)
    assert api.deliver(pipeline, "Mail\ndi@example.com\n")["counts"]["rowsLoaded"] == 1


def the_secret_still_admits_a_push(api, pipeline):
    push(api, pipeline["inputConnectorId"], [{"id": "b", "zip": "7"}])
    assert built_in_rows(pipeline["outputConnectorId"], "select id, zip from listings") == [
        ("a", "02134"),
        ("b", "00007"),
    ]


def the_schedule_goes_on(api, pipeline):
    from pipelines.executions.ticking import tick

    began = datetime.now(UTC)
    tick()
    assert "schedule" in [each["trigger"] for each in api.get("/v1/executions", pipelineId=pipeline["id"])["results"]]
    following = datetime.fromisoformat(api.get(f"/v1/pipelines/{pipeline['id']}")["nextRunAt"])
    assert (following > began, following.time()) == (True, time(2))


def the_yaml_pipeline_overwrites_its_table(api, pipeline):
    assert built_in_rows(pipeline["outputConnectorId"], "select count(*) from totals") == [(1,)]
    api.deliver(pipeline, "shop,amount\nsouth,4\nsouth,5\nwest,0\n")
    ((shop, total),) = built_in_rows(pipeline["outputConnectorId"], "select * from totals")
    assert (shop, float(total)) == ("south", 9)


def the_draft_is_finished(visitor):
    from pipelines.models import Draft

    assert "1 row loaded." in visitor.open(f"/wizard/{Draft.unscoped.get().pk}/mapping").finish_wizard().text


def main(folder):
    # Nothing here runs retention, which would take the draft and the loaded deliveries for their age.
    api = open_folder(folder)
    pipelines, visitor = by_name(api, "pipelines"), log_in()
    the_waiting_execution_is_fixed_and_the_rule_and_the_pinned_format_hold(api, pipelines["People"])
    the_template_makes_another_pipeline(api, by_name(api, "templates")["People"])
    the_secret_still_admits_a_push(api, pipelines["Listings"])
    the_yaml_pipeline_overwrites_its_table(api, pipelines["Totals"])
    the_draft_is_finished(visitor)
    the_schedule_goes_on(api, pipelines["Listings"])
    for name, pipeline in pipelines.items():
        assert name in visitor.open(f"/pipelines/{pipeline['id']}").text
        # Saving reads the stored document, where running reads only its definition.
        assert api.patch(f"/v1/pipelines/{pipeline['id']}", name="Renamed")["version"] == pipeline["version"] + 1


if __name__ == "__main__":
    main(sys.argv[1])
