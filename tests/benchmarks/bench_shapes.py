"""Awkward deliveries. Each has as many cells as the plain one of its size, except that long text has as many bytes."""

import tempfile
from functools import partial
from pathlib import Path

import polars as pl

from tests.benchmarks.bench_uploads import widened
from tests.benchmarks.loads import as_csv, count_in, fetched, good_orders, into_postgres, loaded, raw_copy, uploaded
from tests.benchmarks.matrix import Case, Figure, group
from tests.benchmarks.orders import COLUMNS

USUAL, MOST_TIMES_PLAIN, FILES = 100_000, 3, 1_000


def _plain(bench, rows):
    return loaded(bench, good_orders(rows))


def _wide(bench, rows):
    columns, frame = widened(500, good_orders(rows).head(rows * len(COLUMNS) // 500))
    return loaded(bench, frame, columns)


def _long_text(bench, rows):
    note = 'She wrote: "Please, ring twice."\nNobody was in, so it went to Åsa next door. ' * 130
    frame = good_orders(rows)
    frame = frame.head(len(as_csv(frame)) // len(note))
    return loaded(bench, frame.with_columns(note=pl.format("{} {}", "order_id", pl.lit(note))))


def _all_bad(bench, rows):
    frame = good_orders(rows).with_columns(amount="about " + pl.col("amount"))
    usage = uploaded(bench, into_postgres(bench), as_csv(frame), status="needs_review", rowsRejected=rows)
    return Figure(usage, raw_copy(bench, frame))


def _equal_keys(bench, rows):
    frame = good_orders(rows).with_columns(order_id=7)
    pipeline = into_postgres(bench, destination={"mode": "upsert", "keyFields": ["order_id"]})
    usage = uploaded(bench, pipeline, as_csv(frame), rowsDeduplicated=rows - 1)
    assert count_in(bench.database) == 1
    return Figure(usage, raw_copy(bench, frame))


def _distinct(bench, rows):
    """As far as a column's type has that many values."""
    place = pl.int_range(1, rows + 1).shuffle()
    frame = good_orders(rows).with_columns(
        *(pl.concat_str(place, name, ignore_nulls=True).alias(name) for name in ("customer", "email", "city", "note")),
        quantity=place,
        weight=place,
        amount=pl.format("{}.25", place),
        ordered_on=(place % 700_000).cast(pl.Date).dt.to_string("%d/%m/%Y"),
    )
    return loaded(bench, frame)


def _small_files(bench, rows):
    """As one delivery. The group `small_files` loads each by itself."""
    frame = good_orders(rows)
    with tempfile.TemporaryDirectory() as folder:
        for number, part in enumerate(frame.iter_slices(rows // FILES)):
            part.write_csv(Path(folder, f"{number}.csv"))
        source = bench.api.connector("input", "folder", {"root": folder, "settleSeconds": 0})
        usage = fetched(bench, into_postgres(bench, inputConnectorId=source, source={"combine": True}), rowsLoaded=rows)
    assert count_in(bench.database) == rows
    return Figure(usage, raw_copy(bench, frame))


def _encoded(encoding, city, bench, rows, **more):
    frame = good_orders(rows).with_columns(customer=pl.lit(city), city=pl.lit(city))
    figure = loaded(bench, frame, content=frame.write_csv().encode(encoding), **more)
    assert bench.database.run("select distinct city from orders") == [(city,)]
    return figure


def _ragged(bench, rows):
    frame = good_orders(rows)
    content = as_csv(frame[: rows // 2]) + b"1," * 15 + b"1\n" + as_csv(frame[rows // 2 :], include_header=False)
    pipeline = into_postgres(bench, errorConfig={"errorThreshold": 5})
    usage = uploaded(bench, pipeline, content, rowsRejected=1)
    assert count_in(bench.database) == rows
    return Figure(usage, raw_copy(bench, frame))


SHAPES = {
    "500 columns": _wide,
    "long text, 10 kB a cell": _long_text,
    "every row bad": _all_bad,
    "all keys equal": _equal_keys,
    "all values distinct": _distinct,
    "a thousand small files": _small_files,
    "Windows-1252": partial(_encoded, "cp1252", "Besançon, près de la forêt"),
    # One phrase among English words is too little to go by, so the execution would ask.
    "Shift JIS, stated": partial(_encoded, "cp932", "東京都の千代田区です", fileOptions={"encoding": "cp932"}),
    "UTF-16": partial(_encoded, "utf-16", "Malmö"),
    "one ragged row": _ragged,
}


@group
def shapes(bench, servers):
    yield Case("plain", USUAL, partial(_plain, bench))
    for name, run in SHAPES.items():
        yield Case(name, USUAL, partial(run, bench), like=("plain", MOST_TIMES_PLAIN))
