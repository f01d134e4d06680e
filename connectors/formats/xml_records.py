"""XML in which one element repeats. It is chosen like a sheet, by its path or by a tag that has only one."""

import re
from collections import deque
from contextlib import suppress

from connectors.formats.base import Evidence, File, FileTable, find_sheet, formats
from connectors.formats.other_sheets import unread_sheets
from connectors.formats.records import runs_table
from connectors.formats.refusals import Refusal, no_records
from connectors.formats.xml_elements import Document, Element

# `<TICKER>,<DATE>` is the header of a CSV file.
_OPENING = re.compile(r"<[?!]|<[^\W\d][\w:.-]*(\s+[\w:.-]+\s*=|\s*/?>\s*(<|$))")


@formats.register("xml")
class Xml:
    evidence = Evidence.SYNTAX

    def recognises(self, file: File) -> bool:
        return bool(_OPENING.match(file.opening))

    def read(self, file: File) -> FileTable:
        """The head nearly always tells which the records are. Where the rest says otherwise, it is read again."""
        document, table, guessed = Document(file), None, None
        with suppress(Refusal):  # It may be the guess that is at fault.
            next(document.runs(None))
            guess, _ = _choose(document, file.options.sheet)
            guessed, table = guess.shape(), runs_table(file, document.runs(guess))
        if table is None:
            deque((document := Document(file)).runs(None), 0)
        chosen, lists = _choose(document, file.options.sheet)
        if table is None or chosen.shape() != guessed:
            table = runs_table(file, document.runs(chosen))
        table.sheets, table.sheet = list(dict.fromkeys([*lists, chosen.path])), chosen.path
        headers = {path: {*each.children, *each.attributes} for path, each in lists.items()}
        table.unread = unread_sheets(file.options, chosen.path, headers)
        return table


def _choose(document: Document, wanted: str | None) -> tuple[Element, dict[str, Element]]:
    """The records' element, and by path all that could be."""
    root = next(iter(document.top.children.values()), document.top)
    if not root.children:
        raise no_records()
    lists = _lists(root) or [_only_record(root)]
    sheets = {element.path: element for element in lists}
    if wanted is None:
        return max(lists, key=lambda one: (one.has_fields, sum(each.count for each in one.and_below()))), sheets
    # A list that was chosen earlier may have only one entry today.
    by_path = {element.path: element for element in root.and_below()}
    tagged = [element for element in by_path.values() if element.tag == wanted]
    if len(tagged) == 1:
        return tagged[0], sheets
    return by_path.get(wanted) or by_path[find_sheet(wanted, list(sheets))], sheets


def _lists(parent: Element) -> list[Element]:
    """The outermost elements that repeat, or that by their name could: `order` in `orders`."""
    found = []
    for child in parent.children.values():
        stem = child.tag.lower().removesuffix("y")
        is_entry = child.has_fields and parent.tag.lower() in (f"{stem}{end}" for end in ("s", "es", "ies", "list"))
        found += [child] if child.repeats or is_entry else _lists(child)
    return found


def _only_record(element: Element) -> Element:
    children = list(element.children.values())
    return _only_record(children[0]) if len(children) == 1 and children[0].has_fields else element
