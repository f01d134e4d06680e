"""calamine reads the error cells of an ods file as empty, and so too its formulas without a result.

It also drops the zeros that a format puts before a postcode.
"""

import re
import zipfile
from pathlib import Path

from connectors.formats.limits import MB
from connectors.formats.refusals import damaged, uncalculated
from connectors.formats.xml_events import whole_elements

_CONTENT = "content.xml"
_ERROR_CELL = re.compile(rb'<table:table-cell (?=[^>]*calcext:value-type="error")[^>]*>')
_PADDED_CELL = re.compile(rb'<table:table-cell [^>]*office:value="(\d+)"[^>]*>(?=<text:p>0+\1</text:p>)')
_TYPED_VALUE = re.compile(rb' office:(?:value-type|string-value|value)="[^"]*"')
_UNCALCULATED = re.compile(
    rb'<table:table-cell (?![^>]*value-type=)[^>]*table:formula="[^>]*(?:/>|></table:table-cell>)'
)


def copy_with_shown_text(package: zipfile.ZipFile, copy: Path) -> bool:
    """Writes a copy in which such cells are the text that they show. False if there is no need."""
    if _CONTENT not in package.namelist():
        raise damaged("a workbook")
    is_needed = False
    with package.open(_CONTENT) as content:
        for rows in whole_elements(content, b"</table:table-row>"):
            is_needed = is_needed or b'value-type="error"' in rows or _has_padded_cell(rows)
            if b"table:formula" in rows and _UNCALCULATED.search(rows):
                raise uncalculated()
    if not is_needed:
        return False
    with zipfile.ZipFile(copy, "w") as target:
        for name in {"mimetype", "META-INF/manifest.xml"} & set(package.namelist()):
            target.writestr(name, package.open(name).read(MB))
        with package.open(_CONTENT) as content, target.open(_CONTENT, "w", force_zip64=True) as changed:
            for rows in whole_elements(content, b"</table:table-row>"):
                changed.write(_PADDED_CELL.sub(_as_text_cell, _ERROR_CELL.sub(_as_text_cell, rows)))
    return True


def _has_padded_cell(rows: bytes) -> bool:
    return b"<text:p>0" in rows and bool(_PADDED_CELL.search(rows))


def _as_text_cell(tag: re.Match[bytes]) -> bytes:
    return _TYPED_VALUE.sub(b"", tag[0]).replace(b" ", b' office:value-type="string" ', 1)
