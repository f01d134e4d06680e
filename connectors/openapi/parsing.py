"""An OpenAPI document's bytes as JSON values, within limits."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import pydantic_core
import yaml

from config.core.errors import HeadraceError
from connectors.formats.limits import MB

MAX_DOCUMENT_BYTES = 20 * MB
_MAX_DEPTH = 150
_MAX_UNFOLDED_BYTES = 2 * MAX_DOCUMENT_BYTES
_BYTES_PER_VALUE = 8
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


def refusal(cause: str, fix: str = "Give an OpenAPI 2.0, 3.0 or 3.1 document, in JSON or YAML.") -> HeadraceError:
    return HeadraceError("not_openapi", cause, fix)


def parse_document(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_DOCUMENT_BYTES:
        cause = f"An API's description can have at most {MAX_DOCUMENT_BYTES // MB} MB."
        raise HeadraceError("too_large", cause, "Leave out the operations that you do not need.")
    try:
        text = content.decode(json.detect_encoding(content)).strip("\ufeff")
    except UnicodeError:
        raise refusal("This is not a text in Unicode.") from None
    if text.lstrip().startswith("<"):
        raise refusal("This is a web page or XML.", "Give the JSON or YAML file that the API's documentation links to.")
    document = _from_json(text) if text.lstrip().startswith("{") else _from_yaml(text)
    version = str(document.get("openapi") or document.get("swagger") or "") if isinstance(document, dict) else ""
    if not version:
        raise refusal('This does not say "openapi" or "swagger" at its top.')
    if not re.match(r"[23](\.|$)", version):
        raise refusal(f"Version {version[:20]} of OpenAPI is not known here.")
    return dict(document)


def _from_json(text: str) -> Any:
    try:
        return pydantic_core.from_json(text.encode(errors="replace"), allow_inf_nan=False)
    except ValueError as error:
        raise refusal(f"This is not valid JSON: {error}.") from None


@dataclass
class _Open:
    """A mapping or a list whose end has not come yet."""

    anchor: str | None
    size_before: int
    items: list[Any] = field(default_factory=list)
    height: int = 1


def _from_yaml(text: str) -> Any:
    """From the parser's events: PyYAML's own loader has no limits, and reads a field named `on` or `no` as a truth."""
    stack, size = [_Open(None, 0)], 0
    anchors: dict[str | None, tuple[Any, int, int]] = {}
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append(_Open(event.anchor, size))
                size, height = size + _BYTES_PER_VALUE, 0
            elif isinstance(event, yaml.CollectionEndEvent):
                ended = stack.pop()
                value = _mapping(ended.items) if isinstance(event, yaml.MappingEndEvent) else ended.items
                anchors[ended.anchor] = value, size - ended.size_before, (height := ended.height)
                stack[-1].items.append(value)
            elif isinstance(event, yaml.NodeEvent):
                if isinstance(event, yaml.ScalarEvent):
                    anchors[event.anchor] = _scalar(event), len(event.value) + _BYTES_PER_VALUE, 0
                elif event.anchor not in anchors:
                    raise refusal("A YAML alias stands before its anchor, or inside it.", "Use $ref there.")
                value, weight, height = anchors[event.anchor]
                size += weight
                stack[-1].items.append(value)
            else:
                continue
            stack[-1].height = max(stack[-1].height, height + 1)
            if size > _MAX_UNFOLDED_BYTES or len(stack) + height > _MAX_DEPTH:
                raise refusal("This is nested too deeply, or its YAML aliases make it too large.", "Use $ref instead.")
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise refusal(f"This is not valid YAML{f' at line {mark.line + 1}' if mark else ''}.") from None
    return next(iter(stack[0].items), None)


def _scalar(event: yaml.ScalarEvent) -> Any:
    if event.style:
        return event.value
    return json.loads(event.value) if _NUMBER.fullmatch(event.value) else _WORDS.get(event.value.lower(), event.value)


def _mapping(items: list[Any]) -> dict[str, Any]:
    if any(isinstance(key, dict | list) for key in items[::2]):
        raise refusal("A YAML mapping has a key that is not text.")
    keys = (key if isinstance(key, str) else json.dumps(key) for key in items[::2])
    own = dict(zip(keys, items[1::2], strict=True))
    inherited = own.pop("<<", [])
    for other in inherited if isinstance(inherited, list) else [inherited]:
        if isinstance(other, dict):
            own = other | own
    return own
