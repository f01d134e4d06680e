"""calamine reads the error cells of an ods file as empty, and so too its formulas without a result."""

import re
import zipfile
from pathlib import Path

from connectors.formats.limits import MB
from connectors.formats.refusals import damaged, uncalculated
from connectors.formats.xml_events import whole_elements

_CONTENT = "content.xml"
_ERROR_CELL = re.compile(rb'<table:table-cell (?=[^>]*calcext:value-type="error")[^>]*>')
_TYPED_VALUE = re.compile(rb' office:(?:value-type|string-value|value)="[^"]*"')
_UNCALCULATED = re.compile(
    rb'<table:table-cell (?![^>]*value-type=)[^>]*table:formula="[^>]*(?:/>|></table:table-cell>)'
)


def copy_with_errors_as_text(package: zipfile.ZipFile, copy: Path) -> bool:
    """Writes a copy in which error cells are the text that they show. False if there is no need."""
    if _CONTENT not in package.namelist():
        raise damaged("a workbook")
    has_errors = False
    with package.open(_CONTENT) as content:
        for rows in whole_elements(content, b"</table:table-row>"):
            has_errors |= b'value-type="error"' in rows
            if b"table:formula" in rows and _UNCALCULATED.search(rows):
                raise uncalculated()
    if not has_errors:
        return False
    with zipfile.ZipFile(copy, "w") as target:
        for name in {"mimetype", "META-INF/manifest.xml"} & set(package.namelist()):
            target.writestr(name, package.open(name).read(MB))
        with package.open(_CONTENT) as content, target.open(_CONTENT, "w", force_zip64=True) as changed:
            for rows in whole_elements(content, b"</table:table-row>"):
                changed.write(_ERROR_CELL.sub(_as_text_cell, rows))
    return True


def _as_text_cell(tag: re.Match[bytes]) -> bytes:
    return _TYPED_VALUE.sub(b"", tag[0]).replace(b" ", b' office:value-type="string" ', 1)
