"""XML in which one element repeats. Each such element's path is chosen like a sheet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from connectors.formats.base import Evidence, File, FileTable, find_sheet, formats
from connectors.formats.limits import MAX_COLUMNS, MAX_ROW_BYTES
from connectors.formats.records import OWN_TEXT, records_table
from connectors.formats.refusals import no_records, row_too_long, too_wide
from connectors.formats.xml_events import Handler, parse_in_steps, parse_xml

# `<TICKER>,<DATE>` is the header of a CSV file.
_OPENING = re.compile(r"<[?!]|<[^\W\d][\w:.-]*(\s+[\w:.-]+\s*=|\s*/?>\s*(<|$))")
_NAMED_FIELDS = {"field", "column"}


@formats.register("xml")
class Xml:
    evidence = Evidence.SYNTAX

    def recognises(self, file: File) -> bool:
        return bool(_OPENING.match(file.text.opening))

    def read(self, file: File) -> FileTable:
        survey = _Survey()
        parse_xml((block for block, _ in file.text.blocks()), survey)
        root = survey.elements[1]
        if not root.children:
            raise no_records()
        lists = _lists(root) or [_only_record(root)]
        sheets = [element.path for element in lists]
        by_path = {element.path: element for element in survey.elements[1:]}
        wanted = file.options.sheet
        # A list that was chosen earlier may have only one entry today.
        if wanted is None:
            chosen = max(lists, key=lambda element: (element.has_fields, element.size))
        else:
            chosen = by_path.get(wanted) or by_path[find_sheet(wanted, sheets)]
        table = records_table(file, _records(file, survey.elements[0], chosen))
        table.sheets, table.sheet = list(dict.fromkeys([*sheets, chosen.path])), chosen.path
        return table


@dataclass(eq=False)
class _Element:
    """All the elements at one path."""

    tag: str
    path: str
    children: dict[str, "_Element"] = field(default_factory=dict)
    count: int = 0
    repeats: bool = False
    has_attributes: bool = False

    @property
    def has_fields(self) -> bool:
        return self.has_attributes or bool(self.children)

    @property
    def size(self) -> int:
        return self.count + sum(child.size for child in self.children.values())


class _Survey(Handler):
    def __init__(self) -> None:
        self.elements = [_Element("", "")]
        self._open: list[tuple[_Element, set[str]]] = [(self.elements[0], set())]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        parent, siblings = self._open[-1]
        tag = _field_name(tag, attributes)
        if (element := parent.children.get(tag)) is None:
            element = parent.children[tag] = _Element(tag, f"{parent.path}/{tag}".lstrip("/"))
            self.elements.append(element)
            if len(self.elements) > 4 * MAX_COLUMNS:
                raise too_wide()
        element.count += 1
        element.repeats |= tag in siblings
        element.has_attributes |= bool(attributes)
        siblings.add(tag)
        self._open.append((element, set()))

    def end(self) -> None:
        self._open.pop()


def _field_name(tag: str, attributes: dict[str, str]) -> str:
    """Database exports write `<field name="city">` for `<city>`."""
    if tag in _NAMED_FIELDS and attributes.get("name") and all(key == "name" or ":" in key for key in attributes):
        return attributes.pop("name")
    return tag


def _lists(parent: _Element) -> list[_Element]:
    """The outermost elements that repeat, or that by their name could: `order` in `orders`."""
    found = []
    for child in parent.children.values():
        stem = child.tag.lower().removesuffix("y")
        is_entry = child.has_fields and parent.tag.lower() in (f"{stem}{end}" for end in ("s", "es", "ies", "list"))
        found += [child] if child.repeats or is_entry else _lists(child)
    return found


def _only_record(element: _Element) -> _Element:
    children = list(element.children.values())
    return _only_record(children[0]) if len(children) == 1 and children[0].has_fields else element


class _Builder(Handler):
    def __init__(self, document: _Element, record: _Element) -> None:
        self.records: list[object] = []
        self._record = record
        self._path = [document]
        self._open: list[tuple[dict[str, Any], list[str]]] = []
        self._size = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        element = self._path[-1].children[_field_name(tag, attributes)]
        self._path.append(element)
        if self._open or element is self._record:
            self._open.append((_attribute_fields(element, attributes) if attributes else {}, []))
            self._grow(len(tag) + sum(map(len, attributes.values())))

    def text(self, text: str) -> None:
        if self._open:
            self._open[-1][1].append(text)
            self._grow(len(text))

    def end(self) -> None:
        element = self._path.pop()
        if not self._open:
            return
        fields, texts = self._open.pop()
        text = "".join(texts)
        if text.strip() and fields:
            fields[OWN_TEXT] = text
        value = fields or (text if text.strip() else None)
        if not self._open:
            self.records.append(value if element.has_fields else {element.tag: value})
            self._size = 0
        elif element.repeats:  # Even where it stands alone, so that a field has one shape in all records.
            self._open[-1][0].setdefault(element.tag, []).append(value)
        else:
            self._open[-1][0][element.tag] = value

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size > MAX_ROW_BYTES:
            raise row_too_long()


def _attribute_fields(element: _Element, attributes: dict[str, str]) -> dict[str, Any]:
    return {
        f"@{name}" if name in element.children else name: value
        for name, value in attributes.items()
        if name.partition(":")[0] != "xmlns" and name not in ("xsi:nil", "xsi:type", "xml:space")
    }


def _records(file: File, document: _Element, record: _Element) -> Iterator[object]:
    builder = _Builder(document, record)
    for _ in parse_in_steps((block for block, _ in file.text.blocks()), builder):
        yield from builder.records
        builder.records.clear()
