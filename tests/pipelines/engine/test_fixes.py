import polars as pl
import pytest

from config.core.sources import FAULT, native_mask
from pipelines.engine import records
from pipelines.engine.fixes import Fixes
from tests.pipelines.engine.jobs import computed, mapped, run, stored, table

ID, AGE = {"key": "id", "type": "integer"}, {"key": "age", "type": "integer"}


def cells(column, **by_row):
    return [{"row": int(name[3:]), "column": column, "value": value} for name, value in by_row.items()]


def test_replacements_match_what_arrived_and_a_cell_fix_wins():
    replacements = [{"column": "a", "old": old, "new": new} for old, new in [("x", "y"), ("y", "z"), (None, "0")]]
    fixes = Fixes(cells=cells("a", row3="", row99="far") + cells("gone", row2="1"), replacements=replacements)
    batch = table({"a": ["x", "x", "y", None, "k"]}).frame.with_columns(pl.lit(True).alias(native_mask("a")))
    fixed = fixes.apply(batch)
    assert fixed["a"].to_list() == ["y", None, "z", "0", "k"]
    assert fixed[native_mask("a")].to_list() == [False, False, False, False, True]


def test_records_hold_the_fixed_values_and_dropped_rows_count_as_filtered(database):
    source = table("id,age\n1,old\n2,old\n3,old\n4,4\n", size=2)
    source.frame = source.frame.with_columns(pl.Series(FAULT, [None, None, "Too long.", "Too long."]))
    fixes = Fixes(cells=cells("age", row2="70", row3="older"), dropped_rows=[4], accepted_rows=[5])
    outcome = run(mapped([ID, AGE]), source, database, fixes=fixes, good_rows_only=True)
    assert outcome.counts == {"read": 4, "loaded": 2, "rejected": 1, "filtered": 1}
    assert outcome.errors == [(3, "age", "older")]
    assert outcome.records[records.REJECTED_ROWS]["cells"].to_list() == [["2", "older"]]
    assert stored(database) == [("1", "70"), ("4", "4")]


@pytest.mark.parametrize("size", [1, 10])
def test_a_typed_value_is_read_in_the_columns_spelling_and_cannot_overturn_it(size):
    source = table({"day": ["?", "?", "?", "01/02/2024", "13/02/2024"]}, size)
    fixes = Fixes(cells=cells("day", row2="02/20/2024", row3="02/21/2024", row4="03/04/2024"))
    result, values = computed(source, [], "day", type="date", fixes=fixes)
    assert values == ["bad", "bad", "2024-04-03", "2024-02-01", "2024-02-13"]
    assert (result.report.status, list(result.report.spellings)) == ("needs_review", ["result"])


def test_a_typed_value_settles_no_doubt_and_pins_nothing():
    fixes = Fixes(cells=cells("n", row2="0,5"))
    assert computed({"n": ["?", "1,234"]}, [], "n", type="decimal", fixes=fixes)[0].report.questions
    result, values = computed({"n": ["?", "12"]}, [], "n", type="decimal", fixes=fixes)
    assert (values, result.report.spellings) == (["0.5", "12"], {})


@pytest.mark.parametrize(
    ("columns", "destination"),
    [
        ([ID | {"unique": True}, AGE], {"mode": "append"}),
        ([ID | {"unique": True}, AGE], {"mode": "replace"}),
        ([ID, AGE], {"mode": "upsert", "keyFields": ["id"]}),
    ],
)
def test_a_child_loads_only_its_rows_and_takes_a_key_only_as_the_last_of_an_upsert(database, columns, destination):
    definition = mapped(columns, destination=destination)
    source = table("id,age\n1,x\n1,10\nb,20\n2,x\n3,x\n4,40\n4,x\n", size=3)
    earlier = Fixes(cells=cells("id", row4="2"))
    parent = run(definition, source, database, fixes=earlier, good_rows_only=True)
    fixes = Fixes(
        cells=earlier.cells,
        replacements=[{"column": "age", "old": "x", "new": "9"}, {"column": "id", "old": "1", "new": "01"}],
    )
    child = run(
        definition, source, database, fixes=fixes, earlier_fixes=earlier, only_rows=parent.rejected, good_rows_only=True
    )
    if destination["mode"] == "upsert":
        assert child.counts == {"read": 4, "loaded": 3, "deduplicated": 1}
        assert sorted(stored(database)) == [("1", "10"), ("2", "9"), ("3", "9"), ("4", "9")]
    else:
        assert child.counts == {"read": 4, "loaded": 1, "rejected": 3}
        assert stored(database) == [("1", "10"), ("2", "20"), ("4", "40"), ("3", "9")]
        assert child.errors == [(2, "id", "01"), (5, "id", "2"), (8, "id", "4")]


def test_a_childs_replacement_leaves_the_loaded_rows_keys_alone(database):
    definition = mapped([ID | {"unique": True}, AGE])
    source = "id,age\n1,10\n1,11\n"
    parent = run(definition, source, database, good_rows_only=True)
    fixes = Fixes(replacements=[{"column": "id", "old": "1", "new": "2"}])
    assert run(definition, source, database, fixes=fixes, only_rows=parent.rejected).counts == {"read": 1, "loaded": 1}
    assert stored(database) == [("1", "10"), ("2", "11")]


def test_a_row_that_the_parent_left_out_wins_nothing(database):
    definition = mapped([ID | {"unique": True}, AGE])
    outcome = run(
        definition, "id,age\n1,10\n1,11\n", database, only_rows=pl.Series([3]), earlier_dropped_rows=pl.Series([2])
    )
    assert (outcome.counts, stored(database)) == ({"read": 1, "loaded": 1}, [("1", "11")])
