"""Reading zip and gzip data within the limits, for archives and for the workbooks that are zip files."""

import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from connectors.formats.base import File
from connectors.formats.limits import MAX_PACKING_RATIO, SMALL_UNPACKED_BYTES
from connectors.formats.refusals import Refusal, damaged, over_limit, password_protected, size_in_words

ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_ENCRYPTED = 0x1


@contextmanager
def unpacking(kind: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeDecodeError):
        raise damaged(kind) from None
    except NotImplementedError:
        raise Refusal(
            "unknown_compression", "is packed by a method that is not supported", "Use plain zip or gzip."
        ) from None


@contextmanager
def open_zip(file: File) -> Iterator[zipfile.ZipFile]:
    kind = "a workbook or zip archive"
    with unpacking(kind), zipfile.ZipFile(file.path) as archive:
        if any(member.header_offset < 0 for member in archive.infolist()):
            raise damaged(kind)
        if any(member.flag_bits & _ENCRYPTED for member in archive.infolist()):
            raise password_protected()
        yield archive


def check_unpacked_size(file: File, size: int, limit: int) -> None:
    if size > limit:
        raise over_limit(f"unpacks to more than {size_in_words(limit)}, which is the limit")
    if size > max(SMALL_UNPACKED_BYTES, (file.packed_size or file.size) * MAX_PACKING_RATIO):
        raise over_limit(
            f"unpacks to more than {MAX_PACKING_RATIO} times its size, which is the limit", "Send it unpacked."
        )
