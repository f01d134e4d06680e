"""Rows as a workbook, written a column at a time."""

import datetime as dt
import io
import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

import polars as pl

from config.core.errors import HeadraceError
from config.core.sources import HIDDEN
from config.core.storage_types import as_text

MOST_SHEET_ROWS, MOST_CELL_CHARACTERS = 1_048_575, 32_767
_MOST_DIGITS = 15
"""A spreadsheet rounds what has more."""
_CELLS_AT_ONCE = 200_000
_DAY_ZERO = dt.date(1899, 12, 30)
_FIRST_DAY = dt.date(1900, 3, 1)
"""Before it, spreadsheets disagree about the calendar."""

_CODES = {chr(code): f"_x{code:04X}_" for code in (*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF)}
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_TO_ESCAPE = f"[{''.join(_CODES | _ENTITIES)}]|_x"

_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_FORMATS = {"whole": "0", "date": "yyyy-mm-dd", "moment": 'yyyy-mm-dd hh:mm:ss "UTC"', "time": "hh:mm:ss"}
_SHEET = "xl/worksheets/sheet1.xml"
_TEXT, _MARKED, _TITLE, _WRAPPED = (f' s="{len(_FORMATS) + number}"' for number in range(1, 5))
_FROZEN_HEADER = (
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
)


@dataclass(frozen=True)
class Form:
    """A sheet to be filled in. Its cells are formatted as text, so that what is typed into them stays as it is."""

    sheet: str
    prose: str
    """The column whose sentences get room."""


def mark_of(column: str) -> str:
    """Boolean, optional: true where a form highlights the column's cell."""
    return f"{HIDDEN}marked {column}"


def with_codes(texts: pl.Series) -> pl.Series:
    """What XML cannot hold is written as _x0007_, and so an underscore that would be read as such a code is too."""
    if texts.str.contains("_x", literal=True).any():
        texts = texts.str.replace_all("_(x[0-9A-Fa-f]{4})", "_x005F_${1}")
    return texts.str.replace_many(_CODES)


def too_long_for_a_cell(texts: pl.Series) -> pl.Series:
    is_long = (texts.str.len_bytes() > MOST_CELL_CHARACTERS).fill_null(False)
    if not is_long.any():
        return is_long
    doubles = texts.str.count_matches("[\U00010000-\U0010ffff]")  # Excel counts in UTF-16.
    return is_long & (texts.str.len_chars() + doubles > MOST_CELL_CHARACTERS)


def unfit_for_workbook(cause: str, fix: str) -> HeadraceError:
    return HeadraceError("unfit_for_workbook", cause, fix)


def write_workbook(batches: Iterable[pl.DataFrame], file: IO[bytes], fix: str, form: Form | None = None) -> None:
    """`batches` has at least one, for the header. `fix` is the advice for rows that a workbook cannot hold."""
    # The sheet is finished first, since zip must know beforehand whether a member is very large.
    with tempfile.TemporaryFile() as sheet, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        sheet.write(f'<worksheet xmlns="{_MAIN}">'.encode())
        rows = 0
        for batch in batches:
            if not rows:
                names = [name for name in batch.columns if not name.startswith(HIDDEN)]
                titles = pl.DataFrame([names], orient="row")
                sheet.write(_columns_xml(names, form).encode())
                sheet.write(b"<sheetData>" + _rows_xml(titles, rows := 1, fix, form))
            if rows - 1 + batch.height > MOST_SHEET_ROWS:
                raise unfit_for_workbook(f"There are more than {MOST_SHEET_ROWS:,} rows, a workbook's limit.", fix)
            for part in batch.iter_slices(max(1, _CELLS_AT_ONCE // batch.width)):
                sheet.write(_rows_xml(part, rows + 1, fix, form))
                rows += part.height
        sheet.write(b"</sheetData></worksheet>")
        for name, content in _fixed_parts(form.sheet if form else "Rows").items():
            book.writestr(name, content)
        is_very_large = sheet.tell() * 1.05 > zipfile.ZIP64_LIMIT
        sheet.seek(0)
        with book.open(_SHEET, "w", force_zip64=is_very_large) as member:
            shutil.copyfileobj(sheet, member, 2**20)


def _columns_xml(names: list[str], form: Form | None) -> str:
    style = _TEXT.replace(" s=", " style=") if form else ""
    widths = (60 if form and name == form.prose else 24 for name in names)
    columns = (
        f'<col min="{at}" max="{at}" width="{width}" customWidth="1"{style}/>' for at, width in enumerate(widths, 1)
    )
    return f"{_FROZEN_HEADER if form else ''}<cols>{''.join(columns)}</cols>"


def _rows_xml(batch: pl.DataFrame, first: int, fix: str, form: Form | None) -> memoryview:
    from openpyxl.utils import get_column_letter

    row = pl.int_range(first, first + batch.height, eager=True).cast(pl.String)
    parts = [pl.format('<row r="{}">', row)]
    for number, values in enumerate((values for values in batch if not values.name.startswith(HIDDEN)), 1):
        opening, content = pl.lit(f'<c r="{get_column_letter(number)}'), _content(values, fix)
        style = pl.lit('"')
        if form:
            usual = _TITLE if first == 1 else _WRAPPED if values.name == form.prose else _TEXT
            marks = batch.get_column(mark_of(values.name), default=None)
            style += pl.when(False if marks is None else marks).then(pl.lit(_MARKED)).otherwise(pl.lit(usual))
            content = [pl.concat_str(content).fill_null("/>")]
        parts.append(pl.concat_str(opening, row, style, *content))
    rows = pl.select(part.alias(str(place)) for place, part in enumerate(parts))
    # The CSV writer joins texts without another copy of them, and XML allows its spaces between elements.
    rows.write_csv(
        xml := io.BytesIO(), include_header=False, separator=" ", line_terminator="</row>", quote_style="never"
    )
    return xml.getbuffer()


def _content(values: pl.Series, fix: str) -> list[pl.Expr]:
    """The parts that follow each cell's reference. A value that a spreadsheet would change is written as text."""
    texts = as_text(values)
    if too_long_for_a_cell(texts).any():
        raise unfit_for_workbook("A cell is longer than a workbook allows.", fix)
    if values.dtype == pl.String and texts.str.contains(_TO_ESCAPE).any():
        texts = with_codes(texts).str.replace_many(_ENTITIES)
    as_string = [pl.lit(' t="inlineStr"><is><t xml:space="preserve">'), pl.lit(texts), pl.lit("</t></is></c>")]
    if values.dtype == pl.String:
        return as_string
    number, fits, attribute = _as_number(values.dtype)
    found = pl.DataFrame({"value": values, "text": texts}).select(number=number, fits=fits)
    as_number = [pl.lit(f"{attribute}><v>"), pl.lit(found["number"]), pl.lit("</v></c>")]
    if found["fits"].sum() == texts.count():
        return as_number
    return [pl.when(found["fits"]).then(pl.concat_str(as_number)).otherwise(pl.concat_str(as_string))]


def _as_number(dtype: pl.DataType) -> tuple[pl.Expr, pl.Expr, str]:
    """The number that stands for a value, whether it does so exactly, and the attribute that says how to read it."""
    value, text = pl.col("value"), pl.col("text")
    style = {name: f' s="{number}"' for number, name in enumerate(_FORMATS, 1)}
    if dtype == pl.Boolean:
        return value.cast(pl.UInt8), value.is_not_null(), ' t="b"'
    if dtype.is_float():
        return text, value.is_finite(), ""
    if dtype.is_numeric():
        digits = text.str.replace(".", "", literal=True).str.strip_chars_start("-0").str.len_bytes()
        return text, digits <= _MOST_DIGITS, style["whole"] if dtype.is_integer() else ""
    if not dtype.is_temporal():
        return text, pl.lit(False), ""
    if dtype == pl.Time:
        return value.cast(pl.Int64) / (86_400 * 10**9), value.dt.nanosecond() == 0, style["time"]
    days = (value.dt.date() - _DAY_ZERO).dt.total_days()
    in_range = value.dt.date().is_between(_FIRST_DAY, dt.date.max)
    if dtype == pl.Date:
        return days, in_range, style["date"]
    return (
        days + value.dt.time().cast(pl.Int64) / (86_400 * 10**9),
        in_range & (value.dt.nanosecond() == 0),
        style["moment"],
    )


def _fixed_parts(sheet_name: str) -> dict[str, str]:
    package, office = (
        "http://schemas.openxmlformats.org/package/2006",
        "http://schemas.openxmlformats.org/officeDocument",
    )
    links = f"{office}/2006/relationships"

    def linked(**targets: str) -> str:
        each = (f'<Relationship Id="{role}" Type="{links}/{role}" Target="{path}"/>' for role, path in targets.items())
        return f'<Relationships xmlns="{package}/relationships">{"".join(each)}</Relationships>'

    media = "application/vnd.openxmlformats-officedocument.spreadsheetml"
    roles = {"xl/workbook.xml": "sheet.main", _SHEET: "worksheet", "xl/styles.xml": "styles"}
    types = "".join(f'<Override PartName="/{part}" ContentType="{media}.{role}+xml"/>' for part, role in roles.items())
    formats = dict(enumerate(_FORMATS.values(), 164))  # Lower numbers are built in.
    codes = "".join(f"<numFmt numFmtId=\"{number}\" formatCode='{code}'/>" for number, code in formats.items())
    styles = "".join(f'<xf numFmtId="{number}" xfId="0" applyNumberFormat="1"/>' for number in (0, *formats))
    for font, fill, wraps in ((0, 0, 0), (0, 2, 0), (1, 0, 0), (0, 0, 1)):  # Those of a form. Format 49 is text.
        styles += (
            f'<xf numFmtId="49" fontId="{font}" fillId="{fill}" xfId="0" applyNumberFormat="1" applyFont="1"'
            f' applyFill="1" applyAlignment="1"><alignment vertical="top" wrapText="{wraps}"/></xf>'
        )
    return {
        "[Content_Types].xml": f'<Types xmlns="{package}/content-types"><Default Extension="rels"'
        f' ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>',
        "_rels/.rels": linked(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": linked(worksheet="worksheets/sheet1.xml", styles="styles.xml"),
        "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{links}">'
        f'<sheets><sheet name="{sheet_name}" sheetId="1" r:id="worksheet"/></sheets></workbook>',
        "xl/styles.xml": f'<styleSheet xmlns="{_MAIN}"><numFmts>{codes}</numFmts>'
        '<fonts><font><sz val="11"/><name val="Calibri"/></font>'
        '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
        '<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>'
        '<fill><patternFill patternType="solid"><fgColor rgb="FFFFC7CE"/></patternFill></fill></fills>'
        f"<borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs><cellXfs>{styles}</cellXfs>"
        '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
    }
