"""Rows of text as a download that a spreadsheet will not run."""

import tempfile
from collections.abc import Iterable
from typing import IO, TYPE_CHECKING, Any

import polars as pl
from django.http import FileResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from config.core.csv_writing import csv_blocks
from config.core.errors import Invalid
from config.core.sources import HIDDEN
from config.core.workbook_writing import (
    MOST_CELL_CHARACTERS,
    Form,
    unfit_for_workbook,
    with_codes,
    write_workbook,
)

if TYPE_CHECKING:
    from openpyxl.cell import Cell

_WORKBOOK_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def download(
    batches: Iterable[pl.DataFrame], name: str, format: str | None, form: Form | None = None
) -> HttpResponseBase:
    """`batches` has at least one, for the header."""
    texts = (
        batch.cast({name: pl.String for name in batch.columns if not name.startswith(HIDDEN)}) for batch in batches
    )
    if format == "xlsx":
        return workbook_download(_workbook(texts, form), name)
    if format not in (None, "", "csv"):
        raise Invalid.at("format", 'Choose "csv" or "xlsx".')
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.csv") or ""}
    return StreamingHttpResponse(csv_blocks(texts, for_spreadsheets=True), "text/csv; charset=utf-8", headers=headers)


def workbook_download(file: IO[bytes], name: str) -> FileResponse:
    # Django would keep only what follows the last slash of the name.
    file_name = f"{name.replace('/', '-')}.xlsx"
    return FileResponse(file, as_attachment=True, filename=file_name, content_type=_WORKBOOK_TYPE)


def workbook_text(text: str) -> str:
    return str(with_codes(pl.Series([text])).item())


def text_cell(sheet: Any, text: str) -> "Cell":
    """A workbook cell that holds this text, even if it looks like a formula or a number."""
    # openpyxl is imported where it is used, as it would add a tenth of a second to the start of every process.
    from openpyxl.cell.cell import WriteOnlyCell

    if len(escaped := workbook_text(text)) > MOST_CELL_CHARACTERS:  # openpyxl would cut it.
        raise unfit_for_workbook("A cell is longer than a workbook allows.", "Shorten it.")
    cell = WriteOnlyCell(sheet, escaped)
    cell.data_type = "s"
    return cell


def _workbook(batches: Iterable[pl.DataFrame], form: Form | None) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    write_workbook(batches, file, fix="Download it as CSV.", form=form)
    file.seek(0)
    return file
