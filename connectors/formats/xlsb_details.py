"""The zeros that a format puts before a postcode in an xlsb sheet. calamine does not tell formats."""

import struct
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from connectors.formats.refusals import damaged
from connectors.formats.sheets import Sheet
from connectors.formats.xlsx_details import Details, linked_part, padded_width, part_named

# The kinds of record.
_ROW, _SHORT_NUMBER, _NUMBER, _FORMULA_NUMBER = 0, 2, 5, 9
_FORMAT, _STYLE, _SHEET, _CELL_STYLES_BEGIN = 44, 47, 156, 617
_STYLES = "xl/styles.bin"


def with_leading_zeros(sheet: Sheet, path: Path, name: str) -> Sheet:
    with zipfile.ZipFile(path) as package:
        try:
            details = _padded_numbers(package, name)
        except (IndexError, ValueError, StopIteration, struct.error):
            raise damaged("a workbook") from None
    return replace(details, merges=list(sheet.merges)).applied_to(sheet)


def _padded_numbers(package: zipfile.ZipFile, sheet_name: str) -> Details:
    details = Details(datetime.min)
    widths = _padded_styles(package) if any(name.lower() == _STYLES for name in package.namelist()) else {}
    row = 0
    for kind, record in _records(package, _sheet_part(package, sheet_name)) if widths else ():
        if kind == _ROW:
            row = int.from_bytes(record[:4], "little") + 1
        elif kind in (_SHORT_NUMBER, _NUMBER, _FORMULA_NUMBER) and (
            width := widths.get(int.from_bytes(record[4:7], "little"))
        ):
            value = _short_number(record[8:12]) if kind == _SHORT_NUMBER else struct.unpack_from("<d", record, 8)[0]
            details.pad(row, int.from_bytes(record[:4], "little"), value, width)
    return details


def _padded_styles(package: zipfile.ZipFile) -> dict[int, int]:
    """How many digits each style shows at least."""
    formats: dict[bytes, int] = {}
    styles: list[bytes] = []
    for kind, record in _records(package, _STYLES):
        if kind == _FORMAT:
            formats[record[:2]] = padded_width(next(_texts(record[2:])))
        elif kind == _CELL_STYLES_BEGIN:
            styles = []  # Those so far were named styles, which cells do not refer to.
        elif kind == _STYLE:
            styles.append(record[2:4])
    return {index: width for index, key in enumerate(styles) if (width := formats.get(key))}


def _sheet_part(package: zipfile.ZipFile, name: str) -> str:
    sheets = (_texts(record[8:]) for kind, record in _records(package, "xl/workbook.bin") if kind == _SHEET)
    return linked_part(package, "workbook.bin", [link for link, own, *_ in sheets if own == name])


def _records(package: zipfile.ZipFile, part: str) -> Iterator[tuple[int, bytes]]:
    content, place = package.read(part_named(package, part)), 0

    def number() -> int:
        """Seven bits to a byte, whose top bit says that another follows."""
        nonlocal place
        value = shift = 0
        while (byte := content[place]) > 127 and shift < 21:
            value, shift, place = value | (byte & 127) << shift, shift + 7, place + 1
        place += 1
        return value | byte << shift

    while place < len(content):
        kind, size = number(), number()
        yield kind, content[place : place + size]
        place += size


def _texts(content: bytes) -> Iterator[str]:
    while content:
        end = 4 + 2 * int.from_bytes(content[:4], "little")
        yield content[4:end].decode("utf-16-le", "replace")
        content = content[end:]


def _short_number(content: bytes) -> float:
    """Thirty bits of an integer or of a float. The other two say which, and whether it is in hundredths."""
    bits = int.from_bytes(content, "little", signed=True)
    value: float = bits >> 2 if bits & 2 else struct.unpack("<d", struct.pack("<ii", 0, bits & ~3))[0]
    return value / 100 if bits & 1 else value
