"""The manual's tables of examples. An example that is added to one needs its result here."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tests.docs.manual import ROOT, quoted, table


@pytest.fixture
def loaded(api, postgres):
    """What a file of one row becomes in the database, by header."""

    def load(cells, columns, **more):
        output = api.connector("output", "postgresql", postgres.config)
        lines = (",".join(f'"{text}"' for text in line) for line in (cells, cells.values()))
        execution = api.deliver(api.pipeline(columns, output, **more), "\n".join(lines))
        assert execution["status"] == "succeeded", (execution["message"], api.errors(execution))
        return list(*postgres.run("select * from people"))

    return load


def test_each_formula_gives_what_its_row_says(loaded):
    formulas = {row["Gives"]: quoted(row["Example"])[0] for row in table("transformations.md", "Example")}
    mappings = [
        {"target": gives, "transformations": [{"type": "formula", "expression": formula}]}
        for gives, formula in formulas.items()
    ]
    cells = {"Qty": "11", "Price": "0.075", "Mobile": "", "Phone": "030 901820", "Ordered": "2031-02-01"}
    results = loaded(cells, [{"key": gives} for gives in formulas], mappings=mappings)
    assert dict(zip(formulas, results, strict=True)) == {
        "The exact product": "0.825",
        "Two decimal places; halves go away from zero": "0.03",
        "The first that is not empty": "030 901820",
        "One of two texts": "bulk",
        "The date 30 days later": "2031-03-03",
    }


def test_each_expression_gives_what_it_is_for(api):
    times = {"now": "2031-03-05T12:00:00Z", "lastSuccess": "1970-01-02T00:00:00Z"}
    assert {
        row["For"]: api.post("/v1/variable-previews", expression=quoted(row["Expression"])[0], **times)["value"]
        for row in table("fetching.md", "Expression")
    } == {
        "Yesterday": "03/04/2031",
        "The end of last month": "2031-02-28",
        "This week's Monday": "2031-03-03",
        "The last success, as Unix time": "86400",
        "The quarter": "Q1",
    }


def at(*time):
    return datetime(2024, 3, 5, *time, tzinfo=UTC)


DAY = date(2024, 3, 5)
# The column's type, the cell in which an example stands, and what the row's examples are read as.
FEATURES = {
    "Thousands marks": ("decimal", "{}", {1234567}),
    "Negatives": ("decimal", "{}", {-5}),
    "Currency": ("decimal", "{}", {5}),
    "Exponents": ("decimal", "{}", {Decimal(1500)}),
    "Numeric": ("date", "{}", {DAY}),
    "Month names, in 20 languages": ("date", "{}", {DAY}),
    "Weekdays, which must be right": ("date", "{}", {DAY}),
    "Times": ("datetime", "2024-03-05 {}", {at(14, 30), at(14, 30, 15), at(14, 30, 15, 250_000)}),
    "Zones": ("datetime", "2024-03-05 12:00 {}", {at(12), at(10), at(11), at(17)}),
}


def test_the_cron_lines_run_on_weekdays_and_on_the_last_day(api):
    (row,) = (row for row in table("schedules.md", "Field") if row["Field"] == "`cron`")
    friday = {"frequency": "CRON", "startsOn": "2031-03-07T10:00"}
    runs = [
        api.post("/v1/schedule-previews", scheduleConfig=friday | {"cron": cron}, count=1)["runs"][0][:16]
        for cron in quoted(row["Meaning"])[1:]
    ]
    assert runs == ["2031-03-10T09:00", "2031-03-31T09:00"]


def test_each_spelling_of_a_number_or_a_time_is_read(loaded):
    shown = [(row["Feature"], text) for row in table("column-types.md", "Examples") for text in quoted(row["Examples"])]
    cells, columns, mappings = {}, [], []
    for number, (feature, text) in enumerate(shown):
        key, (kind, cell, _) = f"c{number}", FEATURES[feature]
        cells[key] = cell.format(text)
        columns.append({"key": key, "type": kind})
        mappings.append({"source": key, "target": key, "format": "DMY" if kind == "date" else None})
    read = {feature: set() for feature in FEATURES}
    for (feature, _), value in zip(shown, loaded(cells, columns, mappings=mappings), strict=True):
        read[feature].add(value)
    assert read == {feature: values for feature, (_, _, values) in FEATURES.items()}


def test_the_types_accept_their_examples_but_not_those_that_they_rule_out(api):
    accepts = {quoted(row["Type"])[0]: quoted(row["Accepts"]) for row in table("column-types.md", "Accepts")}
    kinds = ["integer", "float", "percentage", "boolean", "time", "country", "currency_code"]
    shown = [(kind, text) for kind in kinds for text in accepts[kind]]
    columns = [{"key": f"c{number}", "type": kind} for number, (kind, _) in enumerate(shown)]
    content = ";".join(column["key"] for column in columns) + "\n" + ";".join(text for _, text in shown)
    refused = {value for *_, value in api.errors(api.deliver(api.pipeline(columns), content))}
    assert refused == {"12.5", "inf", "nan", "$", "¥"}


def test_the_lines_of_the_vocabulary_are_taken_from_its_files():
    found = {}
    for row in table("extending.md", "Example line"):
        files, (line,) = quoted(row["Files"])[0], quoted(row["Example line"])
        paths = (ROOT / "tdm/matching/vocabulary").glob(files.replace("/", "/*"))
        lines = [real.replace(",", " ").split() for path in paths for real in path.read_text().splitlines()]
        found[line] = any(set(line.split()) <= set(real) for real in lines)
    assert set(found.values()) == {True}, found


def test_each_path_takes_the_files_that_its_row_says(api, tmp_path):
    names = ["orders-1.CSV", "Orders-2.csv", "incoming/a.xlsx", "incoming/old/b.xlsx", "2031/03/c.csv"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"name\n{name}\n")
    folder = api.connector("input", "folder", {"root": str(tmp_path), "settleSeconds": 0})

    def taken(path):
        request = {"source": {"path": path, "combine": True}, "variables": [{"name": "day", "value": "2031/03"}]}
        preview = api.post("/v1/source-previews", connectorId=folder, **request)
        return sorted(row[preview["columns"].index("name")] for row in preview["rows"])

    paths = [quoted(row["`path`"])[0] for row in table("connectors-files.md", "Matches")]
    assert [*map(taken, paths)] == [names[:1], names[2:4], names[2:3], names[4:]]
