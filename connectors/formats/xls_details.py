"""The zeros that a format puts before a postcode in an xls sheet. calamine does not tell formats."""

import io
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from connectors.formats.sheets import Sheet
from connectors.formats.xlsx_details import Details, padded_width


def with_leading_zeros(sheet: Sheet, path: Path, name: str) -> Sheet:
    try:
        details = _padded_numbers(path, name)
    except Exception:  # xlrd has no class for all that it cannot read. The values are calamine's, which could.
        return sheet
    return replace(details, merges=list(sheet.merges)).applied_to(sheet)


def _padded_numbers(path: Path, name: str) -> Details:
    import xlrd

    details = Details(datetime.min)
    with xlrd.open_workbook(path, io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True) as book:
        formats = {key: padded_width(each.format_str or "") for key, each in book.format_map.items()}
        widths = [formats.get(style.format_key, 0) for style in book.xf_list]
        for number, row in enumerate(book.sheet_by_name(name).get_rows() if any(widths) else (), 1):
            for column, cell in enumerate(row):
                width = widths[cell.xf_index] if cell.ctype == xlrd.XL_CELL_NUMBER else 0
                if width:
                    details.pad(number, column, cell.value, width)
    return details
