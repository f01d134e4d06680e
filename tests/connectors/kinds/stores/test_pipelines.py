"""Through the API, as an integrator sets it up."""

import io

import pytest
from openpyxl import load_workbook

from tests.connectors.kinds.stores.places import BUCKETS, only

COLUMNS = [{"key": "name", "unique": True}, {"key": "seats", "type": "integer"}]


def connect(api, place, direction):
    at_once = {} if place.kind in BUCKETS else {"settleSeconds": 0}
    return api.connector(direction, place.kind, place.config | at_once)


def run(api, pipeline):
    return api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"))


@only("folder", "sftp", "ftps", *BUCKETS)
def test_files_that_a_customer_drops_come_out_cleaned_once(api, place):
    pipeline = api.pipeline(
        COLUMNS,
        connect(api, place, "output"),
        inputConnectorId=connect(api, place, "input"),
        variables=[{"name": "region", "value": "north"}],
        source={"path": "in/{{region}}-*.csv"},
        destination={"options": {"path": "out/{{region}}/{{load}}.jsonl"}},
    )
    place.put("in/north-1.csv", b"name;seats\nAda;1\n")
    place.put("in/north-2.csv", b"seats,name\n2,Lin\n")
    place.put("in/south-1.csv", b"name,seats\nMei,3\n")
    assert [run(api, pipeline)["counts"]["rowsLoaded"] for _ in range(2)] == [1, 0]
    loaded = sorted(content for path, content in place.files().items() if path.startswith("out/north/"))
    assert loaded == [b'{"name":"Ada","seats":1}\n', b'{"name":"Lin","seats":2}\n']


@only("folder")
def test_nothing_appears_before_the_gate_and_fixed_rows_come_beside_the_file(api, place):
    destination = {"options": {"path": "people.csv", "ifExists": "replace"}}
    output = connect(api, place, "output")
    pipeline = api.pipeline(COLUMNS, output, destination=destination, errorConfig={"errorThreshold": 30})
    assert api.deliver(pipeline, "name,seats\nAda,many\nLin,few\nMei,3\n")["status"] == "needs_review"
    assert place.files() == {}
    parent = api.deliver(pipeline, "name,seats\nAda,1\nLin,many\n")
    fixes = {"cells": [{"row": 3, "column": "seats", "value": "2"}]}
    assert api.wait(api.post(f"/v1/executions/{parent['id']}/children", fixes=fixes))["status"] == "succeeded"
    files = place.files()
    assert (files.pop("people.csv"), *files.values()) == (b"name,seats\nAda,1\n", b"name,seats\nLin,2\n")


@only("folder")
def test_a_cell_too_long_for_a_workbook_is_a_bad_cell(api, place):
    more = {"destination": {"options": {"path": "people.xlsx"}}, "errorConfig": {"errorThreshold": 30}}
    pipeline = api.pipeline(COLUMNS, connect(api, place, "output"), **more)
    execution = api.deliver(pipeline, f"name,seats\nAda,1\n{'x' * 40_000},2\n")
    assert [(row, column) for row, column, _ in api.errors(execution)] == [(3, "name")]
    assert list(load_workbook(io.BytesIO(place.files()["people.xlsx"])).active.values)[1:] == [("Ada", 1)]


@only("folder")
@pytest.mark.parametrize(
    ("destination", "words"),
    [
        ({"options": {"path": "people.pdf"}}, "ending gives the format"),
        ({"options": {"path": "../people.csv"}}, "cannot hold"),
        ({"mode": "replace"}, "append"),
    ],
)
def test_what_a_file_output_cannot_do_is_refused_on_saving(api, place, destination, words):
    with pytest.raises(AssertionError, match=f"answered 400.*{words}"):
        api.pipeline(COLUMNS, connect(api, place, "output"), destination=destination)


@only("folder")
def test_a_server_folder_is_for_staff(api, new_key, place):
    with pytest.raises(AssertionError, match="answered 403"):
        connect(api.using(new_key(api.customer("Acme"))), place, "input")
