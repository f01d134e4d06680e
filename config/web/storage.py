"""Stored files: deliveries, samples and quarantine."""

import logging
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction
from django.http import FileResponse

from config.core.errors import HeadraceError

logger = logging.getLogger(__name__)

DRAFT_ENDING = ".partial"


class DurableStorage(FileSystemStorage):
    """As in a bucket, a file appears whole, replaces any of its name, and then survives a power cut."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: Any) -> str:
        path, draft = Path(self.path(name)), f"{name}.{secrets.token_hex(8)}{DRAFT_ENDING}"
        try:
            super()._save(draft, content)  # type: ignore[misc]
            _flush(self.path(draft))
            Path(self.path(draft)).replace(path)
        finally:
            self.delete(draft)
        _flush(path.parent)
        return name


def _flush(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def local_path(name: str) -> Iterator[Path]:
    _require(name)
    try:
        if isinstance(default_storage, FileSystemStorage):
            yield Path(default_storage.path(name))
            return
        with default_storage.open(name) as stored, tempfile.NamedTemporaryFile() as copy:
            shutil.copyfileobj(stored, copy, 2**20)
            copy.flush()
            yield Path(copy.name)
    except FileNotFoundError:
        _require(name)  # Another request may have deleted it while it was read.
        raise


def stored_download(name: str, file_name: str) -> FileResponse:
    _require(name)
    # As bare bytes, so that no browser takes a customer's file for a page.
    return FileResponse(
        default_storage.open(name), as_attachment=True, filename=file_name, content_type="application/octet-stream"
    )


def _require(name: str) -> None:
    if not default_storage.exists(name):
        logger.warning("%s is not stored here. All processes need one data folder, or HEADRACE_STORAGE_URL.", name)
        raise HeadraceError("file_gone", "The file is no longer in Headrace's storage.", "Upload it again.")


def replace_file(name: str, content: Any) -> None:
    """A reader finds the old file or the new one, at any moment."""
    default_storage.save(name, content)


def delete_after_commit(*names: str) -> None:
    def delete() -> None:
        for name in filter(None, names):
            try:
                default_storage.delete(name)
            except Exception as error:  # Each storage has errors of its own, and the commit stands.
                logger.warning("%s could not be deleted from the storage (%s).", name, type(error).__name__)

    transaction.on_commit(delete)
