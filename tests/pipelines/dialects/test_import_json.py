import pytest

from config.core.errors import Invalid
from pipelines.dialects.import_json import ImportPayload
from pipelines.engine.preview import preview
from tests.pipelines.engine.jobs import built_in, run, stored, table

LOAD = {"type": "load", "config": {"tableName": "people"}}


@pytest.fixture
def translated(api, acme):
    owner = {"customerId": acme().customer.pk}
    payload = {
        "name": "People",
        "source": {"connectionId": api.connector("input", "manual", **owner), "type": "file"},
        "destination": {"connectionId": api.connector("output", "sqlite", **owner)},
        "errorConfig": {"errorThreshold": 100},
    }
    return lambda *steps: ImportPayload.parse(payload | {"steps": steps}).translate(acme()).definition


def step(type, *rules, **config):
    rules = [{"field": "a", "rule": rule, "params": params} for rule, params in rules]
    return {"type": type, "config": {"rules": rules, **config}}


# The step, the rule and its params, the cells, and what is loaded of them.
RULES = [
    ("transform", "to_integer", {}, ["12.0", "1.5"], ["12"]),
    ("transform", "to_decimal", {"scale": 2}, ["1.5", "1.5555"], ["1.5"]),
    ("transform", "to_date", {"format": "%m/%d/%Y"}, ["01/02/2024", "13/01/2024"], ["2024-01-02"]),
    ("transform", "to_boolean", {}, ["Yes", "perhaps"], ["true"]),
    ("transform", "to_string", {}, ["007"], ["007"]),
    ("transform", "pad_trim", {"length": 3, "padChar": "0"}, [" 7", "1234"], ["007"]),
    ("transform", "uppercase", {}, ["a"], ["A"]),
    ("transform", "lowercase", {}, ["A"], ["a"]),
    ("transform", "trim", {}, [" a "], ["a"]),
    ("validate", "not_null", {}, ["a", None], ["a"]),
    ("validate", "regex", {"pattern": r"^\d$"}, ["1", "a"], ["1"]),
    ("validate", "range", {"min": 2, "max": 10}, ["1", "9", "11"], ["9"]),
    ("validate", "range", {"max": 1, "level": "warning"}, ["2"], ["2"]),
    ("validate", "min_length", {"length": 2}, ["a", "ab"], ["ab"]),
    ("validate", "max_length", {"max": 1}, ["a", "ab"], ["a"]),
    ("validate", "email", {}, ["a@example.com", "a@"], ["a@example.com"]),
    ("quality", "deduplicate", {}, ["a", "a", None, None], ["a", None, None]),
]


def test_each_rule(translated, tmp_path):
    for number, (type, rule, params, cells, loaded) in enumerate(RULES):
        database = built_in(tmp_path / str(number))
        run(translated(step(type, (rule, params)), LOAD), {"a": cells}, database)
        assert (rule, [cell for (cell,) in stored(database)]) == (rule, loaded)


def test_a_preview_renames_keeps_other_columns_and_reports_the_original_cell(translated):
    rename = step("transform", ("trim", {}), ("to_integer", {}), fieldMappings=[{"source": "Age", "target": "a"}])
    result = preview(translated(rename, LOAD, {"type": "reconcile"}), table({"Age": ["1", " x"], "b": ["u", "v"]}), {})
    assert result.rows.select("a", "b").rows() == [(1, "u"), (None, "v")]
    assert result.errors.select("row", "column", "source", "value").rows() == [(3, "a", "Age", " x")]


def test_a_delivery_that_does_not_suit_the_steps_awaits_review(translated):
    rename = step("transform", fieldMappings=[{"source": "b", "target": "a"}])
    assert preview(translated(rename, LOAD), table("a,b\n1,2\n"), {}).report.code == "column_clash"
    assert (
        preview(translated(step("transform", ("trim", {})), LOAD), table("b\n1\n"), {}).report.code == "missing_column"
    )


def test_all_faults_are_named_at_once_each_at_its_place(translated):
    twice = [{"source": source, "target": "a"} for source in "bc"]
    with pytest.raises(Invalid) as refusal:
        translated(
            {"type": "reconcile"},
            {"type": "source"},
            {"type": "tranform"},
            step("transform", ("to_int", {}), ("to_date", {"format": "%Q"}), ("pad_trim", {}), fieldMappings=twice),
            step("validate", ("regex", {"pattern": "("}), ("range", {}), ("range", {"min": 2, "max": 1})),
            step("validate", ("min_length", {"length": True}), ("not_null", {"strict": 1}), ("trim", {})),
            {"type": "load", "config": {"tableName": "headrace_ledger"}},
            {"type": "headrace_load", "config": {"connector": "another's", "tableName": "people"}},
            {"type": "headrace_where", "config": {"condition": "a >"}},
            {"type": "load", "config": {"tableName": "people", "mode": "upsert"}},
            {"type": "load", "config": {"tableName": "people", "connectionId": "gone"}},
            {"type": "headrace_distinct"},
        )
    assert [fault.path.removeprefix("steps") for fault in refusal.value.faults] == [
        "[0].config",
        "[1].config",
        "[2].type",
        "[3].config.fieldMappings[1].target",
        "[3].config.rules[0].rule",
        "[3].config.rules[1].params.format",
        "[3].config.rules[2].params.length",
        "[4].config.rules[0].params.pattern",
        "[4].config.rules[1].params",
        "[4].config.rules[2].params",
        "[5].config.rules[0].params.length",
        "[5].config.rules[1].params.strict",
        "[5].config.rules[2].rule",
        "[6].config.tableName",
        "[7].type",
        "[8].config.condition",
        "[9].config",
        "[10].config.connectionId",
        "[11].config",
    ]


def test_a_pipeline_needs_one_load_for_each_table(translated):
    with pytest.raises(Invalid, match='needs a "load" step'):
        translated()
    with pytest.raises(Invalid, match="same table"):
        translated(LOAD, LOAD)
