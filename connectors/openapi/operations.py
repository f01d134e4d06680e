"""The operations that a document describes, alike for OpenAPI 2 and 3."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from connectors.openapi.schemas import Node, References, Schema, as_list, as_object, as_text

_SEPARATORS = {"spaceDelimited": " ", "ssv": " ", "pipeDelimited": "|", "pipes": "|"}
_SET_BY_THE_CLIENT = {"accept", "authorization", "content-type"}
_READING = re.compile(r"search|list|query|find|filter|fetch|retrieve|report|export|\bget|\bread", re.IGNORECASE)
_WRITING = re.compile(r"(create|add|update|delete|remove|cancel|send|upload|set)s?(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Parameter:
    name: str
    place: str
    """path, query or header."""
    is_required: bool
    description: str
    schema: Schema
    separator: str | None = None
    """Between the items of a list. None where the parameter is repeated for each."""


class Description:
    def __init__(self, document: Node) -> None:
        self.document, self.references = document, References(document)

    @property
    def title(self) -> str:
        info = as_object(self.document.get("info"))
        return f"{as_text(info.get('title')) or 'API'} {as_text(str(info.get('version') or ''))}".strip()[:200]

    @cached_property
    def operations(self) -> dict[str, "Operation"]:
        """By id, those that read first. One that has no id of its own is named like "GET /orders"."""
        found: dict[str, Operation] = {}
        for path, value in as_object(self.document.get("paths")).items():
            item = self.references.follow(value) if path.startswith("/") else {}
            for method in ("GET", "POST"):
                if isinstance(node := item.get(method.lower()), dict):
                    own = as_text(node.get("operationId"))
                    id = own if own and own not in found else as_text(f"{method} {path}")
                    found[id] = Operation(self, id, method, path, node, item)
        return dict(sorted(found.items(), key=lambda pair: pair[1].may_write))

    @cached_property
    def key_parameters(self) -> set[tuple[str, str]]:
        """Their values are secrets, which belong to the connector."""
        components = as_object(self.document.get("components"))
        schemes = as_object(components.get("securitySchemes") or self.document.get("securityDefinitions"))
        return {(str(node.get("in")), str(node.get("name")).lower()) for node in map(as_object, schemes.values())}

    def schema(self, node: Any) -> Schema:
        return Schema(self.references, (node,))


@dataclass(frozen=True)
class Operation:
    api: Description
    id: str
    method: str
    path: str
    node: Node
    path_item: Node

    @property
    def summary(self) -> str:
        return as_text(self.node.get("summary"))

    @property
    def description(self) -> str:
        return as_text(self.node.get("description"))

    @property
    def name(self) -> str:
        return self.id if self.id == self.node.get("operationId") else self.summary or self.id

    @property
    def words(self) -> str:
        """By which it is searched for."""
        tags = " ".join(map(as_text, as_list(self.node.get("tags"))[:10]))
        return f"{self.id} {self.method} {self.path} {self.summary} {tags}".lower()

    @property
    def is_deprecated(self) -> bool:
        return self.node.get("deprecated") is True

    @property
    def may_write(self) -> bool:
        reads = _READING.search(f"{self.id} {self.path.rpartition('/')[2]} {self.summary}")
        return self.method != "GET" and (not reads or any(map(_WRITING.match, (self.id, self.summary))))

    @cached_property
    def _declared(self) -> list[Node]:
        shared_then_own = [*as_list(self.path_item.get("parameters")), *as_list(self.node.get("parameters"))]
        nodes = map(self.api.references.follow, shared_then_own)
        return list({(str(node.get("in")), str(node.get("name"))): node for node in nodes}.values())

    @property
    def has_unread_parameters(self) -> bool:
        """Some are described in another file."""
        return any("$ref" in node for node in self._declared)

    @cached_property
    def parameters(self) -> list[Parameter]:
        declared = [parameter for node in self._declared for parameter in self._parameters_of(node)]
        described = {parameter.name: parameter for parameter in declared if parameter.place == "path"}
        in_path = [
            described.get(name) or Parameter(name, "path", True, "", self.api.schema({}))
            for name in dict.fromkeys(re.findall(r"\{([^{}]+)\}", self.path))
        ]
        others = [parameter for parameter in declared if parameter.place != "path"]
        return in_path + sorted(others, key=lambda parameter: not parameter.is_required)

    def _parameters_of(self, node: Node) -> Iterator[Parameter]:
        name, place = node.get("name"), str(node.get("in"))
        if not isinstance(name, str) or place not in ("path", "query", "header"):
            return
        if (place, name.lower()) in self.api.key_parameters or (
            place == "header" and name.lower() in _SET_BY_THE_CLIENT
        ):
            return
        schema, style = self.api.schema(node.get("schema", node)), str(node.get("style", "form"))
        is_required = place == "path" or node.get("required") is True
        explodes = place == "query" and node.get("explode", style == "form")
        if schema.properties and (explodes or style == "deepObject"):
            for part, field in schema.properties.items():
                written = f"{name}[{part}]" if style == "deepObject" else part
                yield Parameter(written, place, is_required and part in schema.required, field.description, field)
            return
        if "schema" not in node:
            style = str(node.get("collectionFormat"))
            explodes = style == "multi"
        separator = None if explodes else _SEPARATORS.get(style, ",")
        yield Parameter(name, place, is_required, as_text(node.get("description")), schema, separator)

    @cached_property
    def _request_body(self) -> Node:
        in_body = (node for node in self._declared if node.get("in") == "body")
        return self.api.references.follow(self.node.get("requestBody")) or next(in_body, {})

    @cached_property
    def body(self) -> Schema | None:
        return self._json_of(self._request_body)

    @property
    def needs_body(self) -> bool:
        return self.body is not None and (self._request_body.get("required") is True or bool(self.required_fields))

    @property
    def required_fields(self) -> list[str]:
        """Of the body. One that is read-only is required only in replies."""
        fields, names = (self.body.properties, self.body.required) if self.body else ({}, [])
        return [name for name in names if name not in fields or fields[name].get("readOnly") is not True]

    @cached_property
    def _success(self) -> Node:
        responses = as_object(self.node.get("responses"))
        status = min((status for status in responses if status.startswith("2")), default="default")
        return self.api.references.follow(responses.get(status))

    @cached_property
    def response(self) -> Schema | None:
        return self._json_of(self._success)

    @property
    def response_types(self) -> list[str]:
        produced = as_list(self.node.get("produces", self.api.document.get("produces")))
        return [*as_object(self._success.get("content")), *map(str, produced)]

    @property
    def response_headers(self) -> list[str]:
        return list(as_object(self._success.get("headers")))

    def _json_of(self, message: Node) -> Schema | None:
        media = (part for type, part in as_object(message.get("content")).items() if "json" in type or type == "*/*")
        node = as_object(next(media, message)).get("schema")
        return None if node is None else self.api.schema(node)

    def endpoint(self, base_url: str) -> str:
        """Its path below a connector's base address, which may hold all, some or none of the server's own path."""
        host, base = _host_and_segments(base_url)
        own = self.path.partition("#")[0].split("/")[1:]

        def overlap(segments: list[str]) -> int:
            return next((size for size in range(len(base), 0, -1) if base[-size:] == segments[:size]), 0)

        servers = [_host_and_segments(url) for url in self._servers()]
        _, prefix = max(servers, key=lambda server: (overlap(server[1]), server[0] == host))
        shared = overlap(prefix + own)
        # Any other path takes the place of the server's, as a gateway's or another version's would.
        if base and (not shared or shared < min(len(base), len(prefix))):
            return "/" + "/".join(own[overlap(own) :])
        return "/" + "/".join((prefix + own)[shared:])

    def _servers(self) -> Iterator[str]:
        listed = (as_list(node.get("servers")) for node in (self.node, self.path_item, self.api.document))
        for server in map(as_object, next(filter(None, listed), [{"url": self.api.document.get("basePath")}])):
            url = as_text(server.get("url"))
            for name, variable in list(as_object(server.get("variables")).items())[:20]:
                url = url.replace(f"{{{name}}}", as_text(str(as_object(variable).get("default", ""))))[:2000]
            yield url


def _host_and_segments(url: str) -> tuple[str, list[str]]:
    try:
        parts = urlsplit(f"//{url}" if re.match(r"[\w-]+\.[\w.-]+(:\d+)?(/|$)", url) else url)
    except ValueError:
        return "", []
    return parts.netloc.lower(), [segment for segment in parts.path.split("/") if segment not in ("", ".")]
