import json

from tests.connectors.formats.conftest import xlsx


def test_long_sheets_are_compared_by_their_first_rows_and_merged_names(read, monkeypatch):
    monkeypatch.setattr("connectors.formats.xlsx_tops._WORTH_CUTTING_BYTES", 0)

    def add_sheets(book):
        book.active.merge_cells("B1:C1")
        book.active.merge_cells("D1:E1")
        book.copy_worksheet(book.active).title = "Copy"
        book["Copy"].cell(1_000_000, 16_000, "Too far out for a sheet that is read whole")
        book.create_sheet("Codes").append(["code"])
        book["Codes"].append(["x"])
        book.create_sheet("Empty")

    tiers = [[None, "Plan", None, "Actual"], ["id", "net", "tax", "net", "tax"]]
    table = read(xlsx(tiers + [[1, 2, 3, 4, 5]] * 250, add_sheets)).table
    assert table.columns[1] == "Plan net"
    assert table.unread == {"Copy": True, "Codes": False}


def test_lists_that_share_only_an_envelope_are_not_alike(read):
    person, firm = ({"id": 1, "type": "t", "attributes": {name: "x"}} for name in ("name", "title"))
    assert read(json.dumps({"data": [person] * 2, "included": [firm]})).table.unread == {"included": False}
