"""Excel and OpenDocument workbooks: xlsx, xlsm, xlsb, xls and ods."""

import zipfile

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from connectors.formats.base import Evidence, File, FileTable, formats
from connectors.formats.refusals import damaged, password_protected
from connectors.formats.sheets import Sheet, sheet_table

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


@formats.register("workbook")
class Workbook:
    evidence = Evidence.PARTS

    def recognises(self, file: File) -> bool:
        return file.signature.startswith((_COMPOUND_FILE, b"PK\x03\x04"))

    def read(self, file: File) -> FileTable:
        try:
            with CalamineWorkbook.from_path(file.path) as book:
                sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
                visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

                def load(name: str) -> Sheet:
                    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                    rows = sheet.to_python(False, preserve_errors=True, empty_as_none=True)
                    return Sheet(rows, len(rows[0]) if rows else 0)

                return sheet_table(file, [sheet.name for sheet in sheets], visible, load)
        except PasswordError:
            raise password_protected() from None
        except (CalamineError, zipfile.BadZipFile):
            raise damaged("a workbook") from None
