import os
import tempfile
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.utils.log import log_response

from config.access.models import Customer

# Only the programs of `serve` inherit it. Its folder has a file for each queue that no worker can take from yet.
_AWAITED = "_AWAITED_WORKERS"


def await_workers() -> None:
    os.environ[_AWAITED] = folder = tempfile.mkdtemp()
    for queue in settings.CELERY_TASK_QUEUES:
        Path(folder, queue).touch()


def note_worker(queue: str) -> None:
    if folder := os.environ.get(_AWAITED):
        Path(folder, queue).unlink(missing_ok=True)


def healthz(request: HttpRequest) -> JsonResponse:
    if (folder := os.environ.get(_AWAITED)) and any(Path(folder).glob("*")):
        response = JsonResponse({"status": "The workers are starting."}, status=503)
        log_response("The workers are starting.", response=response, request=request, level="debug")  # It is no error.
        return response
    try:
        Customer.unscoped.exists()
    except DatabaseError:
        return JsonResponse({"status": "The database cannot be reached, or is not migrated."}, status=503)
    return JsonResponse({"status": "ok"})
