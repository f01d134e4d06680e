"""Stored files: deliveries, samples and quarantine."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction
from django.http import FileResponse

from config.core.errors import HeadraceError


class DurableStorage(FileSystemStorage):
    """A file that was acknowledged survives a power cut."""

    def _save(self, name: str, content: Any) -> str:
        saved: str = super()._save(name, content)  # type: ignore[misc]
        path = Path(self.path(saved))
        for item in (path, path.parent):
            descriptor = os.open(item, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return saved


@contextmanager
def local_path(name: str) -> Iterator[Path]:
    _require(name)
    if isinstance(default_storage, FileSystemStorage):
        yield Path(default_storage.path(name))
        return
    with default_storage.open(name) as stored, tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(stored, copy)
        copy.flush()
        yield Path(copy.name)


def stored_download(name: str, file_name: str) -> FileResponse:
    _require(name)
    # As bare bytes, so that no browser takes a customer's file for a page.
    return FileResponse(
        default_storage.open(name), as_attachment=True, filename=file_name, content_type="application/octet-stream"
    )


def _require(name: str) -> None:
    if not default_storage.exists(name):
        raise HeadraceError("file_gone", "The file is no longer in Headrace's storage.", "Upload it again.")


def replace_file(name: str, content: Any) -> None:
    default_storage.delete(name)
    default_storage.save(name, content)


def delete_after_commit(*names: str) -> None:
    def delete() -> None:
        for name in filter(None, names):
            with suppress(OSError):
                default_storage.delete(name)

    transaction.on_commit(delete)
