"""A blank workbook that a customer can fill in."""

import io
from collections import Counter

from django.http import FileResponse

from config.core.storage_types import Storage
from config.web.exports import text_cell, workbook_download, workbook_text
from tdm.describing import checks_in_words
from tdm.models import Tdm
from tdm.types.base import column_types

_LAST_ROW = 1_048_576
# Text, so that a spreadsheet leaves leading zeros and long numbers as they are typed.
_NUMBER_FORMATS = {
    Storage.TEXT: "@",
    Storage.UUID: "@",
    Storage.JSON: "@",
    Storage.DATE: "yyyy-mm-dd",
    Storage.TIMESTAMP: "yyyy-mm-dd hh:mm:ss",
    Storage.TIME: "hh:mm:ss",
}


def blank_workbook(tdm: Tdm) -> FileResponse:
    from openpyxl import Workbook
    from openpyxl.comments import Comment
    from openpyxl.styles import Font, PatternFill
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    workbook = Workbook(write_only=True)
    sheet, lists = workbook.create_sheet("Data"), workbook.create_sheet("Lists")
    sheet.freeze_panes, lists.sheet_state = "A2", "hidden"
    header, list_rows = [], 0
    columns = tdm.parsed_columns()
    uses = Counter(column.title.casefold() for column in columns)
    for number, column in enumerate(columns, 1):
        title = column.title if uses[column.title.casefold()] == 1 else column.key
        letter = get_column_letter(number)
        sheet.column_dimensions[letter].width = max(14, min(40, len(title) + 4))
        sheet.column_dimensions[letter].number_format = _NUMBER_FORMATS.get(column.storage, "General")
        cell = text_cell(sheet, title)
        cell.font = Font(bold=True)
        cell.fill = PatternFill("solid", fgColor="FDE9C8" if column.needs_mapping else "E8ECF1")
        notes = [column.description, column_types[column.type].label, *checks_in_words(column)]
        cell.comment = Comment(workbook_text("\n".join(filter(None, notes))), "Headrace", 120, 280)
        header.append(cell)
        if options := getattr(column.type_options, "options", None):
            for option in options:
                lists.append([text_cell(lists, option)])
            choices = f"Lists!$A${list_rows + 1}:$A${(list_rows := list_rows + len(options))}"
            sheet.data_validations.append(DataValidation("list", choices, sqref=f"{letter}2:{letter}{_LAST_ROW}"))
    sheet.append(header)
    file = io.BytesIO()
    workbook.save(file)
    file.seek(0)
    return workbook_download(file, tdm.name)
