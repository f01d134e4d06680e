"""The files that a source is made of, and how one stands to another."""

import hashlib
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import IO

import polars as pl
from django.core.files.storage import default_storage

from config.core.sources import ROW
from config.web.storage import local_path
from connectors.formats.archives import COMBINED, data_members
from connectors.formats.base import Batches, FileTable, ReadOptions
from connectors.formats.reading import open_table
from connectors.formats.stacking import FILE_COLUMN, ROW_COLUMN
from pipelines.appending.places import takes_only_new_files
from pipelines.engine.steps.read import ReadOptions as Read
from pipelines.models import Attachment, Delivery, Execution, TakenFile

ALL_ROWS = 2**32 - 1
_BLOCK_BYTES = 2**20


def files_in(stored: Delivery | Attachment, read: Read) -> list[TakenFile]:
    whole = TakenFile(name=stored.file_name, size=stored.size, sha256=stored.sha256, stored_as=stored.stored_as)
    if not (read.request or {}).get("combine"):
        return [whole]
    with local_path(stored.stored_as) as path:
        if not zipfile.is_zipfile(path):
            return [whole]  # It was given by hand.
        with zipfile.ZipFile(path) as archive:
            if archive.comment != COMBINED:
                return [whole]
            return [_member(archive, member, stored.stored_as) for member in data_members(archive, read.file.stack)]


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, stored_as: str) -> TakenFile:
    with archive.open(member) as content:
        (digest,) = _digests(content, [member.file_size])
    return TakenFile(name=member.filename, size=member.file_size, sha256=digest, stored_as=stored_as, is_packed=True)


def brings_no_data_file(execution: Execution) -> bool:
    """All that is new in a folder that has loaded before is a read-me, a checksum or the like."""
    assert execution.delivery
    version, has_loaded = execution.version, bool(execution.pipeline.last_success)
    return has_loaded and takes_only_new_files(version) and not files_in(execution.delivery, version.first_read)


def is_kept(file: TakenFile) -> bool:
    return bool(file.stored_as) and default_storage.exists(file.stored_as)


@contextmanager
def _opened(file: TakenFile) -> Iterator[IO[bytes]]:
    with local_path(file.stored_as) as path:
        if file.is_packed:
            with zipfile.ZipFile(path) as archive, archive.open(file.name) as content:
                yield content
        else:
            with path.open("rb") as content:
                yield content


def _digests(content: IO[bytes], sizes: list[int]) -> Iterator[str]:
    """Of its first so many bytes, in one pass."""
    digest = hashlib.sha256()
    for done, size in pairwise([0, *sizes]):
        for start in range(done, size, _BLOCK_BYTES):
            digest.update(content.read(min(_BLOCK_BYTES, size - start)))
        yield digest.hexdigest()


def beginnings(file: TakenFile, others: list[TakenFile]) -> list[TakenFile]:
    """Those that it begins with, the longest first."""
    shorter = sorted((other for other in others if other.size < file.size), key=lambda other: other.size)
    if not shorter or not is_kept(file):
        return []
    with _opened(file) as content:
        digests = _digests(content, [other.size for other in shorter])
        return [other for other, digest in zip(shorter, digests, strict=True) if other.sha256 == digest][::-1]


def is_within_a_line(file: TakenFile, size: int) -> bool:
    with _opened(file) as content:
        content.seek(size - 1)
        around = content.read(2)
        content.seek(max(0, size - 2))
        around += content.read(1) if b"\0" in around else b""  # UTF-16 has a line break in two bytes.
    return b"\n" not in around and b"\r" not in around


@contextmanager
def table_of(file: TakenFile, options: ReadOptions, size: int | None = None) -> Iterator[FileTable]:
    """Of its first `size` bytes."""
    with _opened(file) as content, tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(content, copy, _BLOCK_BYTES)
        copy.truncate(size or file.size)
        copy.flush()
        with open_table(Path(copy.name), file.name, options) as table:
            yield table


def last_row(file: TakenFile, options: ReadOptions, size: int) -> int:
    with table_of(file, options, size) as table:
        return max((batch[ROW][-1] for batch in table.batches() if batch.height), default=0)


def pass_over(table: FileTable, files: list[TakenFile], last_rows: dict[str, int]) -> None:
    """From now on the table lacks, of each file that is named, the rows up to that number."""
    read_all = table.read

    def read() -> Batches:
        for batch, share in read_all():
            if files[0].is_packed:
                own = batch.get_column(ROW_COLUMN, default=batch[ROW]).cast(pl.UInt32)
                is_new = own > batch[FILE_COLUMN].replace_strict(last_rows, default=0, return_dtype=pl.UInt32)
            else:
                is_new = batch[ROW] > last_rows[files[0].name]
            yield batch.filter(is_new), share

    table.read = read
