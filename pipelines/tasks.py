"""Tasks only wake a worker. What there is to do is in the database."""

import gc
import importlib
from typing import Any

from celery.signals import task_prerun, worker_process_init
from django.db import close_old_connections

from config.celery import app
from connectors.formats.base import formats
from connectors.kinds.base import kinds
from pipelines.engine.steps.base import steps
from pipelines.executions import ticking
from pipelines.executions.claims import Claim
from pipelines.executions.queueing import wake_worker
from pipelines.executions.running import run
from pipelines.executions.turns import claim_fairest, ready
from pipelines.provisioning import jobs
from pipelines.wizard import checking
from tdm.types.base import column_types


@worker_process_init.connect  # type: ignore[untyped-decorator]
def _in_a_child(**_: object) -> None:
    Claim.may_end_process = True
    # What a first execution would otherwise import. Arrow imports pandas, where installed, with its first array.
    for registry in (formats, kinds, steps, column_types):
        len(registry)
    importlib.import_module("pyarrow.csv")
    importlib.import_module("pyarrow").array([1])
    gc.freeze()  # Each full collection would walk all that was imported, for 0.1 s.


@task_prerun.connect  # type: ignore[untyped-decorator]
def _check_the_connection(task: Any, **_: object) -> None:
    """Celery does this only in forked children. A spawned one would keep a connection that was cut for ever."""
    if not task.request.is_eager:
        close_old_connections()


@app.task  # type: ignore[untyped-decorator]
def run_next() -> None:
    """One execution for each message, so that a worker which is told to stop begins no other."""
    if claim := claim_fairest():
        _pass_the_word()
        run(claim)
        _pass_the_word()


def _pass_the_word() -> None:
    if ready().exists():
        wake_worker()


@app.task  # type: ignore[untyped-decorator]
def check_draft(draft_id: str) -> None:
    checking.check(draft_id)


@app.task  # type: ignore[untyped-decorator]
def provision(id: str) -> None:
    jobs.provision(id)


@app.task  # type: ignore[untyped-decorator]
def tick() -> None:
    ticking.tick()
    jobs.wake_unattended()
