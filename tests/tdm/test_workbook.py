import io
from datetime import date

from openpyxl import load_workbook

COLUMNS = [
    {"key": "zip", "label": "=Postcode", "required": True, "description": "With its zeros.\a"},
    {"key": "plan", "label": "Plan", "type": "category", "options": ["Free", "Pro"]},
    {"key": "since", "label": "Date", "type": "date"},
    {"key": "until", "label": "Date", "type": "date"},
]


def test_a_customer_fills_in_the_blank_workbook_and_it_maps_and_loads(api, postgres):
    tdm = api.tdm(COLUMNS, name="Plans 2031/32")
    response = api.http.get(f"/v1/tdms/{tdm}/workbook")
    assert "Plans 2031-32.xlsx" in response.headers["Content-Disposition"]
    workbook, filled = load_workbook(io.BytesIO(response.content)), io.BytesIO()
    sheet = workbook.active
    assert (sheet["A1"].data_type, sheet.column_dimensions["A"].number_format) == ("s", "@")
    assert "required" in sheet["A1"].comment.text
    assert [rule.formula1 for rule in sheet.data_validations.dataValidation] == ["Lists!$A$1:$A$2"]
    sheet.append(["02134", "Pro", date(2024, 2, 1), date(2025, 2, 1)])
    workbook.save(filled)

    preview = api.http.post("/v1/previews", files={"file": ("plans.xlsx", filled.getvalue())}).json()
    suggested = api.post("/v1/mapping-suggestions", tdmId=tdm, columns=preview["columns"], rows=preview["rows"])
    mappings = [{"source": found["source"], "target": found["target"]} for found in suggested["mappings"]]
    pipeline = api.pipeline([], api.connector("output", "postgresql", postgres.config), tdmId=tdm, mappings=mappings)
    api.deliver(pipeline, filled.getvalue(), "plans.xlsx")
    assert postgres.run("select * from plans_2031_32") == [("02134", "Pro", date(2024, 2, 1), date(2025, 2, 1))]
