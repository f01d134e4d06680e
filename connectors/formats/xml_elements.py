"""One pass over XML, which learns what elements it has and makes records of those at one path."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from connectors.formats.base import File
from connectors.formats.limits import MAX_COLUMNS, MAX_NESTING_DEPTH, MAX_ROW_BYTES, MB
from connectors.formats.records import OWN_TEXT, Run
from connectors.formats.refusals import row_too_long, too_deep, too_wide
from connectors.formats.xml_events import parse_in_steps

_NAMED_FIELDS = {"field", "column"}
_STEP_BYTES = MB // 4


@dataclass(eq=False, slots=True)
class Element:
    """All the elements at one path. Only one of them is open at a time, so this also holds that one's state."""

    tag: str = ""
    path: str = ""
    depth: int = 0
    children: dict[str, "Element"] = field(default_factory=dict)
    attributes: set[str] = field(default_factory=set)
    count: int = 0
    repeats: bool = False

    parent: Any = None
    by_written_tag: dict[str, "Element"] = field(default_factory=dict)
    is_wanted: bool = False
    is_list: bool = False
    """It was known to repeat when this pass began."""
    last_parent: int = -1
    first_text: int = 0
    fields: dict[str, Any] | None = None

    @property
    def has_fields(self) -> bool:
        return bool(self.attributes or self.children)

    def and_below(self) -> Iterator["Element"]:
        yield self
        for child in self.children.values():
            yield from child.and_below()

    def shape(self) -> object:
        """All that a pass must know beforehand to make the right records of this element."""
        clashes = {(each, name) for each in self.and_below() for name in each.attributes & each.children.keys()}
        return self, self.has_fields, clashes, {each for each in self.and_below() if each.repeats and each is not self}


class Document:
    def __init__(self, file: File) -> None:
        self.top = Element()
        self._file = file
        self._paths = 1

    def runs(self, record: Element | None) -> Iterator[Run]:
        """The handlers run for every element, so they keep to local names and call as little as they can."""
        wanted = set(record.and_below() if record else ())
        for each in self.top.and_below():
            each.count, each.last_parent, each.fields = 0, -1, None
            each.is_wanted, each.is_list = each in wanted, each.repeats
        at, size, run_size = self.top, 0, 0
        texts: list[str] = []
        records: list[object] = []

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal at, size
            parent = at
            at = element = parent.by_written_tag.get(tag) or self._child(parent, tag, attributes)
            element.count += 1
            if element.last_parent == parent.count:
                element.repeats = True
            if element is record:
                texts.clear()
            element.last_parent, element.first_text = parent.count, len(texts)
            if attributes:
                element.attributes.update(attributes)
                if element.is_wanted:
                    element.fields = _attribute_fields(element, attributes)
                    size += sum(map(len, attributes.values()))

        def end(tag: str) -> None:
            nonlocal at, size, run_size
            element = at
            at = parent = element.parent
            if not element.is_wanted:
                return
            first = element.first_text
            text = texts.pop() if len(texts) == first + 1 else _taken(texts, first)
            size += len(tag) + len(text)
            value: Any = text if text.strip() else None
            if fields := element.fields:
                if value:
                    fields[OWN_TEXT] = value
                value, element.fields = fields, None
            if element is record:
                if size > MAX_ROW_BYTES:
                    raise row_too_long()
                records.append(value if element.has_fields else {element.tag: value})
                run_size, size = run_size + size, 0
                return
            if (fields := parent.fields) is None:
                fields = parent.fields = {}
            if element.is_list:  # Even where it stands alone, so that a field has one shape in all records.
                fields.setdefault(element.tag, []).append(value)
            else:
                fields[element.tag] = value

        for _ in parse_in_steps(self._steps(), start, texts.append, end):
            if not at.is_wanted:
                texts.clear()
            elif size + sum(map(len, texts)) > MAX_ROW_BYTES:
                raise row_too_long()
            yield Run(records, run_size)
            records, run_size = [], 0

    def _steps(self) -> Iterator[bytes]:
        for block, _ in self._file.text.blocks():
            yield from (block[at : at + _STEP_BYTES] for at in range(0, len(block), _STEP_BYTES))

    def _child(self, parent: Element, written: str, attributes: dict[str, str]) -> Element:
        tag = written.rpartition(":")[2]
        name = _field_name(attributes) or tag if tag in _NAMED_FIELDS else tag
        if (element := parent.children.get(name)) is None:
            if parent.depth == MAX_NESTING_DEPTH:
                raise too_deep()
            self._paths += 1
            if self._paths > 4 * MAX_COLUMNS:
                raise too_wide()
            path = f"{parent.path}/{name}".lstrip("/")
            element = Element(name, path, parent.depth + 1, parent=parent, is_wanted=parent.is_wanted)
            parent.children[name] = element
        if tag not in _NAMED_FIELDS:
            parent.by_written_tag[written] = element
        return element


def _taken(texts: list[str], first: int) -> str:
    text = "".join(texts[first:])
    del texts[first:]
    return text


def _field_name(attributes: dict[str, str]) -> str | None:
    """Database exports write `<field name="city">` for `<city>`."""
    is_named = attributes.get("name") and all(key == "name" or ":" in key for key in attributes)
    return attributes.pop("name") if is_named else None


def _attribute_fields(element: Element, attributes: dict[str, str]) -> dict[str, Any]:
    return {
        f"@{name}" if name in element.children else name: value
        for name, value in attributes.items()
        if name.partition(":")[0] != "xmlns" and name not in ("xsi:nil", "xsi:type", "xml:space")
    }
