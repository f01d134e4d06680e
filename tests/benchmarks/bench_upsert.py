import os
import subprocess
from pathlib import Path

import polars as pl

from tests.benchmarks.bench import SEED, benchmark, show, timed
from tests.benchmarks.orders import COLUMNS, orders

ROWS, ROUNDS = 1_000_000, 3
CONTENT = "select count(*), sum(order_id * quantity), sum(amount), max(ordered_on) from orders"


@benchmark
def upsert(bench):
    """Each round changes another tenth of the rows."""
    frame, paths = orders(ROWS, SEED), [bench.folder / f"upsert-{number}.csv" for number in range(ROUNDS + 1)]
    for number, path in enumerate(paths):
        frame.with_columns(pl.col("quantity") + (pl.col("order_id") % 10 < number)).write_csv(path)
    database, own = bench.postgres.fresh(), []
    pipeline = bench.api.pipeline(
        COLUMNS,
        bench.api.connector("output", "postgresql", database.config),
        destination={"tableName": "orders", "mode": "upsert", "keyFields": ["order_id"]},
        errorConfig={"errorThreshold": 5},
    )
    with bench.watching_memory():
        for path in paths:
            with path.open("rb") as file:
                (execution,) = bench.api.upload(pipeline["inputConnectorId"], file, path.name)
            own.append(timed(lambda e=execution: e.update(bench.api.wait(e, 600))))
            assert execution["status"] == "succeeded", execution["message"]
            database.run("vacuum analyze")
            database.run("checkpoint")
    counts = execution["counts"]
    assert round(counts["rowsUpdated"] / counts["rowsLoaded"], 2) == 0.1, counts

    peers = {}
    for strategy in ("delete-insert", "upsert") if (python := os.environ.get("DLT_PYTHON")) else ():
        theirs, peers[strategy] = bench.postgres.fresh(), []
        for path in paths:
            command = [python, Path(__file__).with_name("peer_dlt.py"), path, theirs.url, strategy]
            peers[strategy].append(float(subprocess.check_output(command)))
            theirs.run("vacuum analyze")
            theirs.run("checkpoint")
        assert theirs.run(CONTENT) == database.run(CONTENT)
    for strategy, times in peers.items() or [(None, None)]:
        show(f"Upsert of {ROWS:,} rows, a tenth changed", own[1:], times and (f"dlt's {strategy} merge", times[1:]))
