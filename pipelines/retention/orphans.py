"""Files that no row speaks of, as a crash between storing and committing leaves them."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from django.conf import settings
from django.core.files.storage import default_storage

from config.web.storage import DRAFT_ENDING
from pipelines.models import Attachment, Delivery, Draft, Execution
from pipelines.retention.expiring import BATCH, cutoff
from pipelines.tracing import copies


def remove_orphans() -> None:
    if settings.RETENTION_DAYS <= 0:
        return
    stored = {
        # First, since a draft's upload may become a delivery between two of these queries.
        *(upload["stored_as"] for upload in Draft.unscoped.values_list("upload", flat=True) if upload),
        *Delivery.unscoped.filter(expired_at=None).values_list("stored_as", flat=True),
        *Attachment.objects.values_list("stored_as", flat=True),
    }
    _sweep("deliveries", lambda names: (name for name in names if f"deliveries/{name}" in stored))
    _sweep("quarantine", _with_an_owner)
    _sweep("samples", _with_an_owner)
    with suppress(FileNotFoundError):
        copied, _ = default_storage.listdir(copies.FOLDER)
        for id in set(copied).difference(Delivery.unscoped.filter(expired_at=None).values_list("pk", flat=True)):
            copies.remove(id)


def _with_an_owner(names: list[str]) -> Iterable[str]:
    ids = {name: name.partition(".")[0] for name in names}
    executions = Execution.unscoped.exclude(delivery__expired_at__isnull=False)
    owners = {
        id
        for rows in (executions, Draft.unscoped)
        for id in rows.filter(pk__in=ids.values()).values_list("pk", flat=True)
    }
    return (name for name in names if ids[name] in owners and not name.endswith(DRAFT_ENDING))


def _sweep(folder: str, in_use: Callable[[list[str]], Iterable[str]]) -> None:
    # The full period, and not just long enough for a commit: after a restore, the database may be behind the files.
    before = cutoff(settings.RETENTION_DAYS)
    try:
        _, names = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    for start in range(0, len(names), BATCH):
        batch = names[start : start + BATCH]
        for name in set(batch).difference(in_use(batch)):
            with suppress(FileNotFoundError):
                if default_storage.get_modified_time(f"{folder}/{name}") < before:
                    default_storage.delete(f"{folder}/{name}")
