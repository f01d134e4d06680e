"""What the end of a file says about its upload."""

import os
from pathlib import Path

# Archives, workbooks, Parquet, JSON and XML have an end of their own, without which their readers refuse them.
_SELF_CHECKING = (b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"PAR1", b"[", b"{", b"<")


def ends_within_a_line(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(64).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(_SELF_CHECKING):
            return False
        file.seek(max(0, file.seek(0, os.SEEK_END) - 4))
        return not file.read().rstrip(b"\x00\x1a").endswith((b"\n", b"\r"))
