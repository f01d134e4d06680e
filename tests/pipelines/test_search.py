"""Where is my record?"""

import gzip
import io
import json

import openpyxl
import pytest

from connectors.formats import skimming
from pipelines.retention import tasks
from pipelines.tracing import copies, searching
from tests.pipelines.dialects.yaml.conftest import document
from tests.pipelines.test_isolation import ORIGIN
from tests.pipelines.test_retention import files, pass_days, storage  # noqa: F401
from tests.pipelines.test_sending_back import corrected, saved
from tests.support.visitor import Visitor

COLUMNS = [{"key": "name"}, {"key": "seats", "type": "integer"}]
LENIENT = {"errorConfig": {"errorThreshold": 90}}


def search(api, pipeline, wanted, **more):
    """All of it, by following `next`."""
    found = api.get(f"/v1/pipelines/{pipeline['id']}/records", q=wanted, **more)
    while found["next"]:
        following = api.get(found["next"])
        found = following | {name: found[name] + following[name] for name in ("results", "unreadable")}
    return found


def fates(api, pipeline, wanted, **more):
    return [(match["row"], match["fate"]) for match in search(api, pipeline, wanted, **more)["results"]]


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_each_row_tells_its_fate(api):
    pipeline = api.pipeline(
        COLUMNS,
        filters=[{"column": "seats", "operator": "not_equals", "value": "0"}],
        destination={"mode": "upsert", "keyFields": ["name"]},
        **LENIENT,
    )
    execution = api.deliver(pipeline, "name,seats\nAda Lee,1\nBo Lee,many\n\nCy Lee,0\nAda Lee,2\nDi,3\nEd,4,Lee\n")

    twin, rejected, filtered, loaded, surplus = search(api, pipeline, "  LEE ")["results"]
    assert (twin["row"], twin["fate"], twin["duplicateOf"]) == (2, "duplicate", 6)
    assert (rejected["fate"], [reason["column"] for reason in rejected["reasons"]]) == ("rejected", ["seats"])
    assert (filtered["row"], filtered["fate"], filtered["step"]) == (5, "filtered", "Filter rows")
    assert (loaded["fate"], loaded["fileName"], loaded["executionId"]) == ("loaded", "people.csv", execution["id"])
    assert [(cell["value"], cell["matches"]) for cell in loaded["cells"]] == [("Ada Lee", True), ("2", False)]
    assert (surplus["fate"], surplus["cells"][-1]["column"]) == ("rejected", None)

    fixes = {"cells": [{"row": 3, "column": "seats", "value": "7"}], "droppedRows": [8]}
    child = api.post(f"/v1/executions/{execution['id']}/children", fixes=fixes)
    (fixed,) = search(api, pipeline, "bo lee")["results"]
    assert (fixed["fate"], fixed["executionId"], fixed["cells"][1]["editedTo"]) == ("fixed", child["id"], "7")
    assert search(api, pipeline, "ed")["results"][0]["message"] == "Dropped by hand."


def test_a_record_is_found_by_what_a_person_made_of_it(api):
    pipeline = api.pipeline(COLUMNS, **LENIENT)
    execution = api.deliver(pipeline, "name,seats\nAda,4711\nBo,many\nCy,4711.5\nDi,few\n")
    cells = [{"row": row, "column": "seats", "value": "4711"} for row in (3, 4, 5)]
    api.post(f"/v1/executions/{execution['id']}/children", fixes={"cells": cells})
    assert fates(api, pipeline, "4711", limit=1) == [(2, "loaded"), (4, "fixed"), (3, "fixed"), (5, "fixed")]
    assert search(api, pipeline, "4711")["results"][2]["cells"] == [
        {"column": "name", "value": "Bo", "matches": False, "editedTo": None},
        {"column": "seats", "value": "many", "matches": True, "editedTo": "4711"},
    ]


def test_a_row_that_a_corrected_workbook_added_is_found(api):
    pipeline = api.pipeline(COLUMNS, **LENIENT)
    book = corrected(api, api.deliver(pipeline, "name,seats\nAda,1\nBo Lee,many\n"))
    book.active.append([None, "Cy Lee", 5])
    api.deliver(pipeline, saved(book))
    fixed, added = search(api, pipeline, "lee")["results"]
    assert (fixed["fate"], added["message"]) == ("fixed", "Added in a corrected workbook, and loaded by execution 2.")
    assert [cell["editedTo"] for cell in added["cells"]] == ["Cy Lee", "5"]


def test_good_rows_share_the_state_of_an_execution_that_has_not_loaded(api):
    pipeline = api.pipeline(COLUMNS)
    execution = api.deliver(pipeline, "name,seats\nAda,1\nAdam,many\n")
    assert fates(api, pipeline, "ada") == [(2, "waiting"), (3, "rejected")]
    api.post(f"/v1/executions/{execution['id']}/discard")
    assert fates(api, pipeline, "ada") == [(2, "discarded"), (3, "rejected")]
    api.post(f"/v1/executions/{execution['id']}/retry", goodRowsOnly=True)
    assert fates(api, pipeline, "ada") == [(2, "loaded"), (3, "rejected")]

    api.patch(f"/v1/pipelines/{pipeline['id']}", status="paused")
    api.upload(pipeline["inputConnectorId"], "name,seats\nLin,1\n")
    assert "pause" in search(api, pipeline, "lin")["results"][0]["message"]


def test_rows_of_a_failed_execution(api, postgres):
    pipeline = api.pipeline(COLUMNS, api.connector("output", "postgresql", postgres.config | {"database": "none"}))
    api.deliver(pipeline, "name,seats\nAda,1\n")
    assert fates(api, pipeline, "ada") == [(2, "failed")]


def test_a_row_that_one_branch_drops_and_another_merges(api):
    source = api.connector("input", "manual", name="drop")
    api.connector("output", "sqlite", name="warehouse")
    write = "{action: WRITE_CATALOG_TABLE, options: {table_identifier: warehouse.public.%s}}"
    text = document(
        "Read: {action: HEADRACE_READ, options: {connector: drop}}",
        "Paid: {action: TRANSFORM_FILTER, options: {condition: seats > 0}}",
        "Large: {action: TRANSFORM_FILTER, options: {condition: seats > 5}}",
        "Write large: " + write % "large",
        "Sum: {action: TRANSFORM_GROUP_AGGREGATE, context: Paid,"
        " options: {grouping_columns: [name], aggregations: {seats: sum}}}",
        "Write sums: " + write % "sums",
    )
    pipeline = api.post("/v1/yaml-imports", yaml=text)
    assert api.deliver({"inputConnectorId": source}, "name,seats\nAda,9\nAda,1\nAda,0\n")["status"] == "succeeded"
    assert fates(api, pipeline, "ada") == [(2, "loaded"), (3, "merged"), (4, "filtered")]


ROWS = [["name", "seats"], *[["two\nlines", 1]] * 300, ['Zoë "Z" Müller', 2], ["Größe über alles", 3]]
TEXT = "".join('"{}",{}\r\n'.format(name.replace('"', '""'), seats) for name, seats in ROWS)
FILES = {
    "utf-8": lambda: TEXT.encode(),
    "decomposed": lambda: TEXT.replace("ë", "e\u0308").replace("ü", "u\u0308").encode(),
    "utf-16": lambda: TEXT.encode("utf-16"),
    "code page": lambda: TEXT.encode("cp1252"),
    "stray quote": lambda: TEXT.replace('"two\nlines"', '5" pipe', 1).encode(),
    "backslashes": lambda: TEXT.replace('""', '\\"').encode(),
    "declared separator": lambda: f"sep=,\n{TEXT}".encode(),
    "gzip": lambda: gzip.compress(TEXT.encode()),
    "json": lambda: json.dumps([dict(zip(ROWS[0], row, strict=True)) for row in ROWS]).encode(),
    "workbook": lambda: workbook(ROWS),
}


@pytest.mark.parametrize("kind", FILES)
def test_any_file_gives_the_row_that_its_execution_names(api, monkeypatch, kind):
    monkeypatch.setattr(skimming, "STRETCH_BYTES", 500)
    pipeline = api.pipeline([{"key": "name"}, {"key": "seats", "type": "integer", "max": 1}], **LENIENT)
    (row,) = (row for row, _, value in api.errors(api.deliver(pipeline, FILES[kind]())) if value == "2")
    for _ in ("read", "from any copy"):
        assert fates(api, pipeline, 'zoë "z" MÜLLER') == [(row, "rejected")]
    assert fates(api, pipeline, "nobody") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(("stretch", "seconds", "limit"), [(200, -1, 200), (200, 60, 7), (10**6, -1, 7)])
def test_a_search_in_many_answers_finds_each_row_once(api, monkeypatch, encoding, stretch, seconds, limit):
    monkeypatch.setattr(skimming, "STRETCH_BYTES", stretch)
    monkeypatch.setattr(searching, "SECONDS", seconds)
    pipeline = api.pipeline(COLUMNS)
    for name in ("old", "new"):
        api.deliver(pipeline, ("name,seats\n" + f"Ada,1\n{name} Lin,2\n" * 40).encode(encoding), f"{name}.csv")
    found = [(match["fileName"], match["row"]) for match in search(api, pipeline, "ada", limit=limit)["results"]]
    assert found == [(name, row) for name in ("new.csv", "old.csv") for row in range(2, 82, 2)]


def test_it_shows_what_it_has_while_a_worker_reads_a_workbook(api, monkeypatch):
    pipeline, orders = api.pipeline(COLUMNS), []
    api.deliver(pipeline, workbook([["name", "seats"], ["Ada", 1]]))
    api.deliver(pipeline, "name,seats\nLin,1\nAda,2\n")
    monkeypatch.setattr(copies, "MOST_BYTES_AT_ONCE", 0)
    monkeypatch.setattr(copies, "wake", lambda _, *arguments: orders.append(arguments))

    first = api.get(f"/v1/pipelines/{pipeline['id']}/records", q="ada")
    assert ([match["row"] for match in first["results"]], first["isPreparing"]) == ([3], True)
    assert api.get(first["next"])["isPreparing"]
    (order,) = orders
    copies.make_copy(*order)
    rest = api.get(first["next"])
    assert ([match["row"] for match in rest["results"]], rest["next"]) == ([2], None)


def test_it_names_what_it_could_not_search_and_its_copies_expire(api):
    pipeline = api.pipeline(COLUMNS)
    api.deliver(pipeline, workbook([["name", "seats"], ["Ada", 1]]), "january.xlsx")
    assert fates(api, pipeline, "ada") == [(2, "loaded")]
    pass_days(31)
    tasks.expire()
    assert files() == set()

    api.deliver(pipeline, workbook([["name", "seats"], ["Ada", 2]])[:-200], "cut.xlsx")
    found = search(api, pipeline, "ada")
    assert (found["results"], found["expiredCount"], found["expired"][0]["fileName"]) == ([], 1, "january.xlsx")
    assert [file["fileName"] for file in found["unreadable"]] == ["cut.xlsx"]
    api.http.delete(f"/v1/pipelines/{pipeline['id']}").raise_for_status()
    api.http.delete(f"/v1/connectors/{pipeline['inputConnectorId']}").raise_for_status()
    assert files() == set()


def test_an_end_customer_searches_in_the_embed(api, client):
    customer = api.customer("Acme")
    pipeline = api.pipeline(COLUMNS, customerId=customer)
    api.deliver(pipeline, "name,seats\n<b>Ada</b> (a+),1\n")
    token = api.post("/v1/embed-tokens", customerId=customer, origin=ORIGIN, permissions=["view"])["accessToken"]
    visitor = Visitor(client, **{"Authorization": f"Bearer {token}", "X-Host-Origin": ORIGIN})
    visitor.open(f"/pipelines/{pipeline['id']}/records?q=(A%2B)")
    assert visitor.page.xpath("//mark/text()") == ["<b>Ada</b> (a+)"]
    assert "Loaded by execution 1." in visitor.text
    for query in ({"q": " "}, {"q": "a", "cursor": "made up"}, {"q": "a\0"}):
        assert api.http.get(f"/v1/pipelines/{pipeline['id']}/records", params=query).status_code == 400


def test_an_edited_row_that_no_execution_rejected_is_found_once_and_with_its_cells(api):
    pipeline = api.pipeline(COLUMNS)
    execution = api.deliver(pipeline, "name,seats\nAda Le,1\nBo,many\nCy,3\n")
    cells = [{"row": 2, "column": "name", "value": "Ada Lee"}, {"row": 3, "column": "seats", "value": "2"}]
    api.post(f"/v1/executions/{execution['id']}/retry", fixes={"cells": cells})
    assert fates(api, pipeline, "ada") == [(2, "loaded")]
    (match,) = search(api, pipeline, "lee")["results"]
    assert [(cell["value"], cell["editedTo"]) for cell in match["cells"]] == [("Ada Le", "Ada Lee"), ("1", None)]


def test_copies_go_with_their_customer(api):
    customer = api.customer("Acme")
    pipeline = api.pipeline(COLUMNS, customerId=customer)
    api.deliver(pipeline, workbook([["name", "seats"], ["Ada", 1]]), "people.xlsx")
    assert fates(api, pipeline, "ada") == [(2, "loaded")]
    assert any(copies.FOLDER in str(name) for name in files())
    assert api.http.delete(f"/v1/customers/{customer}").status_code == 204
    assert not files()
