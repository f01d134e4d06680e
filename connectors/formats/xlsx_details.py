"""What calamine loses from an xlsx sheet, found by a quick search of its XML.

That is: formulas without a saved result, whole numbers too long for a float, the zeros that a format puts before a
postcode, and dates before the first day of the workbook's calendar. Merged ranges are taken on the way, which spares
calamine a second pass.
"""

import html
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from itertools import chain, repeat

from connectors.formats.cells import Digits
from connectors.formats.grid import Merge
from connectors.formats.refusals import damaged, uncalculated
from connectors.formats.sheets import Sheet, check_extent
from connectors.formats.xml_events import Handler, parse_xml, whole_elements

_STYLES = "xl/styles.xml"
_ADDRESS = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d{1,7})["']""")
_TEXT_TYPE = re.compile(rb"""\st=["'](?!n["'])""")
# Such as 00000, 000\-00\-0000, and Excel's "ZIP code + 4".
_ZERO_PADDED = re.compile(r"(?:\[\$-\w+\])?(0(?:[\\\" -]*0)+)(?:;@)?")


@dataclass
class Details:
    epoch: datetime
    merges: list[Merge] = field(default_factory=list)
    formulas: defaultdict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    numbers: defaultdict[int, dict[int, bytes]] = field(default_factory=lambda: defaultdict(dict))
    """Like `formulas`, by row and column."""
    padded_styles: dict[bytes, int] = field(default_factory=dict)
    """How many digits each style shows at least."""

    def pad(self, row: int, column: int, value: float, width: int) -> None:
        if 0 <= value < 10 ** (width - 1) and value % 1 == 0:
            self.numbers[row][column] = b"%0*d" % (width, value)

    def applied_to(self, sheet: Sheet) -> Sheet:
        if not self.formulas and not self.numbers:
            return Sheet(sheet.rows, sheet.width, sheet.first_column, self.merges)
        columns = [column for row in self.formulas.values() for column in row]
        width = max(sheet.first_column + sheet.width, max(columns, default=0) + 1)
        check_extent(max(self.formulas, default=1), width)
        uncalculated = {number: next(iter(row.values())) for number, row in self.formulas.items()}
        return Sheet(self._corrected_rows(sheet, width), width, 0, self.merges, uncalculated)

    def _corrected_rows(self, sheet: Sheet, width: int) -> Iterator[list[object]]:
        last_formula = max(self.formulas, default=0)
        for number, cells in enumerate(chain(sheet.rows, repeat(None)), 1):
            if cells is None and number > last_formula:
                return
            row: list[object] = [*repeat(None, sheet.first_column), *(cells or ())]
            row += repeat(None, width - len(row))
            for column, formula in self.formulas.get(number, {}).items():
                row[column] = formula
            for column, digits in self.numbers.get(number, {}).items():
                if column < width:
                    row[column] = self._exact(row[column], digits)
            yield row

    def _exact(self, cell: object, digits: bytes) -> object:
        if isinstance(cell, time | datetime):
            shift = timedelta(seconds=round(min(abs(float(digits)), 1e9) * 86_400))
            with suppress(OverflowError):
                return -shift if shift.days == 0 else self.epoch - shift
            return float(digits)
        is_exact = (len(digits) > 15 or digits.startswith(b"0")) and b"." not in digits
        return Digits(digits.decode()) if is_exact and cell is not None else cell


class _Elements(Handler):
    """The attributes of a part's elements, by `parent/tag`."""

    def __init__(self, package: zipfile.ZipFile, part: str) -> None:
        self.found: defaultdict[str, list[dict[str, str]]] = defaultdict(list)
        self._tags: list[str] = []
        with package.open(part_named(package, part)) as stream:
            parse_xml(iter(lambda: stream.read(io.DEFAULT_BUFFER_SIZE), b""), self, encoding=None)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._tags.append(tag)
        self.found["/".join(self._tags[-2:])].append({key.rpartition(":")[2]: text for key, text in attributes.items()})

    def end(self) -> None:
        self._tags.pop()


def scan(package: zipfile.ZipFile, sheet_name: str) -> Details:
    book = _Elements(package, "xl/workbook.xml").found
    is_1904 = any(settings.get("date1904") in ("1", "true") for settings in book["workbook/workbookPr"])
    details = Details(datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30))
    if any(name.lower() == _STYLES for name in package.namelist()):
        details.padded_styles = _padded_styles(_Elements(package, _STYLES).found)
    part = sheet_parts(package, [sheet_name])[0]
    prefix = tag_prefix(package, part)
    with package.open(part) as stream:
        for xml in whole_elements(stream, b"</%brow>" % prefix):
            _search(xml, prefix, details)
    return details


def sheet_parts(package: zipfile.ZipFile, names: Collection[str]) -> list[str]:
    sheets = _Elements(package, "xl/workbook.xml").found["sheets/sheet"]
    ids = {sheet.get("name"): sheet.get("id") for sheet in sheets}
    return [linked_part(package, "workbook.xml", [ids.get(name)]) for name in names]


def tag_prefix(package: zipfile.ZipFile, part: str) -> bytes:
    with package.open(part) as stream:
        root = re.search(rb"<([\w.-]+:|)worksheet\b", stream.read(4096))
    return root[1] if root else b""


def linked_part(package: zipfile.ZipFile, book: str, ids: Collection[str | None]) -> str:
    links = _Elements(package, f"xl/_rels/{book}.rels").found["Relationships/Relationship"]
    target = next((link.get("Target", "") for link in links if link.get("Id") in ids), "")
    return part_named(package, "xl/" + target.lstrip("/").removeprefix("xl/"))


def padded_width(number_format: str) -> int:
    """How many digits it shows at least, where it does nothing else."""
    zeros = _ZERO_PADDED.fullmatch(number_format)
    return zeros[1].count("0") if zeros else 0


def _padded_styles(styles: dict[str, list[dict[str, str]]]) -> dict[bytes, int]:
    widths = {
        number_format.get("numFmtId"): width
        for number_format in styles["numFmts/numFmt"]
        if (width := padded_width(number_format.get("formatCode", "")))
    }
    formats = (style.get("numFmtId") for style in styles["cellXfs/xf"])
    return {
        b"%d" % index: widths[number_format] for index, number_format in enumerate(formats) if number_format in widths
    }


def _search(xml: bytes, prefix: bytes, details: Details) -> None:
    def matches(pattern: bytes) -> Iterator[re.Match[bytes]]:
        return re.finditer(pattern.replace(b"~", re.escape(prefix)), xml)

    def cell_tag(inside: re.Match[bytes]) -> bytes:
        start = xml.rfind(b"<%bc" % prefix, 0, inside.start())
        return xml[start : xml.find(b">", start)]

    for formula in matches(rb"<~f(?:\s[^>]*)?(?:/>|(?<!/)>([^<]*+)</~f>)\s*+(<~v\s*/>|<~v></~v>)?\s*+</~c>"):
        tag = cell_tag(formula)
        if formula[2] and _TEXT_TYPE.search(tag):
            continue  # Its result is the empty text.
        if not (address := _ADDRESS.search(tag)):
            raise uncalculated()
        text = html.unescape((formula[1] or b"").decode(errors="replace"))
        details.formulas[int(address[2])][_column(address[1])] = f"={text}"
    for number in matches(rb"<~v>(-\d++(?:\.\d++)?|\d{16,}+)<"):
        tag = cell_tag(number)
        may_be_date_or_id = b" s=" in tag or len(number[1]) > 15
        if may_be_date_or_id and not _TEXT_TYPE.search(tag) and (address := _ADDRESS.search(tag)):
            details.numbers[int(address[2])][_column(address[1])] = number[1]
    if details.padded_styles:
        styles = b"|".join(details.padded_styles)
        formula_if_any = rb"(?:<~f[^>]*/>|<~f[^<]*</~f>)?"
        for cell in matches(rb"""\ss=["'](%b)["'][^>]*>%b<~v>(\d++)(?:\.0)?<""" % (styles, formula_if_any)):
            width = details.padded_styles[cell[1]]
            if (
                len(cell[2]) < width
                and not _TEXT_TYPE.search(tag := cell_tag(cell))
                and (address := _ADDRESS.search(tag))
            ):
                details.numbers[int(address[2])][_column(address[1])] = cell[2].zfill(width)
    for merge in matches(rb"""<~mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})"""):
        rows, columns = range(int(merge[2]), int(merge[4]) + 1), range(_column(merge[1]), _column(merge[3]) + 1)
        details.merges.append(Merge(rows, columns))


def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def part_named(package: zipfile.ZipFile, name: str) -> str:
    for part in package.namelist():
        if part.replace("\\", "/").lower() == name.lower():
            return part
    raise damaged("a workbook")
