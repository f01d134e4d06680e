"""The files that a pipeline has loaded, also those that a restore has made Headrace forget."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from config.core.destinations import Database
from config.core.options import Options
from pipelines.appending.places import appending_loads, places_of
from pipelines.engine.steps.load import PROVENANCE
from pipelines.models import Execution, Pipeline, TakenFile

Status = Execution.Status

STARTED_AT = timezone.now()
"""A restore needs a new start, so ledgers that were read after this have nothing more to tell."""


class _Provenance(Options):
    files: list[tuple[str, int, str]]
    """The name, size and SHA-256 of each."""
    places: list[str]
    fetched_at: datetime | None = None
    taken_at: datetime


def remember(execution: Execution, files: list[TakenFile]) -> dict[str, Any]:
    """Returns the same for the destination's ledger."""
    assert execution.delivery
    shared = {
        "places": places_of(execution.version.loads),
        "fetched_at": execution.delivery.fetched_at,
        "taken_at": timezone.now(),
    }
    for file in files:
        file.pipeline, file.execution, file.load_id = execution.pipeline, execution, execution.load_id
        for name, value in shared.items():
            setattr(file, name, value)
    with transaction.atomic():
        execution.taken_files.all().delete()
        TakenFile.objects.bulk_create(files)
    return _Provenance(files=[(file.name, file.size, file.sha256) for file in files], **shared).as_json()


def recall(execution: Execution, databases: dict[str, Database]) -> None:
    """Learn from the ledgers what was loaded after the backup that this installation may have been restored from."""
    pipeline = execution.pipeline
    if pipeline.ledgers_read_at >= STARTED_AT:
        return
    known = pipeline.taken_files.filter(Q(execution=None) | Q(execution__status=Status.SUCCEEDED))
    ids, receipts = set(known.values_list("load_id", flat=True)), dict[str, str]()
    for load in appending_loads(execution.version):
        if database := databases.get(load.connector):
            found = database.receipts(pipeline.pk, load.schema_name, ids)
            receipts |= {id.partition(" ")[0]: receipt for id, receipt in found.items()}
    with transaction.atomic():
        TakenFile.objects.bulk_create(file for id in receipts for file in _files_of(pipeline, id, receipts[id]))
        Pipeline.unscoped.filter(pk=pipeline.pk).update(ledgers_read_at=timezone.now())


def _files_of(pipeline: Pipeline, load_id: str, receipt: str) -> Iterator[TakenFile]:
    # Not as a Report, since a restore may also go back to an older Headrace.
    if provenance := json.loads(receipt).get("sections", {}).get(PROVENANCE):
        told = _Provenance.model_validate(provenance)
        shared = told.model_dump(exclude={"files"}, by_alias=False)
        for name, size, sha256 in told.files:
            yield TakenFile(pipeline=pipeline, load_id=load_id, name=name, size=size, sha256=sha256, **shared)


def appended_before(execution: Execution) -> QuerySet[TakenFile]:
    """By other deliveries, to any place to which this one appends. The newest first."""
    has_loaded = Q(execution__status=Status.SUCCEEDED) & (
        Q(execution__report__counts__rowsLoaded__gt=0) | Q(execution__report__counts__rowsDeduplicated__gt=0)
    )
    may_have = Q(execution__status__in=[Status.FAILED, Status.CANCELLED], execution__is_committing=True)
    alike = Q(pk=None)
    for place in places_of(appending_loads(execution.version)):
        alike |= Q(places__icontains=place)
    files = execution.pipeline.taken_files.filter(has_loaded | may_have | Q(execution=None), alike)
    if since := execution.pipeline.started_over_at:
        files = files.filter(taken_at__gt=since)
    return files.exclude(load_id=execution.load_id).select_related("execution").order_by("-taken_at")


def is_certain(file: TakenFile) -> bool:
    return not file.execution or file.execution.status == Status.SUCCEEDED


def described(file: TakenFile, pipeline: Pipeline) -> str:
    day = f"{file.taken_at.astimezone(pipeline.time_zone):%Y-%m-%d}"
    if not file.execution:
        return f"the delivery that was loaded on {day}, after the backup that Headrace was restored from"
    did = "loaded" if is_certain(file) else "may have loaded"
    return f"the delivery that execution {file.execution.number} {did} on {day}"
