"""Filter, join and group, written by hand in Polars."""

import sys

import polars as pl

orders, products, result = sys.argv[1:]
(
    pl.scan_csv(orders)
    .filter((pl.col("quantity") > 2) & (pl.col("status") != "returned"))
    .join(pl.scan_csv(products), on="product_id")
    .group_by("category")
    .agg(sum_amount=pl.sum("amount"), count_id=pl.count("id"))
    .collect(engine="streaming")
    .write_csv(result)
)
