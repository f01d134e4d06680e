"""What every benchmark uses."""

import secrets
import statistics
import time
from contextlib import contextmanager
from functools import cached_property

import httpx

from tests.benchmarks.orders import COLUMNS, orders
from tests.benchmarks.processes import watching

SEED = secrets.randbelow(10**6)


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def show(what, times, beside=None):
    seconds = statistics.median(times)
    ratio = (
        f"  {statistics.median(beside[1]) / seconds:.1f}x {beside[0]} ({statistics.median(beside[1]):.2f} s)"
        if beside
        else ""
    )
    print(f"{what:58}{seconds:7.3f} s{ratio}", flush=True)


class Bench:
    def __init__(self, server, postgres, folder):
        self.server, self.api, self.postgres, self.folder = server, server.api, postgres, folder
        self.pages = self.logged_in()

    def logged_in(self):
        client = httpx.Client(base_url=self.server.url, follow_redirects=True, timeout=300, trust_env=False)
        client.get("/login")
        fields = {"username": "admin", "password": self.server.password}
        client.post("/login", data=fields, headers={"X-CSRFToken": client.cookies["headrace_csrf"]}).raise_for_status()
        return client

    def submit(self, path, files=None, headers=None, **fields):
        headers = {"X-CSRFToken": self.pages.cookies["headrace_csrf"]} | (headers or {})
        return self.pages.post(path, data=fields, files=files, headers=headers).raise_for_status()

    @contextmanager
    def watching_memory(self):
        with watching(self.server.process.pid) as usage:
            yield
        print(f"{'  peak memory':58}{usage.megabytes:7} MB", flush=True)

    @cached_property
    def database(self):
        """Where the matrix loads, through `output`."""
        return self.postgres.fresh()

    @cached_property
    def output(self):
        return self.api.connector("output", "postgresql", self.database.config)

    def csv(self, rows):
        if not (path := self.folder / f"{rows}.csv").exists():
            orders(rows, SEED).write_csv(path)
        return path

    def load(self, path, threshold=5):
        """From the accepted upload to the end of its execution, into a new database."""
        database = self.postgres.fresh()
        output = self.api.connector("output", "postgresql", database.config)
        pipeline = self.api.pipeline(COLUMNS, output, errorConfig={"errorThreshold": threshold})
        with path.open("rb") as file:
            (execution,) = self.api.upload(pipeline["inputConnectorId"], file, path.name)
        seconds = timed(lambda: execution.update(self.api.wait(execution, 600)))
        self.postgres.run("checkpoint")
        return seconds, execution

    def file_screen(self, columns, source=None):
        address = self.submit("/wizard").url.path.rpartition("/")[0]
        self.submit(
            f"{address}/connectors",
            name="Bench",
            customerId="default",
            inputConnectorId=source or self.api.connector("input", "manual"),
            outputConnectorId=self.api.connector("output", "sqlite"),
        )
        self.submit(f"{address}/model", tdmId=self.api.tdm(columns))
        return address


BENCHMARKS = {}


def benchmark(function):
    BENCHMARKS[function.__name__] = function
    return function
