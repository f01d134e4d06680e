"""HTML, which many programs save as `.xls`. Its tables are chosen like sheets."""

import re
from typing import TYPE_CHECKING

from connectors.formats.base import Evidence, File, FileTable, formats
from connectors.formats.limits import MAX_HTML_BYTES
from connectors.formats.refusals import damaged, no_table, over_limit, size_in_words
from connectors.formats.sheets import Sheet, SheetBuilder, sheet_table, top_height

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_PAGE = re.compile(r"(<\?xml[^>]*>|<!--.*?-->|\s)*+<(!doctype\s+html|html)[\s>]", re.IGNORECASE | re.DOTALL)
_CELL = re.compile(r"<t[dh][\s>]", re.IGNORECASE)
_HTML_TAG = re.compile(
    r"(<\?xml[^>]*>|<!--.*?-->|\s)*+<(table|meta|style|head|body|title|link|script|div|span|center|font|h\d|br|p|b)[\s/>]",
    re.IGNORECASE | re.DOTALL,
)
_SOURCE_SPACE = re.compile(r"[ \t\r\n]+")
_LINE_BREAK = "\u2028"


@formats.register("html")
class Html:
    evidence = Evidence.VOCABULARY

    def recognises(self, file: File) -> bool:
        opening = file.opening
        return bool(_PAGE.match(opening) or (_HTML_TAG.match(opening) and _CELL.search(opening)))

    def read(self, file: File) -> FileTable:
        if file.size > MAX_HTML_BYTES:
            raise over_limit(f"is HTML of more than {size_in_words(MAX_HTML_BYTES)}, which is the limit", "Send CSV.")
        found = _tables(b"".join(block for block, _ in file.text.blocks()))
        tables = {f"Table {number}": rows for number, rows in enumerate(found, 1)}
        if not tables:
            raise no_table("is a web page with no table in it")
        # Small tables hold the title, or lay out the page.
        largest_first = sorted(tables, key=lambda name: -sum(map(len, tables[name])))
        return sheet_table(
            file,
            list(tables),
            largest_first,
            load=lambda name: _sheet(tables[name]),
            peek=lambda name: _sheet(tables[name][: top_height(file)]),
        )


def _tables(page: bytes) -> list[list["Element"]]:
    from lxml import etree

    lowered = page.lower()
    # The parser forgives anything, also a file that stops in mid-row.
    if lowered.rfind(b"<td") > max(lowered.rfind(end) for end in (b"</table", b"</body", b"</html")):
        raise damaged("an HTML file")
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, no_network=True)
    root = etree.fromstring(page, parser)
    if root is None or parser.error_log.filter_from_fatals():
        raise damaged("an HTML file")
    etree.strip_elements(root, "script", "style", with_tail=False)
    for element in root.iter("br", "p", "div", "li"):
        element.tail = _LINE_BREAK + (element.tail or "")
    tables: dict[Element | None, list[Element]] = {}
    for row in root.iter("tr"):
        tables.setdefault(next(row.iterancestors("table"), None), []).append(row)
    return list(tables.values())


def _sheet(rows: list["Element"]) -> Sheet:
    builder = SheetBuilder()
    for row in rows:
        builder.start_row()
        for cell in row.iter("td", "th"):
            if cell.getparent() is row or next(cell.iterancestors("tr")) is row:
                spans = (_span(cell.get("colspan")), _span(cell.get("rowspan"))) if cell.keys() else (1, 1)
                builder.add_cell(_as_shown("".join(cell.itertext()) if len(cell) else cell.text or "") or None, *spans)
    return builder.sheet()


def _as_shown(text: str) -> str:
    if "  " in text or not text.isprintable():
        text = "\n".join(line.strip() for line in _SOURCE_SPACE.sub(" ", text).split(_LINE_BREAK))
    return text.strip()


def _span(attribute: str | None) -> int:
    return max(int(attribute), 1) if attribute and attribute.isdecimal() and len(attribute) < 7 else 1
