"""The ways in which a delivery brings rows that the pipeline has appended already."""

import hashlib
from collections.abc import Callable, Iterator

from django.core.files.storage import default_storage
from django.db.models import Max, Q, QuerySet

from pipelines.models import Delivery, Execution, Version
from pipelines.variables import uses_last_success

Status = Execution.Status

_BLOCK_BYTES = 2**20


def repetitions(execution: Execution, appends_alike: Callable[[Version], bool]) -> Iterator[tuple[Execution, str, str]]:
    """Each with the execution that loaded those rows, how this delivery relates to that one's, and what to do."""
    delivery = execution.delivery
    assert delivery
    has_loaded = Q(status=Status.SUCCEEDED, report__counts__rowsLoaded__gt=0)
    may_have = Q(status__in=[Status.FAILED, Status.CANCELLED], is_committing=True)
    loads = execution.pipeline.executions.filter(has_loaded | may_have, developer_mode=False, delivery__isnull=False)
    loads = loads.exclude(delivery=delivery).select_related("version", "delivery").order_by("-number")
    if since := execution.pipeline.started_over_at:
        loads = loads.filter(started_at__gt=since)

    for twin in loads.filter(delivery__sha256=delivery.sha256).iterator(20):
        if appends_alike(twin.version):
            yield twin, "is byte for byte", "Discard it"
    if not delivery.fetched_at:
        return  # Whoever sends a file has chosen its rows.
    last = loads.filter(delivery__file_name=delivery.file_name, parent=None).first()
    if last and last.delivery and appends_alike(last.version) and _begins_with(delivery, last.delivery):
        yield last, "begins with all of", "Have the pipeline upsert if the file keeps growing, send only the new rows"
    if uses_last_success(execution.version.first_read.request, execution.version.variables):
        for other in _overlapping(delivery, loads.filter(parent=None)):
            if appends_alike(other.version):
                yield other, "was fetched for some of the same time as", "Have the pipeline upsert, discard it"


def _begins_with(delivery: Delivery, earlier: Delivery) -> bool:
    if earlier.size >= delivery.size:
        return False
    digest = hashlib.sha256()
    with default_storage.open(delivery.stored_as) as file:
        for start in range(0, earlier.size, _BLOCK_BYTES):
            digest.update(file.read(min(_BLOCK_BYTES, earlier.size - start)))
    return digest.hexdigest() == earlier.sha256


def _overlapping(delivery: Delivery, loads: QuerySet[Execution]) -> QuerySet[Execution]:
    """`last_success` stays while a delivery waits, so each fetch meanwhile asks for its rows again."""
    if loads.filter(delivery__fetched_at=delivery.fetched_at).exists():
        return loads.none()  # Another file of the same fetch has moved it.
    before = loads.filter(status=Status.SUCCEEDED, finished_at__lte=delivery.fetched_at)
    meanwhile = loads.filter(finished_at__gt=delivery.fetched_at)
    asked_since = before.aggregate(last=Max("delivery__fetched_at"))["last"]
    return meanwhile.filter(delivery__fetched_at__gt=asked_since) if asked_since else meanwhile
