"""The orders job on dlt, cleaned by hand in Polars. It keeps no rejected rows, and does not reconcile.

Arguments: the file, a PostgreSQL URL and, to merge, the strategy.
Prints the seconds that it took, without its imports.
"""

import os
import sys
import tempfile
import time

os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "RUNTIME__LOG_LEVEL": "ERROR"}

import dlt
import polars as pl

path, url, *strategy = sys.argv[1:]
merging = (
    {"write_disposition": {"disposition": "merge", "strategy": strategy[0]}, "primary_key": "order_id"}
    if strategy
    else {}
)
started = time.perf_counter()
typed = pl.scan_csv(path, infer_schema=False).with_columns(
    pl.col("order_id", "quantity", "weight").cast(pl.Int64),
    pl.col("amount").cast(pl.Decimal(18, 2)),
    pl.col("ordered_on").str.to_date("%d/%m/%Y", strict=False),
    pl.col("gift") == "true",
)
good = typed.drop_nulls("ordered_on").filter(
    pl.col("email").str.contains(r"^\S+@\S+\.\S+$"),
    pl.col("postcode").str.contains(r"^[0-9]{5}$"),
    pl.col("status").is_in(["Open", "Paid", "Shipped"]),
    pl.col("quantity") >= 1,
)
with tempfile.TemporaryDirectory() as folder:
    pipeline = dlt.pipeline("orders", folder, destination=dlt.destinations.postgres(url), dataset_name="public")
    pipeline.run(good.collect().to_arrow(), table_name="orders", loader_file_format="parquet", **merging)
print(time.perf_counter() - started)
