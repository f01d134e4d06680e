import time

from tests.benchmarks.bench import SEED, benchmark, show
from tests.benchmarks.orders import COLUMNS, orders
from tests.support.file_servers import running_sftp

FILES, ROWS_PER_FILE = 1000, 10


@benchmark
def small_files(bench):
    (folder := bench.folder / "sftp").mkdir()
    for number, rows in enumerate(orders(FILES * ROWS_PER_FILE, SEED).iter_slices(ROWS_PER_FILE)):
        rows.write_csv(folder / f"{number}.csv")
    api, database = bench.api, bench.postgres.fresh()
    with running_sftp(folder) as server:
        source = api.connector("input", "sftp", server.config | {"settleSeconds": 0})
        output = api.connector("output", "postgresql", database.config)
        pipeline = api.pipeline(COLUMNS, output, inputConnectorId=source, errorConfig={"errorThreshold": 50})

        def run():
            started = time.perf_counter()
            execution = api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"), 600)
            assert execution["status"] == "succeeded", execution["message"]
            return started

        started = run()
        show(f"{FILES:,} small files fetched over SFTP", [time.perf_counter() - started])
        run()  # It waits behind all the others.
        show("  and loaded into PostgreSQL, each by itself", [time.perf_counter() - started])
        assert database.run("select count(*) from headrace_ledger") == [(FILES,)]
        started = run()
        show("  a run that finds nothing new among them", [time.perf_counter() - started])


@benchmark
def file_outputs(bench):
    (folder := bench.folder / "out").mkdir()
    api, path = bench.api, bench.csv(1_000_000)
    output = api.connector("output", "folder", {"root": str(folder)})
    for name in ("orders.csv", "orders.jsonl", "orders.parquet", "orders.xlsx"):
        more = {"destination": {"options": {"path": name}}, "errorConfig": {"errorThreshold": 5}}
        pipeline = api.pipeline(COLUMNS, output, **more)
        with bench.watching_memory(), path.open("rb") as file:
            (execution,) = api.upload(pipeline["inputConnectorId"], file, path.name)
            started = time.perf_counter()
            execution = api.wait(execution, 600)
            show(f"1,000,000 rows into {name}", [time.perf_counter() - started])
        assert execution["status"] == "succeeded", execution["message"]
        assert (folder / name).stat().st_size
