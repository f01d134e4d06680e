"""Lines of totals and further sheets, through the front doors."""

import io
import json

import openpyxl
import pytest

from tests.pipelines.drift.conftest import now
from tests.pipelines.drift.test_documents import OLD, TOWNS, pipeline  # noqa: F401
from tests.support.visitor import Visitor

COLUMNS = [{"key": "name"}, {"key": "kind"}, {"key": "amount", "type": "decimal"}]
HEADER = ["name", "kind", "amount"]
SALES = "name,kind,amount\na,x,1\nb,y,2\n"


def workbook(hidden=(), **sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def month(*amounts):
    return [HEADER, *(["a", "x", amount] for amount in amounts), ["Total", None, sum(amounts)]]


def offered(execution):
    return [each["fileOptions"] for each in execution["repair"]["readings"]]


def test_totals_that_first_come_in_a_later_delivery_are_left_out(api, output, postgres):
    sales = api.pipeline(COLUMNS, output)
    api.deliver(sales, SALES)
    later = api.deliver(sales, "name,kind,amount\nTotal,x,10\nd,y,20\nTotal,,30\n")
    assert later["message"] == "2 rows loaded, 1 filtered out. Row 4 is a line of totals, and was left out."
    assert postgres.run("select sum(amount) from people") == [(33,)]


@pytest.mark.parametrize(("label", "loaded"), [("It is a line of totals", 2), ("It is a record", 3)])
def test_a_doubtful_line_is_asked_about_once(api, staff, output, label, loaded):
    sales = api.pipeline(COLUMNS, output)
    held = api.deliver(sales, SALES + "Total,,9\n")
    assert (held["status"], held["code"]) == ("needs_review", "doubtful_totals")
    visitor = Visitor(staff).open(f"/executions/{held['id']}")
    assert label in visitor.text
    assert f"{loaded} rows loaded" in visitor.post(f"{visitor.path}/repair", {"reading": label}).text
    assert api.deliver(sales, SALES + "Total,,8\n")["counts"]["rowsLoaded"] == loaded
    assert api.deliver(sales, SALES + "Total,,3\n")["counts"]["rowsLoaded"] == 2


def test_a_doubtful_line_that_a_filter_takes_holds_nothing(api, output):
    sales = api.pipeline(COLUMNS, output, filters=[{"column": "kind", "operator": "is_not_empty"}])
    assert api.deliver(sales, SALES + "Total,,9\n")["message"] == "2 rows loaded, 1 filtered out."


def test_subtotals_wait_for_a_row_filter(api, output):
    sales = api.pipeline(COLUMNS, output)
    held = api.deliver(sales, SALES + "Subtotal,,3\nc,x,4\nd,y,5\nSubtotal,,9\nTotal,,12\n")
    assert (held["code"], offered(held)) == ("subtotals", [{"totals": "load"}])
    api.http.patch(f"/v1/pipelines/{sales['id']}", json={"filters": [{"column": "kind", "operator": "is_not_empty"}]})
    assert api.wait(api.post(f"/v1/executions/{held['id']}/retry"))["message"] == "4 rows loaded, 3 filtered out."


def test_sheets_with_the_same_columns_wait_for_a_choice(api, output, postgres, accept):
    sales = api.pipeline(COLUMNS, output)
    notes = [["code", "meaning"], ["x", "extra"]]
    held = api.deliver(sales, workbook(Jan=month(1, 2), Codes=notes, Feb=month(10, 20)))
    api.deliver(sales, workbook(Mar=month(100), Apr=month(200)))
    assert held["code"] == "several_sheets"
    assert offered(held) == [{"allSheets": True}, {"sheet": "Jan"}, {"sheet": "Feb"}]
    assert api.http.post(f"/v1/executions/{held['id']}/repair", json={}).status_code == 400

    first, second = accept(held, fileOptions={"allSheets": True})
    assert first["message"].startswith('4 rows loaded, 2 filtered out. Rows 4 of "Jan", 4 of "Feb" are totals')
    assert (len(first["warnings"]), second["warnings"]) == (1, [])
    assert first["warnings"][0].endswith(': "Codes".')
    assert api.deliver(sales, SALES)["status"] == "succeeded"
    assert postgres.run("select sum(amount) from people") == [(336,)]


def test_other_hidden_and_empty_sheets_hold_nothing(api, output):
    content = workbook(["Old"], Jan=month(1, 2), Feb=[HEADER], Old=month(5), Names=[["name"], ["a"]])
    (warning,) = api.deliver(api.pipeline(COLUMNS, output), content)["warnings"]
    assert warning.endswith(': "Names".')


@pytest.mark.parametrize(
    ("content", "second"),
    [
        (json.dumps({"a": [{"n": 1}, {"n": 2}], "b": [{"n": 3}], "links": [{"to": "x"}]}), "b"),
        ("<r><a><n>1</n></a><a><n>2</n></a><bs><b><n>3</n></b></bs></r>", "r/bs/b"),
        ("<table><tr><td>n<tr><td>1<tr><td>2</table><table><tr><td>n<tr><td>3</table>", "Table 2"),
    ],
    ids=["json", "xml", "html"],
)
def test_lists_and_tables_are_chosen_like_sheets(api, output, postgres, accept, content, second):
    held = api.deliver(api.pipeline([{"key": "n"}], output), content)
    assert offered(held)[2:] == [{"sheet": second}]
    accept(held, fileOptions={"allSheets": True})
    assert postgres.run("select n from people") == [("1",), ("2",), ("3",)]


def test_import_json_and_yaml_remember_the_choice(api, pipeline, accept):  # noqa: F811
    def delivery(first):
        sheets = {town: [OLD.split(","), [first + place, "a@example.com", town]] for place, town in enumerate(TOWNS)}
        return api.deliver(pipeline, workbook(**sheets))

    (replay,) = accept(delivery(20), fileOptions={"sheet": "Lima"})
    assert [each["message"] for each in (replay, delivery(30))] == ["1 row loaded."] * 2
    assert now(api, pipeline)["fileOptions"]["sheet"] == "Lima"


def test_the_wizard_offers_the_same_choices(staff):
    content = workbook(Jan=month(1, 2), Feb=[*month(10, 20)[:-1], ["Total", None, 31]])
    visitor = Visitor(staff).post("/wizard").send(name="Sales").send().upload(content)
    assert "Several sheets have these columns" in visitor.text
    assert "Row 4 is a line of totals" in visitor.text
    visitor.post(visitor.path, {"refresh": "sheet", "sheet": "*"})
    visitor.post(visitor.path, {"refresh": "totals", "totals": "leave_out"})
    assert "Several sheets" not in visitor.text
    assert "4 rows loaded, 2 filtered out." in visitor.send().send().send().text
