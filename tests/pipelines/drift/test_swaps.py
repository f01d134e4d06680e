"""Two columns swap their names."""

import polars as pl
import pytest

from pipelines.drift.resemblance import Comparison
from tests.pipelines.drift.conftest import now, proposals

FIRST = ["Ada", "Lin", "Omar", "Ines", "Kai", "Mia", "Noor", "Ravi", "Sven", "Tara", "Uma", "Yuki"]
LAST = ["Berg", "Cruz", "Diaz", "Engel", "Frost", "Gray", "Holm", "Ito", "Jung", "Katz", "Lund", "Moss"]


def frame(first_id, one, other):
    return pl.DataFrame({"id": range(first_id, first_id + len(one)), "a": one, "b": other}).cast(pl.String)


def amounts(start):
    return [f"{n},00" for n in range(start, start + 12)], [f"{n * 2},50" for n in range(start, start + 12)]


@pytest.mark.parametrize(
    ("before", "first_id", "later"),
    [
        ((FIRST[:4], LAST[:4]), 1, (FIRST[:4], LAST[:4])),
        ((FIRST, LAST), 50, (FIRST[::-1], LAST)),
        ((["a@example.com"], ["+49 30 1234567"]), 50, (["b@example.com"], ["+49 30 7654321"])),
        (amounts(10), 50, amounts(500)),
    ],
    ids=["the same rows", "the same values", "other kinds", "net and gross"],
)
def test_swapped_names_are_told_from_moved_columns(before, first_id, later):
    assert Comparison(frame(1, *before), frame(first_id, *later[::-1])).are_swapped("a", "b")
    assert not Comparison(frame(1, *before), frame(first_id, *later)).are_swapped("a", "b")


def people(header, count, line="{0},{1},{2}"):
    return header + "\n" + "".join(line.format(id, FIRST[id], LAST[id]) + "\n" for id in range(count))


def test_a_swap_waits_with_a_repair_and_so_does_the_way_back(api, output, postgres, accept):
    pipeline = api.pipeline([{"key": "id", "unique": True}, {"key": "first"}, {"key": "last"}], output)
    api.post("/v1/rules", pipelineId=pipeline["id"], column="first", old="Ada", new="Adele")
    api.deliver(pipeline, people("id,last,first", 5, "{0},{2},{1}"))
    assert api.deliver(pipeline, people("id,first,last", 6))["status"] == "succeeded"
    for count, header in [(7, "id,last,first"), (8, "id,first,last")]:
        held = api.deliver(pipeline, people(header, count))
        assert (held["code"], proposals(held)) == ("swapped_columns", {"first": "last", "last": "first"})
        accept(held)
        stored = postgres.run("select first, last from people order by id")
        assert stored == list(zip(["Adele", *FIRST[1:count]], LAST, strict=False))
    assert not now(api, pipeline)["renamedColumns"]

    held = api.deliver(pipeline, people("id,last,first", 9))
    again = api.wait(api.post(f"/v1/executions/{held['id']}/retry"))
    assert again["code"] == "swapped_columns"
    assert api.wait(api.post(f"/v1/executions/{again['id']}/retry", confirmSwap=True))["status"] == "succeeded"
