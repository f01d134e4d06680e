"""Creating target tables in the background. The row is the truth, and the broker only wakes a worker."""

import json
from collections import Counter
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from config.access.actors import Actor
from config.core.destinations import Database
from config.core.errors import Conflict, HeadraceError, Invalid
from pipelines.executions.failures import explaining
from pipelines.executions.queueing import wake
from pipelines.models import Pipeline, Provision
from pipelines.provisioning.documents import DatasetDetails, TableMapping, TableResult
from pipelines.provisioning.tables import TableMaker

Status = Provision.Status
_TASK = "pipelines.tasks.provision"
_LONGEST_SILENCE = timedelta(seconds=75)
_MOST_ATTEMPTS = 3


@transaction.atomic
def submit(actor: Actor, pipeline: Pipeline, details: DatasetDetails) -> Provision:
    output = pipeline.output_connector
    if output.shared:
        actor.require_staff("create tables through a shared connector")
    if not isinstance(output.open(), Database):
        raise Invalid.at("datasetDetails", f'The pipeline\'s output "{output}" is no database.')
    targets = Counter(str(mapping.target) for mapping in details.table_mappings)
    if twice := next((name for name, times in targets.items() if times > 1), None):
        raise Invalid.at("datasetDetails.tableMappings", f'"{twice}" is the target of two mappings.')
    mappings = [mapping.as_json() for mapping in details.table_mappings]
    pipeline.lock()
    for other in pipeline.provisions.filter(status=Status.IN_PROGRESS):
        if _unordered(other.mappings) == _unordered(mappings):
            raise Conflict("in_progress", "The same request is in progress.")
    job = pipeline.provisions.create(id=Provision.new_id(), customer_id=pipeline.customer_id, mappings=mappings)
    wake(_TASK, job.id)
    return job


def _unordered(mappings: list[dict[str, Any]]) -> list[str]:
    return sorted(json.dumps(mapping, sort_keys=True) for mapping in mappings)


def results_of(job: Provision) -> list[TableResult]:
    left = {} if job.status == Status.IN_PROGRESS else {"status": "FAILED", "message": "The worker stopped."}
    undone = [mapping | left for mapping in job.mappings[len(job.results) :]]
    return [TableResult.model_validate(result) for result in (*job.results, *undone)]


def _unattended() -> Q:
    silent = Q(heartbeat_at=None) | Q(heartbeat_at__lt=timezone.now() - _LONGEST_SILENCE)
    return Q(silent, status=Status.IN_PROGRESS)


def provision(id: str) -> None:
    if not Provision.unscoped.filter(_unattended(), pk=id).update(
        heartbeat_at=timezone.now(), attempts=F("attempts") + 1
    ):
        return
    job = Provision.unscoped.get(pk=id)
    own, maker = Provision.unscoped.filter(pk=id, attempts=job.attempts), TableMaker(job.pipeline)
    for mapping in job.mappings[len(job.results) :] if job.attempts <= _MOST_ATTEMPTS else ():
        try:
            with explaining(job):
                outcome = maker.make(TableMapping.model_validate(mapping))
        except HeadraceError as error:
            outcome = {"status": "FAILED", "message": str(error)}
        job.results.append(mapping | outcome)
        if not own.update(results=job.results, heartbeat_at=timezone.now()):
            return
    done = sum(result["status"] != "FAILED" for result in job.results)
    own.update(status=Status.COMPLETED if done == len(job.mappings) else Status.FAILED)


def wake_unattended() -> None:
    for id in Provision.unscoped.filter(_unattended()).values_list("pk", flat=True):
        wake(_TASK, id)
