"""The parsers that this project wrote. `EXAMPLES=20000 pytest tests/test_fuzzing.py` makes a long run."""

import os
import re
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from config.core.errors import HeadraceError, Invalid
from config.core.placeholders import fill, placeholders_in
from config.core.sources import ROW
from connectors.formats.reading import open_table
from connectors.formats.sample import take_sample
from pipelines.dialects.yaml.graph import Graph
from pipelines.dialects.yaml.text import YamlText
from pipelines.variables import evaluate

fuzzed = settings(
    max_examples=int(os.environ.get("EXAMPLES", 100)), deadline=None, suppress_health_check=list(HealthCheck)
)


def joined(*parts, most=12):
    return st.lists(st.sampled_from(parts), max_size=most).map("".join)


ATOMS = st.sampled_from(
    [
        *(f"datetime.{name}" for name in ("date", "datetime", "time", "timedelta", "timezone", "UTC")),
        *("datetime.date.today()", "datetime.datetime.now()", "last_success", "str", "int", "None", "b'a'", "1j"),
        *(
            "0",
            "1",
            "31",
            "2031",
            "1e999",
            "9" * 30,
            "'%Y'",
            "'%s%z%c'",
            "'%Y%Y'",
            "'2031-01-01'",
            "'\\0'",
            "'\\ud800'",
        ),
    ]
)
NAMES = st.sampled_from(
    [
        "strftime",
        "replace",
        "date",
        "time",
        "strptime",
        "astimezone",
        "combine",
        "fromtimestamp",
        "fromordinal",
        "isocalendar",
        "isoformat",
        "timestamp",
        "tzinfo",
        "now",
        "utc",
        "min",
        "days",
        "week",
        "year",
        "total_seconds",
        "fromisoformat",
    ]
)
KEYWORDS = st.sampled_from(["", "", "", "day=", "days=", "tz=", "tzinfo=", "year=", "format=", "**", "self="])


def grown(inner):
    arguments = st.lists(st.builds("{}{}".format, KEYWORDS, inner), max_size=3).map(", ".join)
    return st.one_of(
        st.builds("({}).{}".format, inner, NAMES),
        st.builds("({}).{}({})".format, inner, NAMES, arguments),
        st.builds("{}({})".format, inner, arguments),
        st.builds("({} {} {})".format, inner, st.sampled_from(["+", "-", "*", "//", "%"]), inner),
    )


@fuzzed
@given(st.recursive(ATOMS, grown, max_leaves=6) | st.text(max_size=20))
def test_an_expression_gives_a_line_of_text_or_a_reason(expression):
    try:
        value = evaluate(expression, datetime(2031, 3, 30, 2, 30, tzinfo=ZoneInfo("Europe/Berlin")))
    except ValueError as error:
        value = str(error)
        assert value.endswith(".")
    assert b"\0" not in value.encode()


@fuzzed
@given(joined("{{", "}}", "{", "}", " ", "a", "b", "-", "\\1", "é", "\n"), st.text(max_size=6))
def test_the_placeholders_that_saving_checks_are_those_that_a_run_fills(text, value):
    names = [name for _, name in placeholders_in({"key": [text]})]
    filled = fill(text, dict.fromkeys(names, f"<{value}>"))
    assert filled.count(f"<{value}>") >= len(names)
    assert names or filled == text


YAML_PARTS = [
    "{{env:A}}",
    "{{env:",
    "((step:A))",
    "((step:",
    "{{a:b}}",
    "}}",
    "))",
    ": ",
    "- ",
    "&x",
    "*x",
    *"'\"\n #[]",
]


@fuzzed
@given(joined(*YAML_PARTS))
@example("{{env:A}}")
def test_a_yaml_placeholder_is_filled_or_refused_and_never_changes_the_document(value):
    text = f"name: a\nsteps:\n  A:\n    action: READ_FILES\n    options:\n      extension: csv\n      location: {value}"
    with suppress(Invalid):
        graph = Graph(YamlText(text), {"A": "x\nname: b"}, {"a:b": "'\nname: b"})
        assert graph.outline.name != "b"


CELLS = st.sampled_from(
    ["", " ", "id", "name", "Total", "1", "2.5", "2031-01-01", "# note", "Report for May", "é", "-"]
)


@fuzzed
@given(st.lists(st.lists(CELLS, min_size=1, max_size=5), max_size=8))
def test_whichever_row_is_taken_for_the_header_every_row_below_it_is_read(tmp_path, rows):
    (path := tmp_path / "rows.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    with suppress(HeadraceError), open_table(path, path.name) as table:
        read = set(take_sample(table, None).frame[ROW])
        filled = {number for number, row in enumerate(rows, 1) if re.search(r"\S", "".join(row))}
        assert {number for number in filled if number > (table.header_row or 0)} <= read
        assert len(set(table.columns)) == len(table.columns)
