import random
from collections import Counter

import polars as pl
import pytest

from pipelines.engine import keys, records, spool
from pipelines.engine.definition import Definition
from pipelines.engine.fixes import Fixes
from pipelines.engine.preview import dry_run, preview
from tests.pipelines.engine.jobs import mapped, run, stored, table

ID, AGE = {"key": "id", "type": "integer"}, {"key": "age", "type": "integer"}
DAY = {"key": "day", "type": "date"}


def graph(*steps, threshold=100):
    """Each step is its name, type, inputs and options."""
    fields = ("name", "type", "inputs", "options")
    specs = [dict(zip(fields, step, strict=True)) for step in steps]
    return Definition.parse({"steps": specs, "errorThreshold": threshold})


def read(name):
    return name, "read", [], {"connector": name}


def load(name, after, connector="out", **more):
    return name, "load", [after], {"connector": connector, "tableName": name} | more


def required(name, after, column):
    return name, "check", [after], {"checks": [{"column": column, "check": {"required": True}}]}


@pytest.mark.parametrize(
    ("content", "threshold", "waived", "code"),
    [
        ("id,age\n1,1\n2,2\n", 0, False, "loaded"),
        ("id,age\n1,1\n2,x\n", 0, False, "too_many_errors"),
        ("id,age\n1,1\n2,x\n", 25, False, "too_many_errors"),
        ("id,age\n1,1\n2,x\n", 25.01, False, "loaded"),
        ("id,age\n1,1\n2,x\n", 0, True, "loaded"),
        ("id,age\n" + "1,1\n" * 499 + "2,x\n", 0.1, False, "too_many_errors"),
        ("id,age\n1,x\n", 100, True, "all_rows_rejected"),
        ("id,age\n1,x\nTotal,\n", 100, True, "all_rows_rejected"),
        ("id,years\n1,1\n", 100, True, "missing_column"),
        ("id,years\n", 100, True, "missing_column"),
        ('id,age\n1,"1,000"\n2,"1.000"\n3,"2,000"\n', 100, True, "ambiguous_spelling"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_the_gate(database, content, threshold, waived, code):
    filters = [{"column": "id", "operator": "not_equals", "value": "total"}]
    definition = mapped([ID, AGE | {"type": "decimal"}], threshold=threshold, filters=filters)
    outcome = run(definition, content, database, good_rows_only=waived)
    assert outcome.code == code
    assert len(stored(database)) == outcome.report.counts.rows_loaded
    assert bool(database.tables()) == (code == "loaded")


def test_a_warning_is_reported_and_its_row_loads(database):
    outcome = run(mapped([AGE | {"max": 120, "level": "warning"}]), "age\n130\n", database)
    assert (outcome.counts, outcome.errors) == ({"read": 1, "loaded": 1}, [(2, "age", "130")])
    assert (outcome.report.counts.warning_cells, outcome.report.counts.error_cells) == (1, 0)
    assert outcome.rejected.is_empty()


def test_a_cell_counts_once_and_all_bad_cells_of_a_row_are_found(database):
    outcome = run(mapped([ID | {"required": True}, AGE | {"min": 0}]), "id,age\nx,-1\n1,1\n", database)
    assert outcome.errors == [(2, "id", "x"), (2, "age", "-1")]


def test_a_default_fills_empty_cells_and_unmapped_columns_whatever_the_files_spelling(database):
    columns = [{"key": "price", "type": "decimal", "default": "1.234"}, DAY | {"default": "2024-03-01"}]
    run(mapped(columns, mappings=[{"source": "price", "target": "price"}]), {"price": ["0,5", " ", None]}, database)
    assert stored(database) == [(price, "2024-03-01") for price in ("0.5", "1.234", "1.234")]


def test_an_unmapped_column_is_seen_only_by_checks_on_empty_cells(database):
    mappings = [{"source": "id", "target": "id"}]
    plain = mapped([ID, AGE | {"min": 0}], mappings=mappings)
    assert [step.type for step in plain.steps] == ["read", "map", "convert", "load", "reconcile"]
    needed = mapped([ID, AGE | {"requiredWhen": {"column": "id"}}], mappings=mappings, threshold=100)
    assert run(needed, {"id": ["1", None]}, database).errors == [(2, "age", None)]


def test_a_late_batch_settles_the_spelling_of_the_early_ones(database):
    source = table("day\n01/02/2024\n03/04/2024\n12/31/2024\n", size=1)
    outcome = run(mapped([DAY]), source, database)
    assert stored(database) == [("2024-01-02",), ("2024-03-04",), ("2024-12-31",)]
    assert (source.passes, outcome.counts) == (2, {"read": 3, "loaded": 3})
    run(mapped([DAY]), "day\n05/06/2024\n", database, pinned=outcome.report.spellings)
    assert stored(database)[-1] == ("2024-05-06",)


def test_developer_mode_loads_the_first_hundred_good_rows_and_deletes_nothing(database):
    run(mapped([ID]), "id\n0\n", database)
    definition = mapped([ID], developerMode=True, threshold=5, destination={"mode": "replace"})
    outcome = run(definition, table({"id": ["x", *map(str, range(1, 131))]}, size=30), database)
    assert outcome.counts == {"read": 131, "rejected": 1, "loaded": 100, "filtered": 30}
    assert stored(database) == [(str(id),) for id in range(101)]


def test_two_sources_flow_into_two_loads_with_a_check_after_a_whole_set_step(database):
    definition = graph(
        read("a"),
        read("b"),
        (
            "rename",
            "map",
            ["b"],
            {"mappings": [{"source": "Mail", "target": "mail"}, {"source": "Id", "target": "id"}]},
        ),
        ("both", "union", ["a", "rename"], {}),
        ("once", "unique", ["both"], {"keys": ["id"]}),
        required("filled", "once", "mail"),
        load("people", "filled"),
        load("latest", "filled", mode="upsert", keyFields=["mail"]),
        ("count", "reconcile", ["people"], {}),
    )
    outcome = run(definition, ["id,mail\n1,x\n2,\n", "Mail,Id\ny,1\nx,3\n"], database)
    assert (stored(database), stored(database, "latest")) == ([("1", "x"), ("3", "x")], [("3", "x")])
    assert outcome.counts == {"read": 4, "loaded": 2, "rejected": 2}
    errors = outcome.records[records.ERRORS].select("file", "row", "source", "value", "twin_row")
    assert errors.rows() == [(0, 3, "mail", None, None), (1, 2, "Id", "1", 2)]


def test_rows_that_reach_no_load_stop_the_execution(database):
    outcome = run(graph(read("a"), read("b"), load("people", "a")), ["id\n1\n", "id\n2\n"], database)
    assert (outcome.code, stored(database)) == ("rows_unaccounted", [])


def test_a_row_that_one_unique_column_rejects_does_not_hold_the_other(database):
    definition = mapped([ID | {"unique": True}, {"key": "mail", "unique": True}], threshold=100)
    outcome = run(definition, "id,mail\n1,a\n2,a\n2,b\n3,b\n3,c\n", database)
    assert stored(database) == [("1", "a"), ("2", "b"), ("3", "c")]
    assert outcome.records[records.ERRORS].select("row", "column", "twin_row").rows() == [
        (3, "mail", 2),
        (5, "mail", 4),
    ]


def test_keys_are_compared_as_values_whatever_the_scale_of_their_batch(database):
    definition = mapped([{"key": "n", "type": "decimal", "unique": True}], threshold=100)
    assert run(definition, table("n\n1.5\n2\n1.50\n0.1234\n", size=2), database).errors == [(4, "n", "1.50")]


def model(rows, unique, upsert_by):
    """The fate of each row, by the plainest reading of the rules."""
    fates, taken, last = {}, set(), {}
    for number, row in enumerate(rows, 2):
        claims = {(key, values) for key in unique if None not in (values := tuple(row[name] for name in key))}
        if row["kind"] == "total":
            fates[number] = "filtered"
        elif "x" in (row["a"], row["b"]) or claims & taken:
            fates[number] = "rejected"
        else:
            taken |= claims
            fates[number] = "loaded"
            if upsert_by and (key := row[upsert_by]) is not None:
                if key in last:
                    fates[last[key]] = "deduplicated"
                last[key] = number
    return fates


@pytest.mark.parametrize("seed", range(40))
def test_every_row_meets_the_fate_that_a_plain_model_gives_it(database, monkeypatch, seed):
    dice = random.Random(seed)
    if seed % 2:
        # Most keys collide, under the first two seeds.
        monkeypatch.setattr(keys, "hash_keys", lambda frame, seed: frame.hash_rows(seed) % (7 if seed < 2 else 2**62))
    if seed % 3 == 0:
        monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    unique = dice.choice([[], [("a",)], [("a", "b")], [("a",), ("b",)], [("a", "c"), ("b",)]])
    upsert_by = dice.choice([None, "c"])
    values = [None, "x", *map(str, range(dice.choice([4, 15])))]
    rows = [
        {"row": str(number), "kind": dice.choice(["total", *"sale"])} | {name: dice.choice(values) for name in "abc"}
        for number in range(2, dice.randint(20, 70))
    ]
    keyed = {key[0]: {"unique": True, "uniqueWith": key[1:]} for key in unique}
    definition = mapped(
        ["row", *({"key": name, "type": "integer"} | keyed.get(name, {}) for name in "ab"), "c"],
        filters=[{"column": "kind", "operator": "not_equals", "value": "total"}],
        destination={"mode": "upsert", "keyFields": ["c"]} if upsert_by else {"mode": "append"},
        threshold=100,
    )
    source = table({name: [row[name] for row in rows] for name in rows[0]}, size=dice.choice([7, 20, 100]))
    outcome, expected = run(definition, source, database), model(rows, unique, upsert_by)

    found = [(int(row[0]), "loaded") for row in stored(database)]
    found += [(number, "rejected") for number in outcome.rejected]
    found += outcome.records[records.DROPPED].select("row", "fate").rows()
    assert sorted(found) == sorted(expected.items())
    assert outcome.counts == {"read": len(rows), **Counter(expected.values())}


def test_a_nul_character_is_a_bad_cell_in_the_preview_too():
    sample = table({"name": ["a\0b", "c", "d"], "data": ["1", r'"\u0000"', r'"\\u0000"']})
    result = preview(mapped(["name", {"key": "data", "type": "json"}]), sample, {})
    assert result.errors.select("row", "column").rows() == [(2, "name"), (3, "data")]


def test_a_preview_shows_each_row_once_however_many_loads_it_reaches():
    definition = graph(read("a"), load("all", "a"), required("filled", "all", "mail"), load("mailed", "filled"))
    result = preview(definition, table("id,mail\n1,\n2,x\n"), {})
    assert (result.rows["id"].to_list(), result.errors["row"].to_list()) == (["1", "2"], [2])


def test_a_repeated_preview_follows_its_cells_answers_and_fixes():
    def days(content, **options):
        result = preview(mapped([DAY]), table(content), {}, **options)
        return [str(day) for day in result.rows["day"]], len(result.report.questions)

    doubtful = "day\n01/02/2024\n03/04/2024\n"
    assert days(doubtful) == days(doubtful) == (["2024-02-01", "2024-04-03"], 1)
    assert days("day\n03/04/2024\n01/02/2024\n") == (["2024-04-03", "2024-02-01"], 1)
    assert days(doubtful, answers={"day": "MDY"}) == (["2024-01-02", "2024-03-04"], 0)
    assert days(doubtful, fixes=Fixes(dropped_rows=[2]))[0] == ["2024-04-03"]


def test_a_dry_run_leaves_records_from_which_a_page_of_rows_can_be_read(tmp_path):
    progress = []
    source = table({"id": ["x", "1"] * 50}, size=10)
    report = dry_run(mapped([ID]), source, tmp_path, on_progress=lambda rows, share: progress.append(rows))
    assert (report.status, report.counts.rows_rejected, progress[-1]) == ("needs_review", 50, 100)
    for name in (records.ERRORS, records.REJECTED_ROWS):
        with (tmp_path / name).open("rb") as record:
            assert pl.concat(records.read_record(record, 47))["row"].to_list() == [96, 98, 100]
