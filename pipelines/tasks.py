"""Tasks only wake a worker. What there is to do is in the database.

The parent of a pool needs only their names, so each imports its own work. `warm_up` does so ahead of the first."""

import gc
from typing import Any

import pyarrow as pa
from celery import concurrency
from celery.concurrency import thread
from celery.signals import task_prerun, worker_init, worker_process_init
from django.db import close_old_connections

from config.celery import app
from config.server import health
from config.starting import importing
from pipelines.executions.claims import Claim
from pipelines.executions.queueing import wake_worker
from pipelines.executions.turns import claim_fairest, ready

_LARGE_BYTES = 2**20


@worker_process_init.connect  # type: ignore[untyped-decorator]
def _in_a_child(**_: object) -> None:
    Claim.may_end_process = True
    _get_ready("executions")


@worker_init.connect  # type: ignore[untyped-decorator]
def _in_a_worker(sender: Any, **_: object) -> None:
    if concurrency.get_implementation(sender.pool_cls) is thread.TaskPool:
        _get_ready("chores")


def _get_ready(queue: str) -> None:
    with importing():
        from pipelines.warming import warm_up

        warm_up()
    health.note_worker(queue)


@task_prerun.connect  # type: ignore[untyped-decorator]
def _check_the_connection(task: Any, **_: object) -> None:
    """Celery does this only in forked children. A spawned one would keep a connection that was cut for ever."""
    if not task.request.is_eager:
        close_old_connections()


@app.task  # type: ignore[untyped-decorator]
def run_next() -> None:
    """One execution for each message, so that a worker which is told to stop begins no other."""
    from pipelines.executions.running import run

    if claim := claim_fairest():
        _pass_the_word()
        run(claim)
        _pass_the_word()
        if claim.execution.delivery and claim.execution.delivery.size > _LARGE_BYTES:
            gc.collect()  # Steps refer to each other, so their batches would stay until the next full collection.
            pa.default_memory_pool().release_unused()


def _pass_the_word() -> None:
    if ready().exists():
        wake_worker()


@app.task  # type: ignore[untyped-decorator]
def check_draft(draft_id: str) -> None:
    from pipelines.wizard import checking

    checking.check(draft_id)


@app.task  # type: ignore[untyped-decorator]
def provision(id: str) -> None:
    from pipelines.provisioning import jobs

    jobs.provision(id)


@app.task  # type: ignore[untyped-decorator]
def tick() -> None:
    from pipelines.executions import ticking
    from pipelines.provisioning import jobs

    ticking.tick()
    jobs.wake_unattended()
