"""The home page with 500 customers, 1,500 pipelines and 100,500 executions."""

from tests.benchmarks.bench import Bench, benchmark, show, timed
from tests.support.server import Server

COLUMNS = [{"key": "id", "type": "integer"}, {"key": "email", "type": "email"}]
GOOD = "id,email\n" + "".join(f"{id},user{id}@example.com\n" for id in range(20))
_PAGES = ["/", "/?page=12", "/health?show=needs_review", "/health?show=rejected_rows"]
_CALLS = ["/v1/customer-health", "/v1/waiting", "/metrics"]


def fill(server):
    pipeline = server.api.pipeline(COLUMNS, errorConfig={"errorThreshold": 5})
    files = [GOOD, GOOD + "x,x@example.com\n", GOOD + "x,y\n" * 5, b"\0\1\2" * 99]
    statuses = [server.api.deliver(pipeline, file)["status"] for file in files]
    assert statuses == ["succeeded", "succeeded", "needs_review", "failed"]
    code = f"from tests.benchmarks.many_customers import *; fill({pipeline['id']!r}); time_the_chore()"
    return server.manage("shell", "--no-imports", "-c", code).split()


@benchmark
def home(bench):
    for name, environment in (("SQLite", {}), ("PostgreSQL", {"DATABASE_URL": bench.postgres.fresh().url})):
        (folder := bench.folder / f"home-{name}").mkdir()
        with Server(folder, **environment) as server:
            seconds, queries = fill(server)
            pages = Bench(server, bench.postgres, folder).pages
            assert "of 501 customers need attention" in pages.get("/").text
            for client, paths in ((pages, _PAGES), (server.api.http, _CALLS)):
                for path in paths:
                    times = [timed(lambda c=client, p=path: c.get(p).raise_for_status()) for _ in range(9)]
                    show(f"500 customers, {name}: {path}", times)
            show(f"500 customers, {name}: the late check, in {queries} queries", [float(seconds)])
