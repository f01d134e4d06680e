import polars as pl
import pytest

from pipelines.engine import pairing, whole_sets
from tests.pipelines.engine.jobs import run, stored, table
from tests.pipelines.engine.test_runner import graph, load, read

PEOPLE = "id,name\n1,Ada\n2,Bo\n,Cy\n4,Di\n"
PETS = "id,name\n1,Cat\n4,Dog\n1,Eel\n,Fox\n9,Gnu\n"
ON_ID = [{"left": "id", "right": "id"}]
PAIRS = [("1", "Ada", "Cat"), ("1", "Ada", "Eel"), ("4", "Di", "Dog")]
LEFT = [*PAIRS[:2], ("2", "Bo", None), (None, "Cy", None), PAIRS[2]]
STRAYS = [(None, None, "Fox"), ("9", None, "Gnu")]


def two_tables(type, options, *between):
    left = between[-1][0] if between else "a"
    return graph(read("a"), read("b"), *between, ("both", type, [left, "b"], options), load("people", "both"))


@pytest.fixture(params=["in memory", "on disk"])
def blocks(request, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr(whole_sets, "BLOCK_BYTES", 1)
        monkeypatch.setattr(pairing, "_MOST_PAIRS", 2)


@pytest.mark.parametrize(
    ("how", "rows"),
    [
        ("inner", PAIRS),
        ("left", LEFT),
        ("right", PAIRS + STRAYS),
        ("full", LEFT + STRAYS),
        ("semi", [("1", "Ada"), ("4", "Di")]),
        ("anti", [("2", "Bo"), (None, "Cy")]),
    ],
)
def test_each_kind_of_join_accounts_for_the_rows_of_both_tables(database, blocks, how, rows):
    outcome = run(two_tables("join_tables", {"how": how, "keys": ON_ID}), [table(PEOPLE, 3), table(PETS, 2)], database)
    assert (outcome.code, outcome.counts["read"], stored(database)) == ("loaded", 9, rows)


def test_a_cross_join_pairs_all_rows(database, blocks):
    run(two_tables("join_tables", {"how": "cross"}), ["x\n1\n2\n", "y\na\nb\n"], database)
    assert stored(database) == [("1", "a"), ("1", "b"), ("2", "a"), ("2", "b")]


def test_a_look_up_rejects_an_ambiguous_key_and_counts_only_the_delivery(database, blocks):
    definition = two_tables("look_up", {"keys": ON_ID, "fields": {"pet": "name"}})
    outcome = run(definition.model_copy(update={"error_threshold": 50}), [PEOPLE, table(PETS, 2)], database)
    assert stored(database) == [("2", "Bo", None), (None, "Cy", None), ("4", "Di", "Dog")]
    assert (outcome.counts, outcome.errors) == ({"read": 4, "loaded": 3, "rejected": 1}, [(2, "id", "1")])


def test_a_corrected_row_is_looked_up_by_itself_but_never_joined_by_itself(database):
    child = {"only_rows": pl.Series([5])}
    run(two_tables("look_up", {"keys": ON_ID, "fields": {"pet": "name"}}), [PEOPLE, PETS], database, **child)
    assert stored(database) == [("4", "Di", "Dog")]
    outcome = run(two_tables("join_tables", {"keys": ON_ID}), [PEOPLE, PETS], database, **child)
    assert outcome.code == "needs_whole_delivery"


@pytest.mark.parametrize(("type", "key"), [("integer", "7"), ("decimal", "7"), ("date", "2031-02-03")])
def test_text_is_read_as_the_type_of_the_key_that_it_meets(database, type, key):
    typed = ("typed", "convert", ["a"], {"conversions": [{"column": "id", "type": type}]})
    other = "id,found\n007.0,yes\n2031-02-03,yes\nnone,no\n7.5,no\n"
    run(two_tables("look_up", {"keys": ON_ID}, typed), [f"id\n{key}\n", other], database)
    assert stored(database) == [(key, "yes")]


def test_a_look_up_writes_over_no_column(database):
    assert run(two_tables("look_up", {"keys": ON_ID}), [PEOPLE, PETS], database).code == "column_clash"


def test_tables_are_appended_by_name_or_by_position(database):
    run(two_tables("union", {}), ["id,name\n1,Ada\n", "City,ID\nRome,2\n"], database)
    assert stored(database) == [("1", "Ada", None), ("2", None, "Rome")]
    by_position = two_tables("union", {"by": "position"})
    run(by_position, ["id,name\n3,Cy\n", "a,b\n4,Di\n"], database)
    assert stored(database)[2:] == [("3", "Cy", None), ("4", "Di", None)]
    assert run(by_position, ["id,name\n3,Cy\n", "name,key\nEd,5\n"], database).code == "columns_out_of_order"
    assert run(by_position, ["id,name\n3,Cy\n", "a\n4\n"], database).code == "inputs_differ"


@pytest.mark.parametrize("size", [1, 2, 100])
def test_numbers_meet_whatever_their_batches_made_of_them(database, blocks, size):
    functions = ["sum", "avg", "min", "max", "median"]
    aggregates = [{"name": name, "function": name, "column": "n"} for name in functions]
    aggregates.append({"name": "once", "function": "sum", "column": "n", "distinct": True})
    definition = graph(
        read("a"),
        ("key", "compute", ["a"], {"columns": [{"name": "k", "expression": "k * 1"}]}),
        ("sums", "group", ["key"], {"keys": ["k"], "aggregates": aggregates}),
        ("order", "sort", ["sums"], {"by": [{"column": "k"}]}),
        load("people", "order"),
    )
    content = "k,n\n1,10\n1.0,10\n1.00,0.125\n2.5,9007199254740993\n1,9.5\n2.50,\n2.5,9007199254740992\n"
    assert run(definition, table(content, size), database).counts == {
        "read": 7,
        "loaded": 2,
        "merged": 5,
    }
    first, second = stored(database)
    assert first == ("1", "29.625", "7.40625", "0.125", "10", "9.75", "19.625")
    assert (second[1], second[3], second[4]) == ("18014398509481985", "9007199254740992", "9007199254740993")
