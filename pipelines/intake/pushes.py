"""Taking in what another system sends to a push connector."""

import tempfile
from pathlib import Path
from typing import IO

from django.core.files.storage import default_storage
from django.db import transaction
from django.http import HttpRequest
from django.utils.http import parse_header_parameters

from config.access.actors import Actor
from config.access.keys import NotAuthenticated
from config.core.errors import Conflict, HeadraceError, Invalid
from config.web.embedding import bearer
from connectors.formats.limits import MAX_FILE_BYTES, MB
from connectors.kinds.push import Push
from connectors.models import Connector
from pipelines.intake.deliveries import StoredFile, correction_in, receive, store, store_path, too_large, uploaded_file
from pipelines.models import Delivery, Execution

_LONGEST_KEY = 255
_EXTENSIONS = {"application/json": ".json", "application/x-ndjson": ".jsonl", "application/jsonl": ".jsonl"}


def receive_push(connector_id: str, request: HttpRequest) -> tuple[Delivery, list[Execution]]:
    connector = Connector.unscoped.filter(pk=connector_id, kind="push").first()
    kind = connector.open() if connector else None
    if not connector or not isinstance(kind, Push) or not kind.accepts(bearer(request)):
        raise NotAuthenticated("secret_refused", "The secret is missing, or is not the one of this address.")
    if len(key := request.headers.get("Idempotency-Key", "").strip()) > _LONGEST_KEY or not key.isprintable():
        raise Invalid.at("Idempotency-Key", f"This is text of at most {_LONGEST_KEY} characters.")
    file = store(uploaded_file(request)) if request.content_type == "multipart/form-data" else _store_body(request)
    actor = Actor("push", connector.customer_id)
    same_key = connector.deliveries.filter(idempotency_key=key) if key else connector.deliveries.none()
    correction = correction_in(file, actor, connector) if file.corrects and not same_key.exists() else None
    with transaction.atomic():
        connector.lock()
        if (earlier := same_key.first()) is None:
            delivery, executions = receive(actor, connector, file, correction)
            Delivery.unscoped.filter(pk=delivery.pk).update(idempotency_key=key)
            return delivery, executions
    default_storage.delete(file.stored_as)
    if earlier.sha256 != file.sha256:
        raise Conflict("key_reused", "This idempotency key came earlier with other content.", "Give each its own.")
    if earlier.corrects:
        return earlier, list(earlier.corrected.order_by("number")[:1])
    return earlier, list(earlier.executions.filter(trigger=Execution.Trigger.PUSH).order_by("created_at"))


def _store_body(request: HttpRequest) -> StoredFile:
    length = request.headers.get("Content-Length", "")
    if request.headers.get("Content-Encoding", "identity").lower() not in ("identity", "gzip"):
        raise Invalid.at("Content-Encoding", "Send the body as it is, or with gzip.")
    if length.isdecimal() and int(length) > MAX_FILE_BYTES:
        raise too_large()
    if not length and not request.META.get("wsgi.input_terminated"):
        raise HeadraceError("length_required", "The body has no Content-Length.", "Send it with one, not in chunks.")
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "body")).open("wb") as copy:
            size = _copy(request if length else request.META["wsgi.input"], copy)
        if length and str(size) != length:
            raise _broke_off()
        if not size:
            raise Invalid.at("", "The body is empty. Send a file or JSON.")
        return store_path(path, _name(request))


def _copy(body: HttpRequest | IO[bytes], copy: IO[bytes]) -> int:
    while True:
        try:
            block = body.read(MB)
        except OSError:
            raise _broke_off() from None
        if not block:
            return copy.tell()
        if copy.tell() + len(block) > MAX_FILE_BYTES:
            raise too_large()
        copy.write(block)


def _broke_off() -> HeadraceError:
    return HeadraceError("upload_interrupted", "The body broke off.", "Send it again.")


def _name(request: HttpRequest) -> str:
    try:
        _, parameters = parse_header_parameters(request.headers.get("Content-Disposition", ""))
    except (ValueError, LookupError):
        parameters = {}
    return parameters.get("filename") or f"push{_EXTENSIONS.get(request.content_type or '', '')}"
