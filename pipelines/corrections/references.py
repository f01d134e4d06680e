"""How a file of rejected rows says where it came from, and how that is found in whatever it was saved as.

Each row has a reference, which survives sorting and any format. The sheet and the file are named alike, for those who
remove that column.
"""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, NamedTuple

from pipelines.models import Execution

REFERENCE = r"hrfix-([0-9a-f]{20})(?:-([0-9]{1,9}))?"
_HEAD_BYTES = 2**18
_WORKBOOK_PARTS = re.compile(r"xl/(workbook|sharedStrings|worksheets/sheet[1-3])\.(xml|bin)|content\.xml")
_NOT_SAVED_BY_PEOPLE = (b"PAR1", b"{", b"[{")


class Titles(NamedTuple):
    """Of the columns that are added to the file's own."""

    row: str
    problems: str
    reference: str

    @classmethod
    def beside(cls, columns: list[str]) -> "Titles":
        taken = {name.casefold() for name in columns}

        def unused(title: str) -> str:
            return unused(f"_{title}") if title.casefold() in taken else title

        return cls(*map(unused, ("Row", "Problems", "Reference")))


def tag_of(execution_id: str) -> str:
    return f"hrfix-{execution_id.partition('_')[2]}"


def execution_named_in(file: IO[bytes], name: str) -> str:
    """Its id, or nothing. Only beginnings are read, since every delivery is asked."""
    file.seek(0)
    # A file that is damaged is no correction, and the reader has the words for it.
    with suppress(zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, NotImplementedError, ValueError):
        for head in _heads(file, name):
            # Without NUL, UTF-16 reads like ASCII.
            if found := re.search(REFERENCE.encode(), head.replace(b"\0", b"")):
                return f"{Execution.id_prefix}_{found[1].decode()}"
    return ""


def _heads(file: IO[bytes], name: str) -> Iterator[bytes]:
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    if head.startswith(b"PK"):
        with zipfile.ZipFile(file) as package:
            names = [each for each in package.namelist() if not each.startswith("__MACOSX/")]
            for part in names if len(names) == 1 else sorted(set(filter(_WORKBOOK_PARTS.fullmatch, names))):
                with package.open(part) as member:
                    yield member.read(_HEAD_BYTES) + part.encode(errors="ignore")
    elif head.startswith(b"\x1f\x8b"):
        yield gzip.GzipFile(fileobj=file, mode="rb").read(_HEAD_BYTES)
    elif not head.startswith(_NOT_SAVED_BY_PEOPLE):
        yield head
    yield name.encode(errors="ignore")
