import polars as pl
import pytest

from config.core.errors import Invalid
from config.core.sources import FAULT, native_mask
from pipelines.dialects.mapped import Mapping, RowFilter
from pipelines.dialects.transformations import TRANSFORMATIONS
from tests.pipelines.engine.jobs import computed, mapped, run, stored, table


@pytest.mark.parametrize(
    ("transformation", "cells", "expected"),
    [
        ({"type": "trim"}, [" a b\xa0", "  ", None], ["a b", None, None]),
        ({"type": "letter_case", "case": "title"}, ["ADA king-noel", None], ["Ada King-Noel", None]),
        ({"type": "letter_case", "case": "upper"}, ["åda"], ["ÅDA"]),
        ({"type": "pad", "length": 3, "padChar": "0"}, ["7", None, "1234"], ["007", None, "bad"]),
        ({"type": "pad", "length": 3, "side": "right", "truncate": True}, ["7", "1234"], ["7  ", "123"]),
        ({"type": "replace", "find": ".", "replaceWith": "$1"}, ["a.b.", "c"], ["a$1b$1", "c"]),
        ({"type": "replace", "find": "a", "replaceWith": "$"}, ["a", "A"], ["$", "A"]),
        ({"type": "replace", "find": "N/A", "ignoreCase": True}, ["n/a", None], [None, None]),
        ({"type": "replace", "find": r"(\d)-(\d)", "replaceWith": "$2nd $$1", "regex": True}, ["1-2"], ["2nd $1"]),
        ({"type": "extract", "pattern": r"#(\d+)"}, ["Order #42", "none", None], ["42", "bad", None]),
        ({"type": "extract", "pattern": r"\d*"}, ["42b", "b"], ["42", "bad"]),
        ({"type": "split"}, [" Ada  King Noel", "Lin", None], ["Ada", "Lin", None]),
        ({"type": "split", "part": 2, "rest": True}, ["Ada  King Noel", "Lin"], ["King Noel", None]),
        ({"type": "split", "separator": ",", "part": -2}, ["a, b, c", "a"], ["b", None]),
        ({"type": "split", "separator": "|", "part": -2, "rest": True}, ["a|b|c", "a"], ["b|c", None]),
        ({"type": "constant", "value": "x"}, ["a", None], ["x", "x"]),
        ({"type": "default", "value": "x"}, ["a", " ", None], ["a", "x", "x"]),
        ({"type": "value_mapping", "values": {"Tech": "IT", "-": ""}}, [" TECH", "Art", "-"], ["IT", "Art", None]),
        ({"type": "formula", "expression": "value || value"}, ["ab", None], ["abab", None]),
    ],
)
def test_each_transformation(transformation, cells, expected):
    assert computed({"cell": cells}, [transformation], "cell")[1] == expected


def test_transformations_apply_in_order_and_a_bad_cell_names_its_source():
    steps = [{"type": "split", "part": -1}, {"type": "replace", "find": "#"}]
    result, values = computed("Ref\nOrder #12\nOrder #x\n", steps, "Ref", type="integer")
    assert values == ["12", "bad"]
    assert result.errors.select("row", "column", "source", "value").rows() == [(3, "result", "Ref", "Order #x")]


def test_join_skips_empty_cells_and_loads_only_the_models_columns(database):
    join = {"type": "join", "columns": ["middle", "LAST"], "separator": ", "}
    definition = mapped(["name"], mappings=[{"source": "First", "target": "name", "transformations": [join]}])
    run(definition, "First,Middle,Last\nAda, ,King\n,,Lin\n,,\n", database)
    assert stored(database) == [("Ada, King",), ("Lin",), (None,)]


def test_a_column_that_only_a_transformation_reads_must_be_there():
    result, _ = computed("First,Lsat\nAda,King\n", [{"type": "join", "columns": ["Last"]}], "First")
    assert (result.report.status, result.report.code) == ("needs_review", "missing_column")
    assert 'no column "Last". The closest is "Lsat"' in result.report.message


def test_a_workbook_number_stays_beyond_doubt_through_transformations_that_keep_it():
    sample = table({"n": ["1.234", None]})
    sample.frame = sample.frame.with_columns(pl.Series(native_mask("n"), [True, False]))
    result, values = computed(sample, [{"type": "trim"}, {"type": "default", "value": "0"}], "n", type="decimal")
    assert (result.report.questions, values) == ([], ["1.234", "0"])


def test_text_that_multiplies_itself_is_stopped():
    result, _ = computed({"a": ["a" * 100]}, [{"type": "replace", "find": "a", "replaceWith": "a" * 2000}] * 3, "a")
    assert result.report.code == "text_too_large"


@pytest.mark.parametrize(
    ("mapping", "path", "words"),
    [
        ({"transformations": [{"type": "trimm"}]}, "transformations[0]", 'Did you mean "trim"'),
        ({"transformations": [{"type": ["trim"]}]}, "transformations[0]", "There is no transformation"),
        ({"transformations": [{"type": "pad"}]}, "transformations[0].length", "required"),
        ({"transformations": [{"type": "trim", "column": "b"}]}, "transformations[0].column", "not known"),
        ({"transformations": [{"type": "split", "part": 0}]}, "transformations[0].part", "first part is 1"),
        ({"transformations": [{"type": "extract", "pattern": "("}]}, "transformations[0].pattern", "not a usable"),
        (
            {"transformations": [{"type": "replace", "find": "a", "replaceWith": "$1", "regex": True}]},
            "transformations[0]",
            "no group 1",
        ),
        (
            {"transformations": [{"type": "value_mapping", "values": {"a": "1", "A": "2"}}]},
            "transformations[0].values",
            "listed twice",
        ),
        ({"transformations": [{"type": "trim"}] * 21}, "transformations", "20"),
        ({"source": None, "transformations": [{"type": "trim"}]}, "", "Choose a source column"),
    ],
)
def test_a_faulty_transformation_is_refused_at_its_place(mapping, path, words):
    with pytest.raises(Invalid) as refusal:
        Mapping.parse({"source": "a", "target": "a"} | mapping)
    (fault,) = refusal.value.faults
    assert fault.path == path
    assert words in fault.message


def test_forms_get_a_title_for_every_option():
    assert {name for name, kind in TRANSFORMATIONS.items() if not kind.needs_source} == {"constant", "formula"}
    for kind in TRANSFORMATIONS.values():
        assert all(field.title and name != "column" for name, field in kind.options_model.model_fields.items())


ORDERS = "id,Kind\n1, Sale\n2,refund\n3,\n"


@pytest.mark.parametrize(
    ("operator", "value", "kept"),
    [
        ("equals", "SALE", "1"),
        ("not_equals", "sale", "23"),
        ("contains", "FUN", "2"),
        ("not_contains", "fun", "13"),
        ("is_empty", None, "3"),
        ("is_not_empty", None, "12"),
        ("formula", "value <> 'refund' AND id > 1", "3"),
    ],
)
def test_each_filter(database, operator, value, kept):
    outcome = run(mapped(["id"], filters=[{"column": "kind", "operator": operator, "value": value}]), ORDERS, database)
    assert stored(database) == [(id,) for id in kept]
    assert outcome.counts == {"read": 3, "loaded": len(kept), "filtered": 3 - len(kept)}


def test_a_filtered_row_raises_no_errors_but_one_that_cannot_be_judged_is_rejected(database):
    filters = [{"operator": "formula", "value": text} for text in ('"Qty" > 0', "id <> 'Total'")]
    definition = mapped([{"key": "id", "type": "integer"}], filters=filters, threshold=100)
    outcome = run(definition, "id,Qty\n1,2\n2,0\n3,many\nTotal,lots\n", database)
    assert outcome.counts == {"read": 4, "loaded": 1, "filtered": 2, "rejected": 1}
    assert outcome.errors == [(4, "Qty", "many")]


def test_a_malformed_row_is_not_filtered_on_cells_that_may_have_slipped(database):
    source = table(ORDERS)
    source.frame = source.frame.with_columns(pl.Series(FAULT, [None, "Too many cells.", None]))
    definition = mapped(["id"], filters=[{"column": "Kind", "operator": "equals", "value": "sale"}], threshold=100)
    assert run(definition, source, database).counts == {"read": 3, "loaded": 1, "filtered": 1, "rejected": 1}


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"operator": "equals", "value": "a"}, "Choose the column"),
        ({"column": "a", "operator": "contains"}, "Give the value"),
        ({"operator": "formula", "value": "value = 1"}, "Choose the column"),
        ({"operator": "formula", "value": '"a" + 1'}, "true or false is needed"),
    ],
)
def test_an_incomplete_filter_is_refused(rule, words):
    with pytest.raises(Invalid, match=words):
        RowFilter.parse(rule)
