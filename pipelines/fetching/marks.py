"""How far a pipeline has read its input."""

import hashlib
import json
from itertools import islice

from django.db import transaction
from django.utils import timezone

from config.core.errors import Conflict
from connectors.kinds.fetches import Marks
from pipelines.models import Execution, Mark, Pipeline

_PER_STATEMENT = 500


def marks_of(pipeline: Pipeline, connector_id: str, developer_mode: bool) -> dict[str, str]:
    """An execution in developer mode goes on from the lasting marks, and leaves them as they are."""
    rows = pipeline.marks.filter(connector=connector_id, developer_mode__in={False, developer_mode}).order_by(
        "developer_mode"
    )
    return dict(map(json.loads, rows.values_list("pair", flat=True)))


def move_marks(pipeline: Pipeline, connector_id: str, developer_mode: bool, marks: Marks) -> None:
    place = {"pipeline_id": pipeline.pk, "connector_id": connector_id, "developer_mode": developer_mode}
    digests = {key: hashlib.sha256(json.dumps(key).encode()).hexdigest() for key in marks}
    remaining = iter(digests.values())
    while some := list(islice(remaining, _PER_STATEMENT)):
        Mark.objects.filter(digest__in=some, **place).delete()
    Mark.objects.bulk_create(
        Mark(digest=digests[key], pair=json.dumps([key, value]), **place)
        for key, value in marks.items()
        if value is not None
    )


@transaction.atomic
def start_over(pipeline: Pipeline) -> None:
    """Its next fetch takes all that the input holds."""
    pipeline.input_connector.lock()
    pipeline.lock()
    fetching = Execution.unscoped.filter(pipeline__input_connector=pipeline.input_connector, fetches=True)
    if fetching.filter(status=Execution.Status.RUNNING).exists():
        raise Conflict("running", "The input is being read.", "Wait for that to end.")
    if pipeline.executions.filter(status__in=Execution.UNFINISHED).exists():
        raise Conflict("running", "The pipeline is running.", "Wait for it.")
    pipeline.marks.all().delete()
    pipeline.last_success, pipeline.started_over_at = None, timezone.now()
    pipeline.save(update_fields=["last_success", "started_over_at"])
