"""Real processes, killed and frozen. `KILLS=200 SEED=7 pytest tests/faults` makes a long run."""

import contextlib
import os
import random
import signal
import time

import httpx
import pytest

from tests.faults.cluster import Cluster
from tests.support.buckets import headrace_storage
from tests.support.programs import eventually

KILLS, SEED = int(os.environ.get("KILLS", 7)), int(os.environ.get("SEED", 1))
SECRET = "a secret of more than twenty".replace(" ", "-")
COLUMNS = [{"key": "delivery", "type": "integer"}, {"key": "line", "type": "integer"}]
ROWS = 20_000
END_SESSIONS = "select pg_terminate_backend(pid) from pg_stat_activity where datname = '{}' and pid <> pg_backend_pid()"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres_server):
    with (
        headrace_storage() as storage,
        Cluster(tmp_path_factory.mktemp("cluster"), database := postgres_server.fresh(), storage) as running,
    ):
        running.database = database
        yield running


class Feed:
    """Appends, so that a second load would show."""

    def __init__(self, cluster, postgres, table):
        self.api, self.postgres, self.table, self.sent = cluster.api, postgres, table, 0
        self.input = self.api.connector("input", "push", {"secret": SECRET})
        output = self.api.connector("output", "postgresql", postgres.config)
        more = {"destination": {"tableName": table}, "errorConfig": {"errorThreshold": 1}}
        self.id = self.api.pipeline(COLUMNS, output, inputConnectorId=self.input, **more)["id"]

    def send(self):
        """Until it is acknowledged, as a careful sender does."""
        self.sent += 1
        content = "delivery,line\n" + "".join(f"{self.sent},{line}\n" for line in [*range(ROWS), "bad"])
        headers = {"Authorization": f"Bearer {SECRET}", "Idempotency-Key": str(self.sent)}

        def acknowledged():
            with contextlib.suppress(httpx.TransportError):
                answer = self.api.http.post(f"/v1/connectors/{self.input}/pushes", content=content, headers=headers)
                return answer.is_success and answer.json()["executions"][0]

        return eventually(acknowledged, 120)

    def loaded(self):
        query = f"select delivery, count(*), count(distinct line) from {self.table} group by 1 order by 1"
        return self.postgres.run(query)

    @property
    def whole(self):
        return [(number, ROWS, ROWS) for number in range(1, self.sent + 1)]


def attempts(cluster):
    return cluster.database.run("select coalesce(sum(attempts), 0) from pipelines_execution")[0][0]


def test_random_kills_lose_no_row_and_double_none(cluster, postgres):
    chance, feeds = random.Random(SEED), [Feed(cluster, postgres, name) for name in ("a", "b", "c")]
    faults = [
        lambda: cluster.kill(chance.choice(cluster.workers)),
        lambda: cluster.kill_child(chance.choice(cluster.workers)),
        lambda: [cluster.kill_child(name) for name in cluster.workers],
        lambda: postgres.run(END_SESSIONS.format(postgres.name)),
        lambda: postgres.run(END_SESSIONS.format(cluster.database.name)),
        lambda: cluster.kill("redis"),
        lambda: cluster.kill(chance.choice(["web", "chores", "beat0", "beat1"])),
    ]
    executions = []
    for number in range(KILLS):
        before = attempts(cluster)
        executions.append(chance.choice(feeds).send())
        eventually(lambda before=before: attempts(cluster) > before, 90)  # So that the fault meets work.
        time.sleep(chance.uniform(0, 0.2))
        faults[number % len(faults)]()
        eventually(cluster.answers, 120)
    for ended in [cluster.api.wait(execution, 90) for execution in executions]:
        if ended["code"] == "worker_died":  # Three kills can meet one delivery.
            ended = cluster.api.wait(cluster.api.post(f"/v1/executions/{ended['id']}/retry"), 90)
        assert (ended["status"], cluster.api.errors(ended)) == ("succeeded", [(ROWS + 2, "line", "bad")]), ended
    for feed in feeds:
        assert not feed.sent or feed.loaded() == feed.whole
    assert attempts(cluster) > KILLS


def test_idle_workers_connect_again_after_their_database_has_cut_them_off(cluster, postgres):
    feed = Feed(cluster, postgres, "cut")
    for _ in range(len(cluster.workers) + 1):
        cluster.api.wait(feed.send(), 90)
        postgres.run(END_SESSIONS.format(cluster.database.name))
    cluster.api.wait(feed.send(), 90)
    assert feed.loaded() == feed.whole


def test_a_frozen_worker_is_overtaken_and_publishes_nothing_on_waking(cluster, postgres):
    feed = Feed(cluster, postgres, "frozen")
    cluster.api.wait(feed.send(), 90)
    with postgres.connect() as blocker:
        blocker.execute("lock table frozen")
        execution = feed.send()
        eventually(lambda: postgres.run("select 1 from pg_locks where not granted"))
        (name,) = (name for name in cluster.workers if execution["id"] in (cluster.folder / f"{name}.log").read_text())
        cluster.signal(name, signal.SIGSTOP)
    try:
        assert cluster.api.wait(execution, 90)["status"] == "succeeded"
    finally:
        cluster.signal(name, signal.SIGCONT)
    eventually(
        lambda: "taken from this worker" in (cluster.folder / f"{name}.log").read_text().split(execution["id"], 1)[1]
    )
    assert feed.loaded() == feed.whole


def test_cancelling_frees_a_worker_that_waits_for_a_lock(cluster, postgres):
    feed = Feed(cluster, postgres, "locked")
    cluster.api.wait(feed.send(), 90)
    with postgres.connect() as blocker:
        blocker.execute("lock table locked")
        execution = feed.send()
        eventually(lambda: postgres.run("select 1 from pg_locks where not granted"))
        cluster.api.post(f"/v1/executions/{execution['id']}/cancel")
        eventually(lambda: any("did not let go" in log.read_text() for log in cluster.folder.glob("worker*.log")))
    assert feed.loaded() == feed.whole[:1]
    assert cluster.api.wait(cluster.api.post(f"/v1/executions/{execution['id']}/retry"), 90)["status"] == "succeeded"
    assert feed.loaded() == feed.whole
