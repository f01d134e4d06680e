"""What the matrix's cases share: rows, ways to have them loaded, and the floor."""

import io
from functools import lru_cache

import polars as pl

from tests.benchmarks.bench import SEED, timed
from tests.benchmarks.matrix import Figure
from tests.benchmarks.orders import COLUMNS, orders
from tests.benchmarks.processes import watching

TABLE = "orders"
IS_GOOD = (pl.col("email") != "none") & (pl.col("ordered_on") != "soon")


@lru_cache(3)
def good_orders(rows):
    return orders(rows + rows // 10 + 20, SEED).filter(IS_GOOD).head(rows)


def as_csv(frame, **options):
    frame.write_csv(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def raw_copy(bench, frame):
    """The floor: the rows as CSV from memory into a table of text, with nothing checked."""
    content, columns = as_csv(frame), ", ".join(f'"{name}" text' for name in frame.columns)
    with bench.database.connect(autocommit=True) as connection:

        def copy():
            connection.execute(f"create table floor ({columns})")
            with connection.cursor().copy("copy floor from stdin (format csv, header)") as stream:
                stream.write(content)

        seconds = timed(copy)
        connection.execute("drop table floor")
    return {"raw COPY": seconds}


def into_postgres(bench, columns=COLUMNS, destination=None, **more):
    bench.database.run(f"drop table if exists {TABLE}")
    return bench.api.pipeline(columns, bench.output, destination={"tableName": TABLE} | (destination or {}), **more)


def awaited(bench, start, status="succeeded", **counts):
    """From `start`, which gives an execution, to its end."""
    with watching(bench.server.process.pid) as usage:
        execution = bench.api.wait(start(), 900)
    assert execution["status"] == status, execution["message"]
    assert {name: execution["counts"][name] for name in counts} == counts, execution["counts"]
    return usage


def uploaded(bench, pipeline, content, name="orders.csv", **expected):
    """From the upload's first byte."""
    return awaited(bench, lambda: bench.api.upload(pipeline["inputConnectorId"], content, name)[0], **expected)


def fetched(bench, pipeline, **expected):
    return awaited(bench, lambda: bench.api.post(f"/v1/pipelines/{pipeline['id']}/executions"), **expected)


def count_in(database):
    return database.run(f"select count(*) from {TABLE}")[0][0]


def loaded(bench, frame, columns=COLUMNS, content=None, name="orders.csv", **more):
    """All of the rows, from an upload into a new table."""
    pipeline, content = into_postgres(bench, columns, **more), content or as_csv(frame)
    usage = uploaded(bench, pipeline, content, name, rowsRead=frame.height, rowsLoaded=frame.height)
    assert count_in(bench.database) == frame.height
    return Figure(usage, raw_copy(bench, frame))
