"""Tasks only wake a worker. What there is to do is in the database."""

from config.celery import app
from pipelines.executions import ticking
from pipelines.executions.claims import claim_next
from pipelines.executions.queueing import wake_worker
from pipelines.executions.running import run
from pipelines.models import Execution
from pipelines.provisioning import jobs
from pipelines.wizard import checking


@app.task  # type: ignore[untyped-decorator]
def run_next(pipeline_id: str) -> None:
    if claim := claim_next(pipeline_id):
        run(claim)
        # One at a time, so that a long queue takes turns with other pipelines.
        if Execution.unscoped.filter(pipeline=pipeline_id, status=Execution.Status.QUEUED).exists():
            wake_worker(pipeline_id)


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
