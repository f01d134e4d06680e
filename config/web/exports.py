"""Rows of text as a download that a spreadsheet will not run."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any

import polars as pl
from django.http import FileResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from config.core.errors import HeadraceError, Invalid

if TYPE_CHECKING:
    from openpyxl.cell import Cell

_WORKBOOK_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_MOST_SHEET_ROWS, _MOST_CELL_CHARACTERS = 1_048_575, 32_767
# What XML cannot hold is written as _x0007_, and so an underscore that would be read as such a code is too.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def download(batches: Iterable[pl.DataFrame], name: str, format: str | None) -> HttpResponseBase:
    """`batches` has at least one, for the header."""
    if format == "xlsx":
        return workbook_download(_workbook(batches), name)
    if format not in (None, "", "csv"):
        raise Invalid.at("format", 'Choose "csv" or "xlsx".')
    disposition = content_disposition_header(True, f"{name}.csv") or ""
    return StreamingHttpResponse(_csv(batches), "text/csv; charset=utf-8", headers={"Content-Disposition": disposition})


def workbook_download(file: IO[bytes], name: str) -> FileResponse:
    # Django would keep only what follows the last slash of the name.
    file_name = f"{name.replace('/', '-')}.xlsx"
    return FileResponse(file, as_attachment=True, filename=file_name, content_type=_WORKBOOK_TYPE)


def _csv(batches: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    for index, batch in enumerate(batches):
        if not index:
            # Without the byte order mark, Excel reads UTF-8 as a legacy encoding.
            yield _defused(pl.DataFrame([batch.columns], orient="row")).encode("utf-8-sig")
        yield _defused(batch).encode()


def _defused(batch: pl.DataFrame) -> str:
    cell = pl.all().cast(pl.String)
    is_formula = cell.str.contains(r"^\s*[=+@-]") & ~cell.str.contains(r"^[+-]?[0-9.,]*([eE][+-]?[0-9]+)?$")
    return batch.select(pl.when(is_formula).then("'" + cell).otherwise(cell).name.keep()).write_csv(
        include_header=False
    )


def workbook_text(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def text_cell(sheet: Any, text: str) -> "Cell":
    """A workbook cell that holds this text, even if it looks like a formula or a number."""
    # openpyxl is imported where it is used, as it would add a tenth of a second to the start of every process.
    from openpyxl.cell.cell import WriteOnlyCell

    if len(escaped := workbook_text(text)) > _MOST_CELL_CHARACTERS:  # openpyxl would cut it.
        raise _unfit("A cell is longer than a workbook allows.")
    cell = WriteOnlyCell(sheet, escaped)
    cell.data_type = "s"
    return cell


def _workbook(batches: Iterable[pl.DataFrame]) -> IO[bytes]:
    from openpyxl import Workbook

    workbook = Workbook(write_only=True)
    sheet, rows = workbook.create_sheet("Rows"), 0
    try:
        for index, batch in enumerate(batches):
            if (rows := rows + batch.height) > _MOST_SHEET_ROWS:
                raise _unfit("There are more rows than a workbook allows.")
            for row in ([] if index else [batch.columns]) + batch.cast(pl.String).rows():
                sheet.append([text and text_cell(sheet, text) for text in row])
    except HeadraceError:
        workbook.save(os.devnull)  # Only saving removes openpyxl's temporary copy of the rows.
        raise
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    workbook.save(file)
    file.seek(0)
    return file


def _unfit(cause: str) -> HeadraceError:
    return HeadraceError("unfit_for_workbook", cause, "Download it as CSV.")
