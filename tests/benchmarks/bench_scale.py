"""Many pipelines, many small deliveries, and a long history."""

import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

from tests.benchmarks.bench import benchmark, show, timed
from tests.support.programs import eventually

COLUMNS = [{"key": "id", "type": "integer"}, {"key": "email", "type": "email"}]
FILE = "id,email\n" + "".join(f"{id},user{id}@example.com\n" for id in range(100))
_TICK = """
import time
from django.db import connection
from django.test.utils import CaptureQueriesContext
from pipelines.executions.ticking import tick
tick()
with CaptureQueriesContext(connection) as queries:
    began = time.perf_counter()
    tick()
    print(time.perf_counter() - began, len(queries))
"""


def ask(bench, statement, *parameters):
    with closing(sqlite3.connect(bench.server.data / "headrace.sqlite3", timeout=30)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def pipelines(bench, count, database, **more):
    api = bench.api
    shared = {"output": api.connector("output", "postgresql", database.config), "tdmId": api.tdm(COLUMNS)}
    for number in range(count):
        yield api.pipeline(COLUMNS, destination={"tableName": f"t{number}"}, **shared, **more)


def is_idle(bench):
    return not ask(bench, "select 1 from pipelines_execution where status in ('queued', 'running') limit 1")


@benchmark
def all_due(bench):
    database, source = bench.postgres.fresh(), bench.api.connector("input", "manual")
    bench.api.upload(source, FILE)
    start = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    list(
        pipelines(
            bench, 1000, database, inputConnectorId=source, scheduleConfig={"frequency": "DAILY", "startsOn": start}
        )
    )
    own = "from pipelines_execution e join pipelines_pipeline p on p.id = pipeline_id where input_connector_id = ?"
    ask(bench, "update pipelines_pipeline set next_run_at = '2020-01-01' where input_connector_id = ?", source)
    began = time.perf_counter()
    eventually(lambda: ask(bench, f"select count(*) {own}", source) == [(1000,)] and is_idle(bench), 900)
    show("1,000 pipelines due at once, each loading 100 rows", [time.perf_counter() - began])
    assert ask(bench, f"select count(*), count(distinct p.id) {own} and e.status = 'succeeded'", source) == [
        (1000, 1000)
    ]
    assert {database.run(f"select count(*) from t{number}")[0] for number in range(0, 1000, 20)} == {(100,)}


@benchmark
def small_deliveries(bench):
    database = bench.postgres.fresh()
    sources = [pipeline["inputConnectorId"] for pipeline in pipelines(bench, 10, database)]

    def deliver(times):
        for place, source in enumerate(sources * times):
            bench.api.upload(source, FILE.replace("user0@", f"user{times}.{place}@"))
        eventually(lambda: is_idle(bench), 300)

    deliver(1)
    seconds = timed(lambda: deliver(30))
    assert {database.run(f"select count(*) from t{number}")[0] for number in range(10)} == {(3100,)}
    show(f"300 uploads of 100 rows, loaded: {300 / seconds:.1f} a second", [seconds])


@benchmark
def long_history(bench):
    made = list(pipelines(bench, 100, bench.postgres.fresh()))
    for pipeline in made:
        last = bench.api.deliver(pipeline, FILE)
    names = [name for _, name, *_ in ask(bench, "pragma table_info(pipelines_execution)")]
    varied = {"id": "id || '_' || n", "number": "number + n", "created_at": "datetime(created_at, -n || ' hours')"}
    ask(
        bench,
        "with recursive copies(n) as (select 1 union all select n + 1 from copies where n < 999)"
        f" insert into pipelines_execution select {', '.join(varied.get(name, name) for name in names)}"
        " from (select * from pipelines_execution order by created_at desc limit 100), copies",
    )
    pipeline = last["pipelineId"]
    pages = ["/", "/pipelines", "/executions", "/executions?status=succeeded&page=1000", f"/pipelines/{pipeline}"]
    calls = [
        "/v1/executions",
        "/v1/executions?status=succeeded",
        f"/v1/executions?pipelineId={pipeline}",
        "/v1/pipelines",
        "/metrics",
    ]
    for client, paths in ((bench.pages, pages), (bench.api.http, calls)):
        for path in paths:
            times = [timed(lambda c=client, p=path: c.get(p).raise_for_status()) for _ in range(5)]
            show(f"With 100,000 executions: {path.replace(pipeline, '…')}"[:57], times)
    seconds, queries = bench.server.manage("shell", "--no-imports", "-c", _TICK).split()
    show(f"With 100,000 executions: the tick, in {queries} queries", [float(seconds)])
