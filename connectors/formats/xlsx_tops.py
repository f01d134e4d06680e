"""A copy of an xlsx workbook with only the first rows of its sheets, since calamine parses a sheet whole."""

import shutil
import zipfile
from collections.abc import Collection
from pathlib import Path

from connectors.formats.limits import MB
from connectors.formats.xlsx_details import sheet_parts, tag_prefix
from connectors.formats.xml_events import whole_elements

_SHARED_PARTS = (".rels", "/workbook.xml", "/styles.xml", "/sharedstrings.xml")
_WORTH_CUTTING_BYTES = MB


def is_long(package: zipfile.ZipFile, sheet: str) -> bool:
    return package.getinfo(sheet_parts(package, [sheet])[0]).file_size > _WORTH_CUTTING_BYTES


def copy_tops(package: zipfile.ZipFile, sheets: Collection[str], height: int, path: Path) -> None:
    with zipfile.ZipFile(path, "w") as copy:
        for part in package.namelist():
            if part.replace("\\", "/").lower().endswith(_SHARED_PARTS):
                with package.open(part) as source, copy.open(part, "w") as target:
                    shutil.copyfileobj(source, target)
        for part in set(sheet_parts(package, sheets)):
            copy.writestr(part, _top(package, part, height))


def _top(package: zipfile.ZipFile, part: str, height: int) -> bytes:
    """With what follows the last row, where the merged ranges are."""
    end_tag = b"</%brow>" % tag_prefix(package, part)
    rows: list[bytes] = []
    with package.open(part) as stream:
        for piece in whole_elements(stream, end_tag):
            if len(rows) < height:
                rows += piece.split(end_tag, height - len(rows))[:-1]
    return end_tag.join([*rows, piece])
