import os
import re
import subprocess
import time
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl

from tests.benchmarks.bench import SEED, benchmark, show, timed
from tests.benchmarks.orders import COLUMNS, orders


@benchmark
def loading(bench):
    path, own, peer = bench.csv(1_000_000), [], []
    for _ in range(5):
        seconds, execution = bench.load(path)
        assert execution["status"] == "succeeded", execution["message"]
        own.append(seconds)
        if python := os.environ.get("DLT_PYTHON"):
            database = bench.postgres.fresh()
            peer.append(
                float(subprocess.check_output([python, Path(__file__).with_name("peer_dlt.py"), path, database.url]))
            )
            assert database.run("select count(*) from orders") == [(execution["counts"]["rowsLoaded"],)]
            database.run("checkpoint")
    show("1,000,000 rows into PostgreSQL", own, ("dlt", peer) if peer else None)
    show("1,000 rows into PostgreSQL", [bench.load(bench.csv(1000))[0] for _ in range(5)])


@benchmark
def workbook(bench):
    book, path = openpyxl.Workbook(write_only=True), bench.folder / "orders.xlsx"
    sheet, frame = book.create_sheet(), orders(200_000, SEED)
    dates = pl.col("ordered_on").str.to_date("%d/%m/%Y", strict=False)
    for row in [frame.columns, *frame.with_columns(dates, pl.col("amount").cast(pl.Float64)).rows()]:
        sheet.append(row)
    book.save(path)
    pandas = [timed(lambda: pd.read_excel(path, engine="openpyxl"))]
    show("200,000 workbook rows into PostgreSQL", [bench.load(path)[0] for _ in range(3)], ("pandas' read", pandas))


@benchmark
def preview(bench):
    header, _, body = bench.csv(1_000_000).read_bytes().partition(b"\n")
    start = b'--x\r\nContent-Disposition: form-data; name="file"; filename="big.csv"\r\n\r\n' + header + b"\n"
    parts = [start, *[body] * (10**9 // len(body) + 1), b"\r\n--x--\r\n"]
    headers = {
        "Content-Type": "multipart/form-data; boundary=x",
        "Content-Length": str(sum(map(len, parts))),
        "X-CSRFToken": bench.pages.cookies["headrace_csrf"],
    }
    ends, waits = [], []

    def content():
        yield from parts
        ends.append(time.perf_counter())

    for _ in range(3):
        address = bench.file_screen(COLUMNS)
        assert "5000003" in bench.pages.post(f"{address}/file", content=content(), headers=headers).text
        waits.append(time.perf_counter() - ends[-1])
        bench.submit(f"{address}/cancel")
    show("First rows of a 1 GB file, from the end of its upload", waits)


def widened(width, frame):
    """The orders' columns again and again, numbered."""
    columns = [COLUMNS[n % len(COLUMNS)] | {"key": f"{COLUMNS[n % len(COLUMNS)]['key']}_{n}"} for n in range(width)]
    return columns, frame.select(pl.nth(n % len(COLUMNS)).alias(column["key"]) for n, column in enumerate(columns))


@benchmark
def mapping(bench):
    columns, frame = widened(100, orders(100, SEED))
    body = {
        "tdmId": bench.api.tdm(columns),
        "columns": [f"Shop {name.title()}" for name in frame.columns],
        "rows": frame.rows(),
    }
    show(
        "Suggestions for 100 columns",
        [timed(lambda: bench.api.post("/v1/mapping-suggestions", **body)) for _ in range(5)],
    )

    columns, frame = widened(50, orders(10_000, SEED))
    address = bench.file_screen(columns)
    bench.submit(f"{address}/file", {"file": ("wide.csv", frame.write_csv().encode())})
    bench.submit(f"{address}/file")

    def change(source):
        bench.submit(f"{address}/mapping", headers={"HX-Request": "true"}, target="city_3", source=source)

    show(
        "A changed mapping, on 10,000 rows of 50 columns",
        [timed(lambda s=s: change(s)) for s in ["note_11", "city_3"] * 5],
    )


@benchmark
def fixing(bench):
    orders(1_000_000, SEED).with_columns(amount=pl.lit("unknown")).write_csv(path := bench.folder / "bad.csv")
    grid = f"/executions/{bench.load(path)[1]['id']}/fix"
    pages = [f"{grid}?page={page}{group}" for page in (1, 20_000, 39_000) for group in ("", "&group=0")]
    assert re.search(r"Fix 1,000,000 rejected", bench.pages.get(grid).text)
    show(
        "The slowest page of a fix grid of 1,000,000 rows",
        [max(timed(lambda p=p: bench.pages.get(p).raise_for_status()) for p in pages)],
    )
    show("An edit in that grid", [timed(lambda r=r: bench.submit(grid, row=r, **{"cell-7": "1"})) for r in range(2, 7)])
