"""A JSON reply, opened only as far as needed. Its records stay the bytes that were sent."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from config.core.errors import HeadraceError
from config.core.words import quoted
from connectors.formats.json_records import NAME_LISTS, RECORD_LISTS

Node = dict[str, Raw] | list[Raw] | str | int | float | bool | None

_DEEPEST_LIST = 4
_SIDE_LISTS = NAME_LISTS | {"links", "_links", "errors", "warnings", "messages", "included", "meta", "facets"}
_MESSAGE_FIELDS = {"id", "code", "errorcode", "error_code", "status", "error", "errors", "message", "request_id"}
_decode = msgspec.json.Decoder(Node, float_hook=str).decode


class JsonReply:
    def __init__(self, body: bytes) -> None:
        self.body = Raw(body)
        self._opened: dict[int, Node] = {}
        self.root = self._open(self.body)

    def _open(self, raw: Raw) -> Node:
        if id(raw) not in self._opened:
            self._opened[id(raw)] = _decode(raw)
        return self._opened[id(raw)]

    def _find(self, path: str, only_once: bool = False) -> Raw | None:
        def below(raw: Raw, parts: list[str]) -> Raw | None:
            if not parts:
                return raw
            node = self._open(raw)
            if isinstance(node, list) and re.fullmatch(r"-?[0-9]+", parts[0]):
                return below(node[int(parts[0])], parts[1:]) if -len(node) <= int(parts[0]) < len(node) else None
            # A name may hold dots itself, as "@odata.nextLink" does.
            for length in range(len(parts), 0, -1):
                if isinstance(node, dict) and (name := ".".join(parts[:length])) in node:
                    if only_once and _is_repeated(name, raw, node):
                        cause = f'The reply has the field "{name}" more than once.'
                        raise HeadraceError("records_not_found", cause, "Have the API send its records in one list.")
                    return below(node[name], parts[length:])
            return None

        path = re.sub(r"\[(-?\d+)\]", r".\1", re.sub(r"^\$(?=[.\[]|$)|\[\*?\]$", "", path)).strip(".")
        return below(self.body, path.split(".") if path else [])

    def has(self, path: str) -> bool:
        return self._find(path) is not None

    def field(self, path: str) -> Any:
        """Whole, to be sent back. A fraction stays the text that it was."""
        raw = self._find(path)
        return None if raw is None else msgspec.json.Decoder(float_hook=str).decode(raw)

    def is_message(self) -> bool:
        return _is_message(self.root)

    def reports_failure(self, has_records: bool) -> bool:
        if isinstance(self.root, list):
            return len(self.root) == 1 and _is_message(self._open(self.root[0]))
        if not isinstance(self.root, dict):
            return False
        said = {
            key.lower(): self._open(raw)
            for key, raw in self.root.items()
            if key.lower() in ("ok", "success", "status", "error", "errors")
        }
        if said.get("ok") is False or said.get("success") is False:
            return True
        if str(said.get("status")).lower() in ("error", "fail", "failed", "failure"):
            return True
        # Beside records, only a list of errors is sure to mean that some are missing.
        complaints = (said.get("error"), said.get("errors"))
        return any(found and (not has_records or isinstance(found, list)) for found in complaints)

    def records(self, path: str, allow_single: bool) -> list[Raw] | None:
        """None where the reply has no such field."""
        if (raw := self._find(path, only_once=True)) is None:
            return None
        node = self._open(raw)
        if isinstance(node, list):
            return node
        if isinstance(node, dict) and node and allow_single:
            return [raw]
        if node is None and raw is not self.body:
            return []
        raise HeadraceError("records_not_found", f'"{path}" in the reply is no list of records.', self.advice())

    def column_names(self, path: str) -> Raw | None:
        """For records that are lists of values: the list of names beside them."""
        for name in sorted(NAME_LISTS):
            if (raw := self._find(f"{path.rpartition('.')[0]}.{name}")) and re.match(rb'\[\s*"', bytes(raw)):
                return raw
        return None

    def likely_path(self) -> str:
        """Refuses to guess between lists, or to take a mere message for a record."""
        if isinstance(self.root, list):
            return "$"
        lists = [path for path in self._lists(self.root, ()) if not _SIDE_LISTS & set(path)]
        usual = [path for path in lists if path[-1].lower() in RECORD_LISTS | {"value"}]
        if isinstance(self.root, dict) and "id" in self.root and not usual and not _is_message(self.root):
            return "$"
        if len(found := usual or lists) == 1:
            return ".".join(found[0])
        cause = "The reply has several lists." if found else "The reply has no list of records."
        raise HeadraceError("records_not_found", cause, self.advice())

    def advice(self) -> str:
        if lists := [".".join(path) for path in self._lists(self.root, ())]:
            return f"Name the field with the records: it has {quoted(lists)}."
        return 'Check the request. If the whole reply is one record, name "$" as the field with the records.'

    def _lists(self, node: Node, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        if isinstance(node, list) and path and (not node or bytes(node[0])[:1] in b"{[" or path[-1] in RECORD_LISTS):
            yield path
        elif isinstance(node, dict) and len(path) < _DEEPEST_LIST:
            for key, raw in node.items():
                yield from self._lists(self._open(raw), (*path, key))


def _is_repeated(name: str, raw: Raw, fields: dict[str, Raw]) -> bool:
    """The parser keeps only the last of a repeated key."""
    key = re.compile(re.escape(msgspec.json.encode(name)) + rb"\s*:")
    found = len(key.findall(raw))
    return found > 1 and found > 1 + sum(len(key.findall(value)) for value in fields.values())


def _is_message(node: Node) -> bool:
    """An object with the fields of an error and no others. One with a number for its id is a record."""
    if not isinstance(node, dict) or bytes(node.get("id", b"")).isdigit():
        return False
    names = set(map(str.lower, node))
    return names <= _MESSAGE_FIELDS and not names.isdisjoint({"error", "errors", "message"})
