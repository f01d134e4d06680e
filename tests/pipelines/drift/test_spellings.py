"""A feed changes how it writes dates or numbers."""

import pytest

from tests.pipelines.drift.conftest import now

LENIENT = {"errorConfig": {"errorThreshold": 90}}


@pytest.fixture
def working(api, output):
    def build(type, format, first):
        mapping = {"source": "v", "target": "v"} | ({"format": format} if format else {})
        pipeline = api.pipeline([{"key": "v", "type": type}], output, mappings=[mapping], **LENIENT)
        assert api.deliver(pipeline, file(first))["counts"]["rowsLoaded"] == 1
        return pipeline

    return build


@pytest.fixture
def values(postgres):
    return lambda: [value for (value,) in postgres.run("select v::text from people order by ctid")][1:]


def file(*cells):
    return "v,other\n" + "".join(f'"{cell}",x\n' for cell in cells)


@pytest.mark.parametrize(
    ("type", "format", "first", "cells", "proposed", "loaded"),
    [
        ("date", None, "31/01/2024", ["02/03/2024", "02/13/2024"], "MDY", ["2024-02-03", "2024-02-13"]),
        ("date", "DMY", "31/01/2024", ["02/03/2024", "02/13/2024"], "MDY", ["2024-02-03", "2024-02-13"]),
        ("date", "%d/%m/%Y", "31/01/2024", ["02/03/2024", "02/13/2024"], "MDY", ["2024-02-03", "2024-02-13"]),
        ("date", "%d/%m/%Y", "31/01/2024", ["02.03.2024", "2024-02-13"], "DMY", ["2024-03-02", "2024-02-13"]),
        ("percentage", "12.5", "1.5", ["1,250", "2,5"], "12,5", ["0.0125", "0.025"]),
        ("decimal", None, "1.5", ["1,250", "2,5"], "1.234,56", ["1.25", "2.5"]),
        ("decimal", "1,234.56", "1.5", ["1,250", "2,5"], "1.234,56", ["1.25", "2.5"]),
    ],
)
def test_it_stops_whatever_the_threshold_until_the_new_one_is_accepted(
    api, working, accept, values, type, format, first, cells, proposed, loaded
):
    pipeline = working(type, format, first)
    waiting = [api.deliver(pipeline, file(*each)) for each in (cells, cells[::-1])]
    assert (waiting[0]["code"], waiting[0]["repair"]["spellings"][0]["proposed"]) == ("changed_spelling", proposed)
    assert values() == []
    accept(waiting[1])
    assert values() == loaded + loaded[::-1]
    assert (now(api, pipeline)["version"], now(api, pipeline)["mappings"][0]["format"]) == (2, proposed)


def test_a_stray_cell_is_only_a_bad_cell(api, working, values):
    pipeline = working("date", "DMY", "31/01/2024")
    execution = api.deliver(pipeline, file("13/02/2024", "14/02/2024", "02/15/2024"))
    assert (api.errors(execution), values()) == ([(4, "v", "02/15/2024")], ["2024-02-13", "2024-02-14"])


@pytest.mark.parametrize(
    ("answer", "loaded"), [("%d/%m/%Y", ["2024-03-02"]), ("MDY", ["2024-02-03", "2024-02-13"])], ids=["old", "new"]
)
def test_an_answer_holds_for_one_delivery_and_leaves_the_stated_format(api, working, values, answer, loaded):
    pipeline = working("date", "%d/%m/%Y", "31/01/2024")
    waiting = api.deliver(pipeline, file("02/03/2024", "02/13/2024"))
    api.post(f"/v1/executions/{waiting['id']}/retry", answers={"v": answer})
    assert (values(), now(api, pipeline)["version"]) == (loaded, 1)


def test_no_order_is_proposed_where_nothing_tells_it(api, working):
    waiting = api.deliver(working("date", "%Y-%m-%d", "2024-01-31"), file("02/03/2024"))
    assert (waiting["code"], waiting["repair"]) == ("ambiguous_spelling", None)


def test_going_back_to_the_old_spelling_stops_again(api, working, accept):
    pipeline = working("date", None, "31/01/2024")
    accept(api.deliver(pipeline, file("02/13/2024")))
    assert api.deliver(pipeline, file("02/03/2024", "14/02/2024"))["repair"]["spellings"][0]["proposed"] == "DMY"


DOUBTFUL = [
    ("date", None, "31/01/2024", "03/25/2024", "04/01/2024", ["2024-03-25", "2024-04-01"]),
    ("date", "DMY", "31/01/2024", "03/25/2024", "04/01/2024", ["2024-03-25", "2024-04-01"]),
    ("date", "%d/%m/%Y", "31/01/2024", "03/25/2024", "04/01/2024", ["2024-03-25", "2024-04-01"]),
    ("decimal", None, "1.5", "2,5", "1,250", ["2.5", "1.25"]),
    ("percentage", "12.5", "1.5", "2,5", "1,250", ["0.025", "0.0125"]),
]


@pytest.mark.parametrize(("type", "format", "first", "changed", "either", "loaded"), DOUBTFUL)
def test_what_fits_both_waits_behind_a_delivery_that_has_the_new_one(
    api, working, accept, values, type, format, first, changed, either, loaded
):
    pipeline = working(type, format, first)
    waiting = [api.deliver(pipeline, file(cell)) for cell in (changed, either)]
    assert (waiting[1]["code"], values()) == ("changed_spelling", [])
    accept(waiting[0])
    assert values() == loaded


@pytest.mark.parametrize("format", [None, "DMY"])
@pytest.mark.parametrize("is_discarded", [False, True])
def test_one_wrong_file_stops_no_others_once_it_is_corrected_or_discarded(api, working, values, format, is_discarded):
    pipeline = working("date", format, "31/01/2024")
    wrong = api.deliver(pipeline, file("03/25/2024"))
    if is_discarded:
        api.post(f"/v1/executions/{wrong['id']}/discard")
    else:
        api.deliver(pipeline, file("25/03/2024", "01/03/2024"))
    api.deliver(pipeline, file("01/04/2024"))
    assert values()[-1] == "2024-04-01"


@pytest.mark.parametrize(
    ("format", "cell", "loaded", "by_answer"),
    [
        (None, "04/01/2024", "2024-01-04", False),
        (None, "04/01/2024", "2024-01-04", True),
        ("%d/%m/%Y", "14/01/2024", "2024-01-14", False),
    ],
)
def test_a_delivery_from_before_the_change_is_not_read_in_the_new_one(
    api, working, accept, values, format, cell, loaded, by_answer
):
    pipeline = working("date", format, "31/01/2024")
    old = api.deliver(pipeline, file(cell, *["never"] * 19))
    changed = api.deliver(pipeline, file("03/25/2024"))
    if by_answer:
        api.post(f"/v1/executions/{changed['id']}/retry", answers={"v": "MDY"})
    else:
        accept(changed)
    again = api.wait(api.post(f"/v1/executions/{old['id']}/retry", goodRowsOnly=True))
    assert (again["code"], again["repair"]) == ("ambiguous_spelling", None)
    api.post(f"/v1/executions/{again['id']}/retry", answers={"v": "DMY"}, goodRowsOnly=True)
    api.deliver(pipeline, file("04/02/2024"))
    assert values() == ["2024-03-25", loaded, "2024-04-02"]
