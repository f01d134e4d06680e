"""The orders job, bad cells included, through two front doors. And how long Headrace takes to start."""

import os
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import polars as pl

from tests.benchmarks.bench import SEED, timed
from tests.benchmarks.bench_yaml import write_sales
from tests.benchmarks.loads import IS_GOOD, TABLE, as_csv, count_in, good_orders, into_postgres, raw_copy, uploaded
from tests.benchmarks.matrix import Case, Figure, group
from tests.benchmarks.orders import COLUMNS, orders
from tests.benchmarks.processes import used, watching
from tests.support.server import MANAGE, Server

USUAL, ROUNDS = 100_000, 3
_AS_FAST = 1.15
"""Two runs of one job differ by nearly this much."""
_THRESHOLD = {"errorConfig": {"errorThreshold": 5}}
# By peer: its script, and the most rows that it is worth waiting for.
_PEERS = {"dlt": ("peer_dlt.py", 10**7), "django-import-export": ("peer_import_export.py", 10**5)}
_RULES = {
    "transform": [
        *({"field": name, "rule": "to_integer"} for name in ("order_id", "quantity", "weight")),
        {"field": "amount", "rule": "to_decimal"},
        {"field": "ordered_on", "rule": "to_date", "params": {"format": "DD/MM/YYYY"}},
        {"field": "gift", "rule": "to_boolean"},
    ],
    "validate": [
        {"field": "order_id", "rule": "not_null"},
        {"field": "email", "rule": "email"},
        {"field": "postcode", "rule": "regex", "params": {"pattern": r"^\d{5}$"}},
        {"field": "status", "rule": "regex", "params": {"pattern": "^(Open|Paid|Shipped)$"}},
        {"field": "quantity", "rule": "range", "params": {"min": 1}},
    ],
}


def import_payload(source, output):
    steps = [{"type": kind, "config": {"rules": rules}} for kind, rules in _RULES.items()]
    return _THRESHOLD | {
        "name": "Orders",
        "source": {"connectionId": source, "type": "file"},
        "destination": {"connectionId": output},
        "steps": [*steps, {"type": "load", "config": {"tableName": TABLE}}, {"type": "reconcile"}],
    }


def _imported(bench):
    bench.database.run(f"drop table if exists {TABLE}")
    source = bench.api.connector("input", "manual")
    bench.api.post("/v1/sdk/import-pipeline", **import_payload(source, bench.output))
    return {"inputConnectorId": source}


@group
def jobs(bench, servers):
    @cache
    def good(rows):
        return orders(rows, SEED).filter(IS_GOOD).height

    @cache
    def peers(rows):
        found = raw_copy(bench, orders(rows, SEED))
        for name, (script, most_rows) in _PEERS.items():
            if (python := os.environ.get("DLT_PYTHON")) and rows <= most_rows:
                command = [python, Path(__file__).with_name(script), bench.csv(rows)]
                found[name] = float(subprocess.check_output([*command, (theirs := bench.postgres.fresh()).url]))
                assert count_in(theirs) == good(rows)
        return found

    def run(create, rows):
        content, expected = bench.csv(rows).read_bytes(), {"rowsRead": rows, "rowsLoaded": good(rows)}
        usages = [uploaded(bench, create(bench), content, **expected) for _ in range(ROUNDS)]
        assert count_in(bench.database) == good(rows)
        return Figure(sorted(usages, key=lambda usage: usage.seconds)[ROUNDS // 2], peers(rows))

    yield Case("import JSON", USUAL, partial(run, _imported), small_within=0.5)
    as_model = partial(run, partial(into_postgres, **_THRESHOLD))
    yield Case("TDM", USUAL, as_model, like=("import JSON", _AS_FAST), small_within=0.5)


@group
def start_up(bench, servers):
    folder = Path(servers.enter_context(tempfile.TemporaryDirectory()))
    imports = [sys.executable, "-c", "import celery.app, django.core.wsgi, polars, pyarrow, pydantic"]
    floor = {"importing its main libraries": timed(lambda: subprocess.run(imports, check=True))}

    def start(server):
        started = time.perf_counter()
        server.start()
        return used(server.process.pid, started)

    def first_start(_):
        usage = start(server := Server(Path(tempfile.mkdtemp(dir=folder))))
        server.kill()
        return Figure(usage, floor)

    @cache
    def installed():
        server = servers.enter_context(Server(folder))
        server.kill()
        return server

    def later_start(_):
        usage = start(installed())
        installed().kill()
        return Figure(usage, floor)

    def first_load(_):
        start(server := installed())
        pipeline, content = server.api.pipeline(COLUMNS), as_csv(good_orders(1000))
        with watching(server.process.pid) as usage:
            assert server.api.deliver(pipeline, content)["counts"]["rowsLoaded"] == 1000
        server.kill()
        return Figure(usage, floor)

    def run_pipeline(rows):
        write_sales(folder, rows)
        command = [*MANAGE, "run_pipeline", folder / "sales.yaml", "--env", f"DIR={folder}"]
        environment, started = os.environ | {"HEADRACE_DATA_DIR": str(bench.server.data)}, time.perf_counter()
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        with subprocess.Popen(command, env=environment, process_group=0, **quiet) as process:
            usages = []
            while process.poll() is None:
                usages.append(used(process.pid, started))
                time.sleep(0.02)
        # A process that is ending tells no peak.
        usages[-1].megabytes = usages[-1].grown = max(usage.megabytes for usage in usages)
        script = [sys.executable, Path(__file__).with_name("peer_polars.py")]
        script += [folder / name for name in ("sales.csv", "products.csv", "theirs.csv")]
        peer = timed(lambda: subprocess.run(script, check=True))
        ours, theirs = (pl.read_csv(folder / name)["count_id"].sum() for name in ("ours.csv", "theirs.csv"))
        assert (process.returncode, ours) == (0, theirs)
        return Figure(usages[-1], {"Polars by hand": peer})

    yield Case("serve, with a new data folder", 0, first_start)
    yield Case("serve, again", 0, later_start)
    yield Case("serve, then its first 1,000 rows", 0, first_load)
    yield Case("run_pipeline", USUAL, run_pipeline)
