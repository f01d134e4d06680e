import io
from datetime import date

from openpyxl import Workbook

from tests.pipelines.api.conftest import PEOPLE, fault_paths


def preview(api, content, name="people.csv", **fields):
    return api.http.post("/v1/previews", files={"file": (name, content)}, data=fields)


def test_a_preview_shows_the_first_rows_as_text_and_counts_them_all(api):
    shown = preview(api, b"Staff list\n\nzip;name\n00123;\n2;Bo\n3;Cy\n", sampleSize="2").json()
    assert (shown["columns"], shown["rows"]) == (["zip", "name"], [["00123", None], ["2", "Bo"]])
    assert (shown["rowCount"], shown["headerRow"]) == (3, 3)
    assert api.get("/v1/deliveries")["results"] == []


def test_a_sheet_is_chosen_by_its_name(api):
    workbook, file = Workbook(), io.BytesIO()
    workbook.active.append(["cover"])
    sheet = workbook.create_sheet("People")
    sheet.append(["born", "children", "member"])
    sheet.append([date(1990, 2, 1), 2.0, True])
    workbook.save(file)
    assert preview(api, file.getvalue(), "a.xlsx", sheet="People").json()["rows"] == [["1990-02-01", "2", "true"]]
    assert "People" in preview(api, file.getvalue(), "a.xlsx", sheet="Poeple").json()["detail"]


def test_a_preview_says_what_is_wrong(api):
    assert "is empty" in preview(api, b"").json()["detail"]
    assert fault_paths(preview(api, b"a\n1\n", sampleSize="all")) == ["sampleSize"]
    assert preview(api, b"a,b\n1,2\n3,4\n5,6,7\n8,9\n").json()["malformedRows"] == [4]
    assert preview(api, b"a,b\n1,2\n", sampleSize="0").json()["rows"] == []


def suggested(api, tdm, columns, rows=()):
    found = api.post("/v1/mapping-suggestions", tdmId=tdm, columns=columns, rows=list(rows))["mappings"]
    return {mapping["source"]: mapping["target"] for mapping in found}


def test_mappings_are_suggested_even_for_ragged_rows(api):
    rows = [["a@example.com", 36, True, "surplus"], ["b@example.com"], []]
    assert suggested(api, api.tdm(PEOPLE), ["E-Mail", "Alter", "VIP"], rows) == {"E-Mail": "email", "Alter": "age"}


def test_a_confirmed_mapping_is_suggested_again_to_that_customer_only(api, new_key):
    tdm = api.tdm(PEOPLE, shared=True)
    acme, other = (api.using(new_key(api.customer(name))) for name in ("Acme", "Other"))
    acme.pipeline(PEOPLE, tdmId=tdm, mappings=[{"source": "ZZ17", "target": "email"}])
    assert suggested(acme, tdm, ["ZZ17"]) == {"ZZ17": "email"}
    assert suggested(other, tdm, ["ZZ17"]) == {}
