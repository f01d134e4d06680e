"""Searchable copies of deliveries whose bytes cannot be searched. The first search makes one, and no load does."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone

from config.celery import app
from config.core.errors import HeadraceError
from config.core.frames import nulls
from config.core.sources import FAULT_VALUE, ROW
from config.web.storage import local_path, replace_file
from connectors.formats.base import ReadOptions
from connectors.formats.needles import Needle
from connectors.formats.reading import open_table
from pipelines.executions.failures import explaining
from pipelines.executions.queueing import wake
from pipelines.models import Delivery

FOLDER = "searchable"
MOST_BYTES_AT_ONCE = 2**20
_PATIENCE = timedelta(minutes=10)


class NotReady(Exception):
    """A worker is making the copy."""


def batches(
    delivery: Delivery, options: ReadOptions, needle: Needle, after: int
) -> Iterator[tuple[pl.DataFrame | None, int]]:
    """Each batch that reaches beyond the row `after`, if it may hold the needle, and its last row."""
    name = _name(delivery, options)
    if not _is_there(name):
        _order(delivery, options)
    with local_path(name) as path, pa.memory_map(str(path)) as source:
        copy = pa.ipc.open_file(source)
        for place in range(copy.num_record_batches):
            batch, notes = copy.get_batch_with_custom_metadata(place)
            if notes:
                raise HeadraceError("unreadable", notes["fault"].decode())
            if batch.num_rows and (last := batch[ROW][-1].as_py()) > after:
                texts = (column.buffers()[2] for column in batch.drop_columns(ROW).columns)
                is_promising = any(needle.may_be_in(memoryview(text)) for text in texts if text)
                yield pl.DataFrame(batch) if is_promising else None, last


def _name(delivery: Delivery, options: ReadOptions) -> str:
    recipe = f"{options.model_dump_json()} {options.hints}"
    return f"{FOLDER}/{delivery.pk}/{hashlib.sha256(recipe.encode()).hexdigest()[:16]}.arrow"


def _is_there(name: str) -> bool:
    return default_storage.exists(name) and default_storage.size(name) > 0


def _order(delivery: Delivery, options: ReadOptions) -> None:
    """An empty file says that the copy is being made. One that has been empty for long has lost its worker."""
    name = _name(delivery, options)
    if delivery.size <= MOST_BYTES_AT_ONCE:
        _make(delivery, options)
    elif not default_storage.exists(name) or default_storage.get_modified_time(name) < timezone.now() - _PATIENCE:
        replace_file(name, ContentFile(b""))
        wake(make_copy.name, delivery.pk, options.model_dump_json())
    if not _is_there(name):
        raise NotReady


@app.task  # type: ignore[untyped-decorator]
def make_copy(delivery_id: str, options: str) -> None:
    if delivery := Delivery.unscoped.filter(pk=delivery_id, expired_at=None).first():
        _make(delivery, ReadOptions.model_validate_json(options))


def _make(delivery: Delivery, options: ReadOptions) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _write(path := Path(folder, "copy"), delivery, options)
        with path.open("rb") as copy:
            replace_file(_name(delivery, options), File(copy))
    if not Delivery.unscoped.filter(pk=delivery.pk, expired_at=None).exists():
        remove(delivery.pk)


def _write(path: Path, delivery: Delivery, options: ReadOptions) -> None:
    """The rows as far as they can be read, and then an empty batch that says why no further."""
    writer, schema = None, pa.schema({ROW: pa.uint32()})
    try:
        with (
            explaining(delivery),
            local_path(delivery.stored_as) as stored,
            open_table(stored, delivery.file_name, options) as table,
        ):
            schema = pa.schema({ROW: pa.uint32()} | dict.fromkeys([*table.columns, FAULT_VALUE], pa.string()))
            writer = pa.ipc.new_file(str(path), schema)
            for batch in table.batches():
                surplus = batch.get_column(FAULT_VALUE, default=nulls(pl.String, batch.height).alias(FAULT_VALUE))
                rows = pl.DataFrame([batch[ROW], *(batch[name] for name in table.columns), surplus])
                writer.write_table(rows.to_arrow().cast(schema))
    except HeadraceError as error:
        if error.retryable:
            raise
        writer = writer or pa.ipc.new_file(str(path), schema)
        if error.code != "no_records":
            writer.write_batch(pa.RecordBatch.from_pylist([], schema), {"fault": str(error)})
    finally:
        if writer:
            writer.close()


def remove(delivery_id: str) -> None:
    def delete() -> None:
        with suppress(FileNotFoundError):
            for name in default_storage.listdir(f"{FOLDER}/{delivery_id}")[1]:
                default_storage.delete(f"{FOLDER}/{delivery_id}/{name}")
            default_storage.delete(f"{FOLDER}/{delivery_id}")

    transaction.on_commit(delete, robust=True)


@receiver(post_delete, sender=Delivery)
def _go_with_the_delivery(instance: Delivery, **_: Any) -> None:
    remove(instance.pk)
