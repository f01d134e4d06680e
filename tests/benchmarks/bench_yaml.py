import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from tests.benchmarks.bench import SEED, benchmark, show, timed

PRODUCTS = 10_000
PIPELINE = """
name: Sales
steps:
  Products:
    action: READ_FILES
    options: {location: {{env:DIR}}/products.csv, extension: csv, options: {header: true}}
  Orders:
    action: READ_FILES
    options: {location: {{env:DIR}}/sales.csv, extension: csv, options: {header: true}}
  Filter:
    action: TRANSFORM_FILTER
    options: {condition: quantity > 2 AND status != 'returned'}
  Join:
    action: TRANSFORM_JOIN
    options: {joined_data: ((step:Products)), join_on: product_id}
  Group:
    action: TRANSFORM_GROUP_AGGREGATE
    options: {grouping_columns: [category], aggregations: {amount: sum, id: count}}
  Write:
    action: WRITE_FILE
    options: {path: {{env:DIR}}/ours.csv, format: csv, mode: overwrite}
"""


def write_sales(folder, rows):
    random, products = np.random.default_rng(SEED), np.arange(PRODUCTS)
    sales = {
        "id": np.arange(rows),
        "product_id": random.integers(0, PRODUCTS, rows),
        "quantity": random.integers(1, 10, rows),
        "amount": random.integers(1, 100_000, rows) / 100,
        "status": pl.Series(["paid", "open", "shipped", "returned"])[random.integers(0, 4, rows)],
    }
    pl.DataFrame(sales).write_csv(folder / "sales.csv", float_precision=2)
    categories = [f"Category {number % 200}" for number in products]
    pl.DataFrame({"product_id": products, "category": categories}).write_csv(folder / "products.csv")
    (folder / "sales.yaml").write_text(PIPELINE)


@benchmark
def yaml(bench):
    """Each from the start of its process to its end."""
    write_sales(folder := bench.folder, 10_000_000)
    script = [sys.executable, Path(__file__).with_name("peer_polars.py")]
    script += [folder / name for name in ("sales.csv", "products.csv", "theirs.csv")]
    own, peer = [], []
    for _ in range(3):
        own.append(timed(lambda: bench.server.manage("run_pipeline", folder / "sales.yaml", "--env", f"DIR={folder}")))
        peer.append(timed(lambda: subprocess.run(script, check=True)))
    assert_frame_equal(pl.read_csv(folder / "ours.csv"), pl.read_csv(folder / "theirs.csv"), check_row_order=False)
    show("10,000,000 rows filtered, joined and grouped in YAML", own, ("Polars by hand", peer))


@benchmark
def lookup(bench):
    """The same import payload with its db_lookup step and without."""
    api, database, rows = bench.api, bench.postgres.fresh(), 1_000_000
    database.run(
        f"create table products as select n as code, 'Product ' || n as name from generate_series(1, {rows}) n"
    )
    output, path = api.connector("output", "postgresql", database.config), bench.folder / "codes.csv"
    pl.DataFrame({"code": np.random.default_rng(SEED).permutation(rows) + 1}).write_csv(path)
    config = {"connectionId": output, "tableName": "products", "sourceField": "code", "lookupField": "code"}

    def run(*steps):
        database.run("drop table if exists orders")
        api.post(
            "/v1/sdk/import-pipeline",
            name="Orders",
            source={"connectionId": (uploads := api.connector("input", "manual")), "type": "file"},
            destination={"connectionId": output},
            steps=[*steps, {"type": "load", "config": {"tableName": "orders"}}],
        )
        (execution,) = api.upload(uploads, path.read_bytes())
        return timed(lambda: api.wait(execution, 600))

    plain = statistics.median(run() for _ in range(3))
    added = [run({"type": "db_lookup", "config": config}) - plain for _ in range(3)]
    assert database.run("select count(*) from orders where name = 'Product ' || code") == [(rows,)]
    show(f"Added by a look-up of {rows:,} rows in as many", added)
