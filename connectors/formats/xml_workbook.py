"""Excel 2003 XML, which many programs save as `.xls`."""

from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal

from connectors.formats.base import Evidence, File, FileTable, formats
from connectors.formats.refusals import damaged
from connectors.formats.sheets import Sheet, SheetBuilder, sheet_table
from connectors.formats.xml_events import Handler, parse_xml

_DAY_OF_A_BARE_TIME = date(1899, 12, 31)
_ONLY_LOOKS = {"StyleID"}


@formats.register("xml workbook")
class XmlWorkbook:
    evidence = Evidence.VOCABULARY

    def recognises(self, file: File) -> bool:
        head = file.opening[:4096]
        return (
            head.startswith("<")
            and "Workbook" in head
            and "schemas-microsoft-com:office:spreadsheet" in head
            and "<html" not in head.lower()
        )

    def read(self, file: File) -> FileTable:
        book = _Book()
        parse_xml((block for block, _ in file.text.blocks()), book)
        visible = [name for name in book.sheets if name not in book.hidden]

        def load(name: str) -> Sheet:
            return book.sheets[name].sheet()

        return sheet_table(file, list(book.sheets), visible, load)


class _Book(Handler):
    def __init__(self) -> None:
        self.sheets: dict[str, SheetBuilder] = {}
        self.hidden: set[str] = set()
        self._name = ""
        self._sheet = SheetBuilder()
        self._open: list[tuple[str, dict[str, str]]] = []
        self._texts: list[str] | None = None
        self._value: object = None

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        attributes = attributes and {name.rpartition(":")[2]: value for name, value in attributes.items()}
        if tag == "Worksheet":
            self._name = attributes.get("Name") or f"Sheet{len(self.sheets) + 1}"
            self._sheet = self.sheets.setdefault(self._name, SheetBuilder())
        elif tag == "Row":
            self._sheet.start_row(_number(attributes, "Index"))
        elif tag == "Cell":
            self._value = None
        elif tag == "Data" and self._open and self._open[-1][0] == "Cell":  # A comment has Data too.
            self._texts = []
        self._open.append((tag, attributes))

    def text(self, text: str) -> None:
        if self._texts is not None:
            self._texts.append(text)
        elif self._open[-1][0] == "Visible" and "Hidden" in text:
            self.hidden.add(self._name)

    def end(self) -> None:
        tag, attributes = self._open.pop()
        if tag == "Data" and self._texts is not None:
            self._value, self._texts = _typed("".join(self._texts), attributes.get("Type")), None
        elif tag == "Cell" and attributes.keys() <= _ONLY_LOOKS:
            self._sheet.add_cell(self._value, 1, 1)
        elif tag == "Cell":
            if self._value is None and (formula := attributes.get("Formula")):
                self._value = self._sheet.uncalculated[len(self._sheet.rows)] = formula
            across, down, index = (_number(attributes, name) for name in ("MergeAcross", "MergeDown", "Index"))
            self._sheet.add_cell(self._value, across + 1, down + 1, index - 1 if index else None)


def _number(attributes: dict[str, str], name: str) -> int:
    text = attributes.get(name, "0")
    if not text.isdecimal() or len(text) > 7:
        raise damaged("a workbook")
    return int(text)


def _typed(text: str, kind: str | None) -> object:
    if kind == "String":
        return text
    with suppress(ValueError):
        if kind == "Number":
            return Decimal(text) if text.lstrip("-").isdecimal() and text.count("-") < 2 else float(text)
        if kind == "DateTime":
            moment = datetime.fromisoformat(text)
            if not moment.tzinfo:
                return moment.time() if moment.date() == _DAY_OF_A_BARE_TIME else moment
    return {"0": False, "1": True}.get(text, text) if kind == "Boolean" else text
