"""Rejected rows go out as a workbook, and come back corrected."""

import csv
import datetime as dt
import io

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from notifications.wording import for_contact
from pipelines.corrections import sending
from pipelines.models import Delivery, Execution
from tests.connectors.kinds.test_email import mail, run
from tests.support.dovecot import dovecot, mailbox  # noqa: F401

COLUMNS = [{"key": "id", "type": "integer"}, {"key": "code"}, {"key": "seats", "type": "integer"}]
FILE = "id,code,seats\n1,a,10\n2,00123,many\n3,=1+1,few\n4,d,40\n5,e,50\n"
GOOD = [(1, "a", 10), (4, "d", 40), (5, "e", 50)]
ALL = sorted([*GOOD, (2, "00123", 20), (3, "=1+1", 30)])
TOLERANT = {"errorThreshold": 50}


@pytest.fixture
def pipeline_with(api, postgres):
    output = api.connector("output", "postgresql", postgres.config)
    return lambda columns=COLUMNS, **more: api.pipeline(columns, output, **{"errorConfig": TOLERANT} | more)


@pytest.fixture
def table(postgres):
    return lambda names="id, code, seats", rest="": postgres.run(f"select {names} from people {rest} order by 1")


def download(api, execution, format="xlsx"):
    return api.http.get(f"/v1/executions/{execution['id']}/rejected-rows", params={"format": format})


def workbook(api, execution, **corrections):
    """Each bad value that is named gets its correction."""
    book = openpyxl.load_workbook(io.BytesIO(download(api, execution).content))
    for row in book.active.iter_rows(min_row=2):
        for cell in row:
            if cell.value in corrections:
                cell.value = corrections[cell.value]
    return book


def corrected(api, execution):
    return workbook(api, execution, many=20, few="30")


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def rows_of(book):
    return [list(row) for row in book.active.values]


def as_csv(rows, encoding="utf-8-sig", **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def refusal(api, pipeline, content):
    response = api.http.post(f"/v1/connectors/{pipeline['inputConnectorId']}/files", files={"file": ("x", content)})
    assert response.is_client_error
    return response.json()


def decide(api, execution, action, **body):
    return api.wait(api.post(f"/v1/executions/{execution['id']}/{action}", **body))


def test_the_workbook_marks_and_explains_the_bad_cells_and_holds_only_text(api, pipeline_with):
    sheet = workbook(api, api.deliver(pipeline_with(), FILE)).active
    assert [cell.value for cell in sheet[1]] == ["Problems", "id", "code", "seats", "Row", "Reference"]
    assert [cell.value for cell in sheet[3]][1:5] == ["3", "=1+1", "few", "4"]
    assert sheet["A2"].value.startswith("seats: ")
    cells = [cell for row in sheet.iter_rows() for cell in row]
    assert [cell.coordinate for cell in cells if cell.fill.patternType] == ["D2", "D3"]
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}


@pytest.mark.parametrize(
    "destination",
    [
        {"mode": "append"},
        {"mode": "replace"},
        {"mode": "sync", "keyFields": ["id"], "absentRows": "delete"},
        {"mode": "replace_window", "windowColumn": "id"},
    ],
    ids=lambda destination: destination["mode"],
)
def test_the_corrected_rows_join_the_loaded_ones_once_and_no_other_pipeline_sees_them(
    api, pipeline_with, table, destination
):
    pipeline = pipeline_with(destination=destination, fileOptions={"separator": ",", "headerRow": 2})
    first = api.deliver(pipeline, "Seats\n" + FILE)
    if first["status"] == "needs_review":
        first = decide(api, first, "retry", goodRowsOnly=True)
    sister = api.pipeline(COLUMNS, inputConnectorId=pipeline["inputConnectorId"])

    child = api.deliver(pipeline, content := saved(corrected(api, first)))
    assert (child["parentId"], child["counts"]["rowsLoaded"], table()) == (first["id"], 2, ALL)
    assert refusal(api, pipeline, content)["code"] == "already_loaded"
    assert api.get("/v1/executions", pipelineId=sister["id"])["results"] == []
    (kept,) = [each for each in api.get("/v1/deliveries")["results"] if each["corrects"]]
    assert api.http.get(f"/v1/deliveries/{kept['id']}/file").content == content


def test_a_waiting_delivery_loads_whole_after_two_rounds(api, pipeline_with, table):
    pipeline = pipeline_with(destination={"mode": "replace"})
    api.deliver(pipeline, "id,code,seats\n9,old,9\n")
    again = api.deliver(pipeline, saved(workbook(api, api.deliver(pipeline, FILE), many="20", few="some")))
    assert (api.errors(again), table()) == ([(4, "seats", "some")], [(9, "old", 9)])
    api.deliver(pipeline, saved(workbook(api, again, some="30")))
    assert table() == ALL


def upside_down(book):
    header, *rows = rows_of(book)
    return as_csv([row[::-1] for row in [header, *rows[::-1]]], "utf-16", delimiter="\t")


def without_helper_columns(book):
    book.active.delete_cols(5, 2)
    book.active.delete_cols(1)
    return saved(book)


def behind_a_sheet_of_notes(book):
    book.create_sheet("Notes", 0).append(["who", "when"])
    return saved(book)


def through_a_spreadsheet_that_guesses(book):
    return as_csv(rows_of(book), delimiter=";").replace(b"00123", b"123").replace(b"=1+1", b"#NAME?")


@pytest.mark.parametrize(
    "handle", [upside_down, without_helper_columns, behind_a_sheet_of_notes, through_a_spreadsheet_that_guesses]
)
def test_the_file_is_recognised_whatever_people_do_to_it(api, pipeline_with, table, handle):
    pipeline = pipeline_with()
    api.deliver(pipeline, handle(corrected(api, api.deliver(pipeline, FILE))))
    assert table() == ALL


def test_the_csv_download_comes_back_without_the_apostrophe_that_defused_it(api, pipeline_with, table):
    pipeline = pipeline_with()
    content = download(api, api.deliver(pipeline, FILE), "csv").content
    assert b"'=1+1" in content
    api.deliver(pipeline, content.replace(b",many,", b",20,").replace(b",few,", b",30,"))
    assert table() == ALL


def test_a_csv_that_comes_back_in_a_doubtful_code_page_is_to_be_saved_again(api):
    pipeline = api.pipeline(COLUMNS, errorConfig=TOLERANT)
    text = download(api, api.deliver(pipeline, FILE), "csv").content.decode("utf-8-sig")
    answer = refusal(api, pipeline, text.replace("00123", "Michał Wałęsa z Łodzi").encode("cp1250"))
    assert (answer["code"], "CSV UTF-8" in answer["detail"]) == ("ambiguous_encoding", True)


def test_a_deleted_row_stays_rejected_and_an_added_one_loads_once(api, pipeline_with, table):
    pipeline = pipeline_with()
    first = api.deliver(pipeline, FILE)
    book = corrected(api, first)
    book.active.delete_rows(3)
    for row in ([None, 6, "f", 60], [None, 7, "g", "lots"], [None, "1", "a", "10"]):
        book.active.append(row)
    child = api.deliver(pipeline, saved(book))
    assert api.errors(child) == [(4, "seats", "few"), (8, "seats", "lots")]
    assert "1 rejected row was not in the file. The file added 2 rows" in child["message"]
    api.deliver(pipeline, saved(workbook(api, child, few=30, lots=70)))
    assert table() == [*ALL, (6, "f", 60), (7, "g", 70)]


def test_a_row_that_an_earlier_sending_added_is_edited_and_not_added_again(api, pipeline_with, table):
    pipeline = pipeline_with()
    book = corrected(api, api.deliver(pipeline, FILE))
    for row in ([None, 6, "f", 60], [None, 7, "g", "lots"]):
        book.active.append(row)
    api.deliver(pipeline, saved(book))
    book.active["D4"], book.active["D5"] = 61, 70
    book.active.append([None, 8, "g", 80])
    again = api.deliver(pipeline, saved(book))
    assert table() == [*ALL, (6, "f", 60), (7, "g", 70), (8, "g", 80)]
    assert "changes 1 row that it added before" in again["message"]


def test_an_added_row_can_be_edited_while_the_delivery_awaits_review(api, pipeline_with, table):
    pipeline = pipeline_with(errorConfig={"errorThreshold": 0})
    book = corrected(api, api.deliver(pipeline, FILE))
    for row in ([None, 6, "f", 60], [None, 7, "g", "lots"]):
        book.active.append(row)
    assert api.deliver(pipeline, saved(book))["status"] == "needs_review"
    book.active["D4"], book.active["D5"] = 61, 70
    api.deliver(pipeline, saved(book))
    assert table() == [*ALL, (6, "f", 61), (7, "g", 70)]


def test_real_dates_and_numbers_are_not_read_in_the_file_s_spelling(api, pipeline_with, table):
    pipeline = pipeline_with([{"key": "day", "type": "date"}, {"key": "price", "type": "decimal"}])
    book = workbook(
        api, api.deliver(pipeline, "day;price\n25.01.2024;1.234,50\n26.01.2024;2,50\nsoon;1,50\n03.04.2024;x\n")
    )
    book.active["B2"], book.active["C3"] = dt.datetime(2024, 2, 3), 1.234
    book.active["B3"] = dt.datetime(2024, 3, 4)  # As an American spreadsheet takes the cell on entering it.
    api.deliver(pipeline, saved(book))
    assert table("day::text, price::float")[2:] == [("2024-02-03", 1.5), ("2024-04-03", 1.234)]


def test_a_malformed_row_loads_only_once_it_is_rewritten(api, pipeline_with, table):
    pipeline = pipeline_with()
    book = workbook(api, api.deliver(pipeline, "id,code,seats\n1,a,10\n2,b,c,20\n3,d,3,30\n4,d,40\n5,e,50\n"))
    assert 'Left over: "20"' in book.active["A2"].value
    book.active["C2"], book.active["D2"] = "b,c", "20"
    assert api.deliver(pipeline, saved(book))["counts"]["rowsRejected"] == 1
    assert table() == sorted([*GOOD, (2, "b,c", 20)])


def test_what_the_grid_has_loaded_meanwhile_stays_as_it_is(api, pipeline_with, table):
    pipeline = pipeline_with()
    first = api.deliver(pipeline, FILE)
    book = workbook(api, first, many=99, few=30)
    decide(api, first, "children", fixes={"cells": [{"row": 3, "column": "seats", "value": "20"}]})
    assert "1 row of the file was left out" in api.deliver(pipeline, saved(book))["message"]
    assert table() == ALL


def test_another_pipeline_refuses_the_file_and_tells_nothing(api, staff, pipeline_with, table):
    pipeline = pipeline_with()
    content = saved(corrected(api, api.deliver(pipeline, FILE)))
    others = [api.pipeline(COLUMNS), api.pipeline(COLUMNS, customerId=api.customer("Birch"))]
    answers = [refusal(api, other, content) for other in others]
    assert answers[0]["code"] == "correction_misplaced"
    assert answers[0]["detail"] == answers[1]["detail"]
    sister = api.pipeline(COLUMNS, inputConnectorId=pipeline["inputConnectorId"])
    page = staff.post(f"/pipelines/{sister['id']}/upload", {"file": SimpleUploadedFile("x.xlsx", content)})
    assert "another pipeline rejected" in page.text
    assert (table(), Delivery.unscoped.count()) == (GOOD, 1)


def test_a_file_that_cannot_be_taken_back_says_why(api, pipeline_with, monkeypatch):
    pipeline = pipeline_with()
    first = api.deliver(pipeline, FILE)
    renamed, whole = corrected(api, first), saved(corrected(api, first))
    renamed.active["D1"] = "places"
    assert 'lacks the column "seats"' in refusal(api, pipeline, saved(renamed))["detail"]
    monkeypatch.setattr(sending, "MOST_SHEET_ROWS", 1)
    assert "2 rows were rejected, and a workbook holds 1." in download(api, first).json()["detail"]
    Delivery.unscoped.update(expired_at=timezone.now())
    assert refusal(api, pipeline, whole)["code"] == "file_expired"


@pytest.mark.parametrize("stray", ["2,b,20\n3,c,30\n", "2,00123,20\n3,=1+1,30\n6,f,60\n"])
def test_rejected_rows_without_any_sign_of_their_origin_wipe_nothing(api, pipeline_with, table, stray):
    pipeline = pipeline_with(destination={"mode": "replace"})
    decide(api, api.deliver(pipeline, FILE), "retry", goodRowsOnly=True)
    held = api.deliver(pipeline, "id,code,seats\n" + stray)
    assert (held["code"], table()) == ("only_rejected_rows", GOOD)
    assert decide(api, held, "retry", confirmShrinking=True)["status"] == "succeeded"
    assert api.deliver(pipeline, FILE.replace("many", "20").replace("few", "30"))["status"] == "succeeded"


def lines(ids, bad=(), seats=1):
    return "id,code,seats\n" + "".join(f"{id},a,{'many' if id in bad else seats}\n" for id in ids)


@pytest.mark.parametrize(
    ("destination", "following"),
    [
        ({"mode": "replace_window", "windowColumn": "id"}, [11, 12]),
        ({"mode": "replace"}, range(1, 10)),
        ({"mode": "replace"}, [11, 12, 13]),
    ],
    ids=["a small new window", "nearly the same rows", "few other rows"],
)
def test_a_real_small_delivery_is_not_taken_for_the_rejected_rows(api, pipeline_with, destination, following):
    pipeline = pipeline_with(destination=destination)
    if (first := api.deliver(pipeline, lines(range(1, 11), bad=range(1, 7))))["status"] != "succeeded":
        assert decide(api, first, "retry", goodRowsOnly=True)["counts"]["rowsLoaded"] == 4
    assert api.deliver(pipeline, lines(following, seats=2))["status"] == "succeeded"


@pytest.mark.parametrize("further", [[(1, "a", 10), (4, "d", 40), (5, "e", 55)], [(n, "z", 1) for n in range(20)]])
def test_a_whole_delivery_that_is_typed_into_the_workbook_does_not_load_beside_the_old_one(
    api, pipeline_with, table, further
):
    pipeline = pipeline_with()
    book = corrected(api, api.deliver(pipeline, FILE))
    for row in further:
        book.active.append([None, *map(str, row)])
    assert "looks like a whole delivery" in refusal(api, pipeline, saved(book))["detail"]
    assert table() == GOOD


def test_a_pasted_row_is_known_although_its_cell_was_edited_since(api, pipeline_with, table):
    pipeline = pipeline_with(errorConfig={"errorThreshold": 0})
    fixes = {"cells": [{"row": 2, "column": "seats", "value": "11"}]}
    book = corrected(api, decide(api, api.deliver(pipeline, FILE), "retry", fixes=fixes))
    book.active.append([None, "1", "a", "10"])
    api.deliver(pipeline, saved(book))
    assert table() == [(1, "a", 11), *ALL[1:]]


@pytest.mark.parametrize(
    ("row", "rewritten"),
    [("2,007,20", "2,7,20"), ("2,1234567890123456789,20", "2,1.23457E+18,20"), ("2,008,20,x", "2,8,20")],
    ids=["a repeated key", "a bad cell", "a malformed row"],
)
def test_what_a_spreadsheet_does_to_an_untouched_row_does_not_load_it(api, pipeline_with, table, row, rewritten):
    pipeline = pipeline_with([COLUMNS[0], {"key": "code", "unique": True, "maxLength": 12}, COLUMNS[2]])
    first = api.deliver(pipeline, f"id,code,seats\n1,007,10\n{row}\n3,c,30\n4,d,40\n")
    content, delivered = download(api, first, "csv").content, row.removesuffix(",x").encode()
    assert delivered in content
    api.deliver(pipeline, content.replace(delivered, rewritten.encode()))
    assert table("id") == [(1,), (3,), (4,)]


def test_rows_without_references_are_not_paired_by_chance_where_a_column_is_gone(api, pipeline_with, table):
    pipeline = pipeline_with()
    book = corrected(api, api.deliver(pipeline, FILE))
    book.active.delete_rows(1, 3)
    for row in (["seats"], ["30"], ["20"]):
        book.active.append(row)
    assert refusal(api, pipeline, saved(book))["code"] == "correction_unusable"


def test_sending_rows_back_needs_the_right_to_fix(api, pipeline_with, table):
    pipeline = pipeline_with()
    content = saved(corrected(api, api.deliver(pipeline, FILE)))
    token = api.post("/v1/embed-tokens", customerId="default", origin="https://app.example.com", permissions=["upload"])
    assert refusal(api.using(token["accessToken"]), pipeline, content)["code"] == "permission_missing"


def test_a_push_of_corrected_rows_can_be_repeated_under_its_key(api, pipeline_with, table):
    pipeline = pipeline_with(inputConnectorId=api.connector("input", "push", {"secret": "s" * 20}))
    address, headers = f"/v1/connectors/{pipeline['inputConnectorId']}/pushes", {"Authorization": "Bearer " + "s" * 20}
    (first,) = api.http.post(address, content=FILE, headers=headers).json()["executions"]
    content, headers = saved(corrected(api, api.wait(first))), headers | {"Idempotency-Key": "k"}
    once, twice = (api.http.post(address, content=content, headers=headers).json() for _ in range(2))
    api.wait(once["executions"][0])
    assert (twice["deliveryId"], table()) == (once["deliveryId"], ALL)


def test_a_workbook_that_comes_by_mail_reaches_only_its_own_pipeline(api, mailbox, pipeline_with, table):  # noqa: F811
    feed = {"inputConnectorId": api.connector("input", "email", mailbox.config), "source": {"sender": "acme.example"}}
    pipeline, sister = pipeline_with(**feed), api.pipeline(COLUMNS, errorConfig=TOLERANT, **feed)
    mailbox.receive(mail("people.csv", content=FILE.encode()))
    content = saved(corrected(api, run(api, pipeline)))
    for _ in range(2):
        mailbox.receive(mail("back.xlsx", content=content, type="application/zip"))
        assert "holds corrected rows" in run(api, sister)["message"]
        assert table() == ALL
    outcomes = [
        [each["code"] for each in api.get("/v1/executions", pipelineId=one["id"])["results"]]
        for one in (pipeline, sister)
    ]
    assert outcomes == [["already_loaded", "loaded", "loaded"], ["nothing_new", "nothing_new", "loaded"]]


def test_a_workbook_that_is_mailed_to_the_wrong_place_is_named_in_the_notification(api, mailbox, pipeline_with):  # noqa: F811
    content = saved(corrected(api, api.deliver(pipeline_with(), FILE)))
    mailbox.receive(mail("back.xlsx", content=content, type="application/zip"))
    source = api.connector("input", "email", mailbox.config)
    run(api, api.pipeline(COLUMNS, inputConnectorId=source, source={"sender": "acme.example"}))
    failed = Execution.unscoped.get(status="failed")
    assert 'The file "back.xlsx" arrived. The file holds rows that another' in for_contact(failed).text


def test_a_pipeline_with_a_look_up_and_no_model_takes_rules_edits_and_workbooks(api, staff, postgres):
    source, output = api.connector("input", "manual"), api.connector("output", "postgresql", postgres.config)
    postgres.run("create table plans as select 'a' as code, 'Gold' as plan")
    look_up = {"connectionId": output, "tableName": "plans", "sourceField": "code", "lookupField": "code"}
    postgres.run("create table people (id integer, code text, seats integer, plan text)")
    steps = [("db_lookup", look_up), ("load", {"tableName": "people"})]
    api.post(
        "/v1/sdk/import-pipeline",
        name="People",
        source={"connectionId": source, "type": "file"},
        destination={"connectionId": output},
        steps=[{"type": type, "config": config} for type, config in steps],
    )
    pipeline = {"inputConnectorId": source}
    first = api.deliver(pipeline, FILE)
    staff.post(f"/executions/{first['id']}/fix", {"row": 3, "cell-2": "20", "keep": 2})
    api.deliver(pipeline, saved(workbook(api, first, few="30")))
    api.deliver(pipeline, "id,code,seats\n6,a,many\n")
    assert postgres.run("select seats from people order by id") == [(10 * n,) for n in (1, 2, 3, 4, 5, 2)]
