"""Excel and OpenDocument workbooks: xlsx, xlsm, xlsb, xls and ods."""

import mmap
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum
from python_calamine import SheetVisibleEnum as Visibility

from connectors.formats import ods_details, xls_details, xlsb_details, xlsx_details, xlsx_tops
from connectors.formats.base import Evidence, File, FileTable, formats
from connectors.formats.grid import Merge
from connectors.formats.limits import MAX_WORKBOOK_BYTES
from connectors.formats.packages import ZIP_SIGNATURES, check_unpacked_size, open_zip
from connectors.formats.refusals import damaged, no_table, password_protected
from connectors.formats.sheets import Sheet, check_extent, sheet_table, too_many_cells, top_height

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


@formats.register("workbook")
class Workbook:
    evidence = Evidence.PARTS

    def recognises(self, file: File) -> bool:
        return _kind(file) is not None

    def read(self, file: File) -> FileTable:
        kind = _kind(file)
        path = _prepared(file, kind)
        with _calamine_errors(), ExitStack() as stack:
            book = stack.enter_context(CalamineWorkbook.from_path(path))
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            visible = [sheet.name for sheet in sheets if sheet.visible == Visibility.Visible]
            not_loaded = set(visible)

            @_calamine_errors()
            def load(name: str) -> Sheet:
                not_loaded.discard(name)
                if kind == "xlsx":
                    return _xlsx_sheet(file, book, name)
                sheet = _other_sheet(book, name, kind)
                if kind == "xlsb":
                    return xlsb_details.with_leading_zeros(sheet, path, name)
                return xls_details.with_leading_zeros(sheet, path, name) if kind == "xls" else sheet

            @cache
            def tops() -> tuple[File, CalamineWorkbook]:
                copy = replace(file, path=file.scratch / "tops.xlsx")
                with open_zip(file) as package:
                    xlsx_tops.copy_tops(package, not_loaded, top_height(file), copy.path)
                return copy, stack.enter_context(CalamineWorkbook.from_path(copy.path))

            @_calamine_errors()
            def peek(name: str) -> Sheet:
                if kind != "xlsx":
                    return _other_sheet(book, name, kind)
                with open_zip(file) as package:
                    is_cut = name in not_loaded and xlsx_tops.is_long(package, name)
                return _xlsx_sheet(*(tops() if is_cut else (file, book)), name)

            return sheet_table(file, [sheet.name for sheet in sheets], visible, load, peek)


def _kind(file: File) -> str | None:
    if file.signature.startswith(_COMPOUND_FILE):
        return "xls"
    if not file.signature.startswith(ZIP_SIGNATURES):
        return None
    with open_zip(file) as package:
        parts = {name.replace("\\", "/").lower() for name in package.namelist()}
        if "mimetype" in package.namelist() and b"opendocument.spreadsheet" in package.open("mimetype").read(100):
            return "ods"
    return "xlsx" if "xl/workbook.xml" in parts else "xlsb" if "xl/workbook.bin" in parts else None


def _prepared(file: File, kind: str | None) -> Path:
    """The workbook, checked and under the extension that calamine goes by."""
    path = file.scratch / f"workbook.{kind}"
    if kind == "xls":
        _check_compound_file(file)
    else:
        with open_zip(file) as package:
            check_unpacked_size(file, sum(part.file_size for part in package.infolist()), MAX_WORKBOOK_BYTES)
            if kind == "ods" and ods_details.copy_with_shown_text(package, path):
                return path
    path.symlink_to(file.path.resolve())
    return path


def _check_compound_file(file: File) -> None:
    """Encrypted workbooks, Word documents and Outlook messages all look like xls from outside."""
    check_unpacked_size(file, file.size, MAX_WORKBOOK_BYTES)
    with file.path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:

        def has_stream(*names: str) -> bool:
            return any(content.find(name.encode("utf-16-le")) >= 0 for name in names)

        if has_stream("Workbook\0", "Book\0"):
            return
        if has_stream("EncryptedPackage\0"):
            raise password_protected()
        if has_stream("WordDocument\0", "PowerPoint Document\0", "__substg1.0_"):
            raise no_table("is a document, and not a workbook")


@contextmanager
def _calamine_errors() -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise password_protected() from None
    except (CalamineError, OSError) as error:
        raise (too_many_cells() if "limit exceeded" in str(error).lower() else damaged("a workbook")) from error
    except BaseException as error:
        # A panic in Rust is no Exception, and its class cannot be imported.
        if type(error).__name__ == "PanicException":
            raise damaged("a workbook") from error
        raise


def _sheet(cells: CalamineSheet) -> Sheet:
    if cells.start is None:
        return Sheet([], 0)
    check_extent(cells.height, cells.width)
    return Sheet(cells.iter_rows(preserve_errors=True, empty_as_none=True), cells.width, first_column=cells.start[1])


def _other_sheet(book: CalamineWorkbook, name: str, kind: str | None) -> Sheet:
    cells = book.get_sheet_by_name(name, load_merged_cells=kind != "ods")
    sheet = _sheet(cells)
    sheet.merges = [
        Merge(range(top + 1, bottom + 2), range(left, right + 1))
        for (top, left), (bottom, right) in (cells.merged_cell_ranges if kind != "ods" else [])
    ]
    return sheet


def _xlsx_sheet(file: File, book: CalamineWorkbook, name: str) -> Sheet:
    # calamine lets go of the interpreter while it parses, so the scan takes no extra time.
    with open_zip(file) as package, ThreadPoolExecutor(1) as pool:
        details = pool.submit(xlsx_details.scan, package, name)
        sheet = _sheet(book.get_sheet_by_name(name, load_merged_cells=False))
        return details.result().applied_to(sheet)
