import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from config.access.actors import Actor
from pipelines.executions.ticking import tick
from pipelines.models import Draft, Execution
from pipelines.wizard.drafts import finish

COLUMNS = [{"key": "id", "type": "integer", "unique": True}, {"key": "seats", "type": "integer"}]
FILE = "id,seats\n1,10\n2,many\n3,many\n4,40\n"
TOLERANT = {"errorThreshold": 50}


@pytest.fixture
def pipeline_with(api, postgres):
    output = api.connector("output", "postgresql", postgres.config)
    return lambda **more: api.pipeline(COLUMNS, output, **more)


def decide(api, execution, action, **body):
    return api.wait(api.post(f"/v1/executions/{execution['id']}/{action}", **body))


def grid_of(execution):
    return f"/executions/{execution['id']}/fix"


def table(postgres):
    return postgres.run("select * from people order by id")


def test_a_waiting_delivery_loads_with_its_edits_and_stays_as_it_arrived(api, pipeline_with, postgres):
    waiting = api.deliver(pipeline_with(), FILE)
    fixes = {"cells": [{"row": 3, "column": "seats", "value": "20"}], "droppedRows": [4]}
    counts = decide(api, waiting, "retry", fixes=fixes)["counts"]
    assert (counts["rowsRead"], counts["rowsLoaded"], counts["rowsFiltered"]) == (4, 3, 1)
    assert table(postgres) == [(1, 10), (2, 20), (4, 40)]
    assert api.http.get(f"/v1/deliveries/{waiting['deliveryId']}/file").text == FILE
    assert api.http.post(f"/v1/executions/{waiting['id']}/retry").status_code == 409


def test_rejected_rows_load_later_once_and_delete_nothing(api, pipeline_with, postgres):
    waiting = api.deliver(pipeline_with(destination={"mode": "replace"}, errorConfig=TOLERANT), FILE)
    parent = decide(api, waiting, "retry", goodRowsOnly=True)
    child = decide(api, parent, "children", fixes={"cells": [{"row": 3, "column": "seats", "value": "20"}]})
    assert (child["parentId"], child["counts"]["rowsRead"], api.errors(child)) == (
        parent["id"],
        2,
        [(4, "seats", "many")],
    )
    assert api.http.post(f"/v1/executions/{parent['id']}/children").status_code == 409
    decide(api, child, "children", fixes={"replacements": [{"column": "seats", "old": "many", "new": "30"}]})
    assert table(postgres) == [(1, 10), (2, 20), (3, 30), (4, 40)]


def test_a_late_fix_does_not_overwrite_a_newer_delivery_unasked(api, pipeline_with, postgres):
    pipeline = pipeline_with(errorConfig=TOLERANT)
    older = api.deliver(pipeline, FILE)
    api.deliver(pipeline, "id,seats\n2,22\n")
    child = decide(api, older, "children", fixes={"replacements": [{"column": "seats", "old": "many", "new": "0"}]})
    assert (child["code"], table(postgres)) == ("older_delivery", [(1, 10), (2, 22), (4, 40)])
    decide(api, child, "retry", confirmOlder=True)
    assert table(postgres) == [(1, 10), (2, 0), (3, 0), (4, 40)]


def test_a_discarded_delivery_loads_nothing(api, pipeline_with, postgres):
    assert decide(api, api.deliver(pipeline_with(), FILE), "discard")["status"] == "cancelled"
    assert postgres.tables() == []


def test_a_trial_in_developer_mode_does_not_use_the_delivery_up(api, pipeline_with, postgres):
    pipeline = pipeline_with(developerMode=True)
    api.deliver(pipeline, "id,seats\n" + "".join(f"{number},1\n" for number in range(150)))
    assert len(table(postgres)) == 100
    api.patch(f"/v1/pipelines/{pipeline['id']}", developerMode=False)
    api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"))
    assert len(table(postgres)) == 150


def test_the_grid_keeps_what_only_the_whole_file_can_tell_until_that_cell_is_edited(api, staff, pipeline_with):
    grid = grid_of(api.deliver(pipeline_with(), "id,seats\n1,1\n1,2\n"))
    assert staff.post(grid, {"row": 3, "cell-1": "5"}).context["row"].state == "rejected"
    assert staff.post(grid, {"row": 3, "cell-0": "2"}).context["row"].state == "fixed"
    assert staff.post(grid, {"row": 2, "cell-0": "9"}).status_code == 404


def test_a_row_with_surplus_fields_loads_only_when_a_person_takes_it(api, staff, pipeline_with, postgres):
    waiting = api.deliver(pipeline_with(), "id,seats\n1,1\n2,2\n3,3,stray\n4,4\n")
    assert "stray" in staff.get(grid_of(waiting)).text
    assert staff.post(grid_of(waiting), {"row": 4, "toggle": "accept"}).context["row"].state == "fixed"
    staff.post(f"/executions/{waiting['id']}/retry")
    assert len(table(postgres)) == 4


def test_the_grid_pages_through_all_rejected_rows_and_one_group(api, staff, pipeline_with):
    lines = "".join(f"{number if number % 2 else 'x'},{'y' if number % 3 == 0 else 1}\n" for number in range(2, 202))
    grid = grid_of(api.deliver(pipeline_with(), f"id,seats\n{lines}"))

    def all_rows(**query):
        pages = staff.get(grid, query).context["page"].paginator.page_range
        return [row.number for page in pages for row in staff.get(grid, query | {"page": page}).context["rows"]]

    assert all_rows() == [number for number in range(2, 202) if number % 2 == 0 or number % 3 == 0]
    assert all_rows(group=1) == list(range(3, 202, 3))


def run_now(api, pipeline):
    return api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"))


def test_run_now_keeps_the_edits_made_so_far_and_leaves_a_discarded_delivery_alone(api, staff, pipeline_with, postgres):
    pipeline = pipeline_with()
    first = api.deliver(pipeline, "id,seats\n1,1\n2,many\n")
    staff.post(grid_of(first), {"row": 3, "cell-1": "2"})
    api.patch(f"/v1/pipelines/{pipeline['id']}", fileOptions={"separator": ","})
    run_now(api, pipeline)
    assert api.http.post(f"/v1/executions/{first['id']}/discard").status_code == 409
    decide(api, api.deliver(pipeline, "id,seats\n3,3\n4,many\n"), "discard")
    api.patch(f"/v1/pipelines/{pipeline['id']}", errorConfig=TOLERANT)
    run_now(api, pipeline)
    assert table(postgres) == [(1, 1), (2, 2)]


def test_a_late_fix_asks_first_after_a_replace_and_then_doubles_no_key(api, pipeline_with, postgres):
    pipeline = pipeline_with(destination={"mode": "replace"})
    older = decide(api, api.deliver(pipeline, FILE), "retry", goodRowsOnly=True)
    api.deliver(pipeline, "id,seats\n2,22\n5,50\n6,60\n")
    child = decide(api, older, "children", fixes={"cells": [{"row": 3, "column": "seats", "value": "2"}]})
    decide(api, child, "retry", confirmOlder=True)
    assert table(postgres) == [(2, 2), (5, 50), (6, 60)]


def test_an_appended_delivery_s_fix_asks_first_once_the_pipeline_has_replaced(api, pipeline_with):
    pipeline = pipeline_with(destination={"mode": "append"}, errorConfig=TOLERANT)
    older = api.deliver(pipeline, FILE)
    api.patch(f"/v1/pipelines/{pipeline['id']}", destination={"mode": "replace"})
    api.deliver(pipeline, "id,seats\n2,22\n5,50\n6,60\n")
    assert decide(api, older, "children")["code"] == "older_delivery"


def test_a_trial_loads_once_for_each_version(api, pipeline_with, postgres):
    pipeline = pipeline_with(developerMode=True, destination={"mode": "append"})
    api.deliver(pipeline, "id,seats\n1,1\n")
    run_now(api, pipeline)
    assert table(postgres) == [(1, 1)]


def test_a_grandchild_knows_the_keys_that_were_fixed_before_it(api, pipeline_with, postgres):
    def fix(row, column, value):
        return {"cells": [{"row": row, "column": column, "value": value}]}

    waiting = api.deliver(pipeline_with(), "id,seats\nx,10\n2,many\ny,30\n")
    root = decide(api, waiting, "retry", fixes=fix(2, "id", "1"), goodRowsOnly=True)
    child = decide(api, root, "children", fixes=fix(3, "seats", "20"))
    decide(api, child, "children", fixes=fix(4, "id", "1"))
    assert table(postgres) == [(1, 10), (2, 20)]


def test_a_retry_after_a_lost_commit_has_the_rejected_rows_too(api, pipeline_with, postgres):
    loaded = api.deliver(pipeline_with(destination={"mode": "append"}, errorConfig=TOLERANT), FILE)
    Execution.unscoped.update(status="failed", report=None)
    assert api.errors(decide(api, loaded, "retry")) == [(3, "seats", "many"), (4, "seats", "many")]
    assert len(table(postgres)) == 2


def test_the_wizard_s_edits_wait_out_a_pause_behind_what_was_missed(api, staff, pipeline_with, postgres):
    pipeline = pipeline_with()
    api.patch(f"/v1/pipelines/{pipeline['id']}", status="paused")
    api.upload(pipeline["inputConnectorId"], "id,seats\n1,1\n")
    wizard = staff.post(f"/pipelines/{pipeline['id']}/edit").url.rpartition("/")[0]
    staff.post(f"{wizard}/file", {"file": SimpleUploadedFile("new.csv", b"id,seats\n1,many\n2,2\n")})
    staff.post(f"{wizard}/review", {"row": 2, "cell-1": "7"})
    finish(Actor("sam", None), Draft.unscoped.get(), load_file=True)
    api.patch(f"/v1/pipelines/{pipeline['id']}", status="active")
    assert table(postgres) == [(1, 7), (2, 2)]


def test_a_new_pipeline_s_schedule_does_not_load_what_an_earlier_one_took(api, pipeline_with, postgres):
    earlier = pipeline_with(destination={"mode": "append"})
    api.deliver(earlier, "id,seats\n1,1\n")
    api.http.delete(f"/v1/pipelines/{earlier['id']}")
    schedule = {"frequency": "ONCE", "startsOn": timezone.now().isoformat()}
    pipeline_with(destination={"mode": "append"}, inputConnectorId=earlier["inputConnectorId"], scheduleConfig=schedule)
    tick()
    assert ([run["trigger"] for run in api.get("/v1/executions")["results"]], table(postgres)) == (
        ["schedule"],
        [(1, 1)],
    )
