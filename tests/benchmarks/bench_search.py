"""Finding one record among ten million kept rows, with no search before it. And a backtest of a million."""

import os
import time

import polars as pl

from tests.benchmarks.bench import SEED, benchmark, show, timed
from tests.benchmarks.orders import COLUMNS, orders

ROWS = int(os.environ.get("SEARCH_ROWS") or 10_000_000)
_AT_A_TIME = 1_000_000
_NEEDLES = {"by id": "{id}", "by address": "Needle.{id}@EXAMPLE.org", "by a name in Greek": "ΖΩΉ ΠΑΠΠΆ"}


def write(path, rows, first_id, marked):
    """The order with the id `marked` has a name and an address of its own."""
    with path.open("wb") as file:
        for start in range(0, rows, _AT_A_TIME):
            part = orders(size := min(_AT_A_TIME, rows - start), SEED + start)
            part = part.with_columns(order_id=pl.int_range(size) + first_id + start)
            own = {"customer": "Ζωή Παππά", "email": f"needle.{marked}@example.org"}
            part.with_columns(
                pl.when(order_id=marked).then(pl.lit(text)).otherwise(name).alias(name) for name, text in own.items()
            ).write_csv(file, include_header=not start)


def found(api, pipeline, wanted):
    answer = api.get(f"/v1/pipelines/{pipeline['id']}/records", q=wanted)
    matches = answer["results"]
    while answer["next"]:
        matches += (answer := api.get(answer["next"]))["results"]
    return [(match["fileName"], match["row"]) for match in matches]


@benchmark
def search(bench):
    api, path = bench.api, bench.folder / "kept.csv"
    for count in map(int, os.environ.get("SEARCH_DELIVERIES", "1,100,1000").split(",")):
        # What is loaded makes no difference to the search, so one column is.
        pipeline = api.pipeline(COLUMNS[:1], api.connector("output", "postgresql", bench.postgres.fresh().config))
        rows, first = ROWS // count, 700_000_000
        marked = first + rows - 1  # The last row of the oldest delivery, which is searched last.
        for number in range(count):
            write(path, rows, first + number * rows, marked)
            with path.open("rb") as file:
                (execution,) = api.upload(pipeline["inputConnectorId"], file, f"{number}.csv")
        assert api.wait(execution, 1800)["status"] == "succeeded"
        bench.postgres.run("checkpoint")
        for how, needle in _NEEDLES.items():
            began = time.perf_counter()
            assert found(api, pipeline, needle.format(id=marked)) == [("0.csv", rows + 1)]
            show(f"One of {ROWS:,} rows in {count:,} files, {how}", [time.perf_counter() - began])


@benchmark
def backtest(bench):
    api, (_, execution) = bench.api, bench.load(bench.csv(1_000_000))
    mappings = [{"source": column["key"], "target": column["key"]} for column in COLUMNS]
    mappings[3]["transformations"] = [{"type": "letter_case", "case": "upper"}]
    state = {}

    def run():
        state.update(api.post(f"/v1/pipelines/{execution['pipelineId']}/backtests", mappings=mappings))
        while state["status"] == "running":
            time.sleep(0.1)
            state.update(api.get(f"/v1/backtests/{state['id']}"))

    with bench.watching_memory():
        show("A backtest that changes a cell in each of 1,000,000 rows", [timed(run)])
    differences = state["pipelines"][0]["deliveries"][0]["differences"]
    assert differences["changedCells"] == {"city": execution["counts"]["rowsLoaded"]}
