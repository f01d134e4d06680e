import os
import subprocess
from pathlib import Path

import polars as pl

from tests.benchmarks.bench import SEED, benchmark, show, timed
from tests.benchmarks.orders import orders

_TABLE = """
    create table orders (
        order_id bigint primary key, customer text, email text, city text, postcode text, status text, quantity integer,
        amount numeric(12, 2), ordered_on date, gift boolean, weight integer, note text,
        changed_at timestamptz default now() - random() * interval '1 year'
    )
"""
_DIGEST = """
    select count(*), sum(hashtext(row(order_id, customer, email, city, postcode, status, quantity,
                                      amount::numeric(12, 2), ordered_on, gift, weight, note, changed_at)::text))
    from orders
"""


@benchmark
def database(bench):
    api, source = bench.api, bench.postgres.fresh()
    rows = orders(1_000_000, SEED).with_columns(pl.col("ordered_on").str.to_date("%d/%m/%Y", strict=False))
    source.run(_TABLE)
    statement = f"copy orders ({', '.join(rows.columns)}) from stdin (format csv, header)"
    with source.connect() as connection, connection.cursor().copy(statement) as copy:
        copy.write(rows.write_csv())
    source.run("vacuum analyze")
    expected, connector = source.run(_DIGEST), api.connector("input", "postgresql", source.config)

    def checked(load):
        target = bench.postgres.fresh()
        seconds = load(target)
        assert target.run(_DIGEST) == expected
        target.run("checkpoint")
        return seconds

    def own(target, **request):
        pipeline = api.post(
            "/v1/sdk/import-pipeline",
            name="Orders",
            source={"connectionId": connector, "type": "database", "config": {"tableName": "orders"} | request},
            destination={"connectionId": api.connector("output", "postgresql", target.config)},
            steps=[{"type": "load", "config": {"tableName": "orders"}}],
        )["data"]["pipelineId"]
        seconds = timed(lambda: api.wait(api.post(f"/v1/pipelines/{pipeline}/executions"), 600))
        api.patch(f"/v1/pipelines/{pipeline}", status="paused")  # Or it would share the next one's fetch.
        return seconds

    def peer(backend):
        command = [os.environ["DLT_PYTHON"], Path(__file__).with_name("peer_dlt_database.py"), backend, source.url]
        return [checked(lambda target: float(subprocess.check_output([*command, target.url]))) for _ in range(3)]

    with bench.watching_memory():
        times = [checked(own) for _ in range(3)]
        with_cursor = [checked(lambda target: own(target, cursorColumn="changed_at")) for _ in range(3)]
    show("The first run of a cursor over 1,000,000 rows", with_cursor)
    for backend in ("pyarrow", "connectorx") if os.environ.get("DLT_PYTHON") else (None,):
        show("1,000,000 rows from PostgreSQL to PostgreSQL", times, backend and (f"dlt on {backend}", peer(backend)))
