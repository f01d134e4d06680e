"""A document's references and schemas. Any part of it can be missing or of the wrong type."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import referencing
from referencing.exceptions import Unresolvable

Node = dict[str, Any]
_MAX_PARTS = 200
_MAX_TEXT = 600


def as_object(value: Any) -> Node:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    """On one line, and without the markup that descriptions may hold."""
    if not isinstance(value, str):
        return ""
    plain = re.sub(r"\[([^\[\]]*)\]\([^()]*\)|</?[a-z]+ ?/?>|[`\x00]|\*\*", r"\1", value[: 3 * _MAX_TEXT])
    line = " ".join(plain.split())
    return line if len(line) <= _MAX_TEXT else f"{line[:_MAX_TEXT]}…"


class References:
    """Only within the document: other files and addresses are never read."""

    def __init__(self, document: Node) -> None:
        resource = referencing.Resource.opaque(document)
        self._resolver = referencing.Registry().with_resource("", resource).resolver()

    def follow(self, value: Any) -> Node:
        """What cannot be followed keeps its "$ref"."""
        node, seen = as_object(value), set()
        while isinstance(target := node.get("$ref"), str) and target.startswith("#/") and target not in seen:
            seen.add(target)
            try:
                found = as_object(self._resolver.lookup(target).contents)
            except (Unresolvable, TypeError, ValueError):
                break
            node = found | {name: part for name, part in node.items() if name != "$ref"}
            if len(seen) > _MAX_PARTS:
                break
        return node


@dataclass(frozen=True)
class Schema:
    """With allOf, oneOf and anyOf laid over each other: all that a value may have. It unfolds only as it is read."""

    references: References
    sources: tuple[Any, ...]

    @cached_property
    def _parts(self) -> list[tuple[Node, bool]]:
        """And whether each applies to every value."""
        parts: list[tuple[Node, bool]] = []
        waiting, seen = deque((source, True) for source in self.sources), set()
        while waiting and len(parts) < _MAX_PARTS:
            source, is_certain = waiting.popleft()
            if id(source) not in seen:
                seen.add(id(source))
                parts.append((node := self.references.follow(source), is_certain))
                for word in ("allOf", "oneOf", "anyOf"):
                    waiting += ((part, is_certain and word == "allOf") for part in as_list(node.get(word))[:_MAX_PARTS])
        return parts

    def get(self, word: str) -> Any:
        return next((node[word] for node, _ in self._parts if node.get(word) is not None), None)

    def _of(self, sources: list[Any]) -> "Schema":
        return Schema(self.references, tuple(sources))

    @cached_property
    def type(self) -> str:
        if self.get("items") is not None:
            return "array"
        if self.get("properties"):
            return "object"
        named = (name for node, _ in self._parts for name in [*as_list(node.get("type")), node.get("type")])
        return next((name for name in named if isinstance(name, str) and name != "null"), "")

    @property
    def description(self) -> str:
        return as_text(self.get("description"))

    @cached_property
    def items(self) -> "Schema":
        return self._of([node["items"] for node, _ in self._parts if "items" in node])

    @cached_property
    def properties(self) -> dict[str, "Schema"]:
        found: dict[str, list[Any]] = {}
        for node, _ in self._parts:
            for name, part in as_object(node.get("properties")).items():
                found.setdefault(name, []).append(part)
        return {name: self._of(parts) for name, parts in found.items()}

    @property
    def required(self) -> list[str]:
        names = (name for node, is_certain in self._parts if is_certain for name in as_list(node.get("required")))
        return list(dict.fromkeys(name for name in names if isinstance(name, str)))

    def fields(self, depth: int, limit: int = 500) -> list[tuple[tuple[str, ...], "Schema"]]:
        """Those that lie in no list, the shallow ones first."""

        def walk() -> Iterator[tuple[tuple[str, ...], Schema]]:
            waiting: deque[tuple[tuple[str, ...], Schema]] = deque([((), self)])
            while waiting:
                path, parent = waiting.popleft()
                for name, field in parent.properties.items() if len(path) < depth else ():
                    waiting.append(((*path, name), field))
                    yield waiting[-1]

        return list(islice(walk(), limit))


@dataclass(frozen=True)
class Line:
    """Of a schema's outline."""

    depth: int
    name: str
    type: str
    is_required: bool
    description: str


def outline(schema: Schema, deepest: int = 2, limit: int = 300) -> list[Line]:
    def lines(parent: Schema, depth: int) -> Iterator[Line]:
        parent = parent.items if parent.type == "array" else parent
        required = parent.required
        for name, field in parent.properties.items():
            type = f"list of {field.items.type or 'value'}s" if field.type == "array" else field.type
            yield Line(depth, name, type, name in required, field.description)
            if depth < deepest:
                yield from lines(field, depth + 1)

    found = list(islice(lines(schema, 0), limit + 1))
    return outline(schema, deepest - 1, limit) if len(found) > limit and deepest else found[:limit]
