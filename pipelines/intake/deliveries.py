"""Taking in a file."""

import hashlib
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from io import BufferedReader
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Max
from django.http import HttpRequest, UnreadablePostError

from config.access.actors import Actor
from config.core.errors import HeadraceError, Invalid
from config.web.storage import local_path
from connectors.formats.limits import GB, MAX_FILE_BYTES
from connectors.models import Connector
from pipelines.corrections.references import execution_named_in
from pipelines.corrections.returning import Correction, origin_of
from pipelines.executions.queueing import enqueue, enqueue_missed
from pipelines.models import Delivery, Execution, Pipeline


@dataclass(frozen=True)
class StoredFile:
    file_name: str
    stored_as: str
    size: int
    sha256: str
    corrects: str = ""
    """The id of the execution whose rejected rows it says that it holds."""


def too_large() -> HeadraceError:
    return HeadraceError(
        "too_large", f"A file can have at most {MAX_FILE_BYTES // GB} GB.", "Split it, or compress it."
    )


def uploaded_file(request: HttpRequest) -> Any:
    length = request.headers.get("Content-Length", "")
    if not length.isdecimal():
        # A chunked body would reach us as no file and no error.
        raise HeadraceError("length_required", "The upload has no Content-Length.", "Send it with one, not in chunks.")
    if int(length) > MAX_FILE_BYTES:
        raise too_large()
    try:
        files = request.FILES.getlist("file")
    except UnreadablePostError:
        raise HeadraceError("upload_interrupted", "The upload broke off.", "Send the file again.") from None
    if len(files) != 1 or len(request.FILES) != 1:
        raise Invalid.at("file", 'Send one file, in the multipart field "file".')
    return files[0]


def store(upload: Any) -> StoredFile:
    corrects = execution_named_in(upload, upload.name)
    upload.seek(0)
    # The user's name for it never reaches the file system.
    stored_as = default_storage.save(f"deliveries/{secrets.token_hex(16)}", upload)
    name = re.sub("[\x00-\x1f\ud800-\udfff]", " ", upload.name)[-255:]
    return StoredFile(name, stored_as, upload.size, upload.sha256, corrects)


class _Hashed(File):  # type: ignore[type-arg]
    def __init__(self, stream: BufferedReader, name: str) -> None:
        super().__init__(stream, name)
        self.sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
        self.size = stream.tell()


class _Movable(_Hashed):
    def temporary_file_path(self) -> str:
        """A storage on the same disk renames it."""
        return str(self.file.name)  # type: ignore[union-attr]


def store_path(path: Path, name: str) -> StoredFile:
    """A temporary file, which is gone afterwards."""
    with path.open("rb") as stream:
        stored = store(_Movable(stream, name))
    path.unlink(missing_ok=True)
    return stored


def store_copy(stored_as: str, name: str) -> StoredFile:
    with local_path(stored_as) as path, path.open("rb") as stream:
        return store(_Hashed(stream, name))


def record(created_by: str, connector: Connector, file: StoredFile, **more: Any) -> Delivery:
    """The caller holds the connector's lock."""
    return Delivery.unscoped.create(
        customer_id=connector.customer_id,
        connector=connector,
        number=(connector.deliveries.aggregate(last=Max("number"))["last"] or 0) + 1,
        created_by=created_by,
        **asdict(file),
        **more,
    )


def receive_upload(
    actor: Actor, connector: Connector, request: HttpRequest, pipeline: Pipeline | None = None
) -> tuple[Delivery, list[Execution]]:
    """`pipeline` is the one that it was given to. Where the input is not uploads, no other gets it."""
    only_to = None if connector.kind == "manual" else pipeline
    if connector.kind != "manual" and not (pipeline and takes_file_by_hand(actor, pipeline)):
        fix = 'Use one of the kind "manual", or have staff give the file to the pipeline itself.'
        raise HeadraceError("not_for_uploads", f'The connector "{connector}" takes no uploads.', fix)
    file = store(uploaded_file(request))
    return receive(actor, connector, file, correction_in(file, actor, connector, pipeline), only_to)


def takes_file_by_hand(actor: Actor, pipeline: Pipeline) -> bool:
    """In place of one that its input cannot give. One file must not pass for a whole folder, nor a customer's for
    what a source that was chosen for them holds."""
    version = pipeline.version
    needs_folder = version.removes_rows and (version.first_read.request or {}).get("combine")
    return "upload" in actor.rights and not actor.is_embedded and not needs_folder


def correction_in(
    file: StoredFile, actor: Actor, connector: Connector, pipeline: Pipeline | None = None
) -> Correction | None:
    """It reads files, so is called before any lock is taken."""
    if not file.corrects:
        return None
    with _removed_if_refused(file):
        actor.require("fix")
        origin = origin_of(file.corrects, connector, pipeline)
        return Correction.read(origin, file.stored_as, file.file_name, file.sha256)


def receive(
    actor: Actor, connector: Connector, file: StoredFile, correction: Correction | None, only_to: Pipeline | None = None
) -> tuple[Delivery, list[Execution]]:
    """Corrected rows go to the pipeline that rejected them, and are no news to the connector's others."""
    if correction is None:
        return deliver(actor, connector, file, only_to)
    with _removed_if_refused(file), transaction.atomic():
        connector.lock()
        delivery = record(actor.name, connector, file, is_broadcast=False)
        return delivery, [correction.enqueue(actor.name, delivery)]


@contextmanager
def _removed_if_refused(file: StoredFile) -> Iterator[None]:
    try:
        yield
    except Exception:
        default_storage.delete(file.stored_as)
        raise


@transaction.atomic
def deliver(
    actor: Actor, connector: Connector, file: StoredFile, only_to: Pipeline | None = None, **for_executions: Any
) -> tuple[Delivery, list[Execution]]:
    connector.lock()
    pipelines = [only_to] if only_to else list(connector.fed_pipelines.order_by("created_at"))
    file = replace(file, corrects="")  # As the wizard's sample, any file is a delivery of its own.
    delivery = record(actor.name, connector, file, is_broadcast=only_to is None, found_no_pipeline=not pipelines)
    trigger = Execution.Trigger.PUSH if connector.kind == "push" and not only_to else Execution.Trigger.UPLOAD
    executions = []
    for pipeline in pipelines:
        pipeline.lock()
        if pipeline.is_paused and not only_to:
            pipeline.missed_deliveries.add(delivery)
        else:
            # The wizard's file has hand edits to keep, so during a pause it waits in the queue, behind the others.
            enqueue_missed(actor, pipeline)
            executions.append(enqueue(pipeline, delivery, trigger, actor.name, **for_executions))
    return delivery, executions
