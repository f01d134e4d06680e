"""A request with its variables filled in, each escaped for its place."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any
from urllib.parse import quote, unquote_plus, urlencode

import msgspec
from httpx2 import URL, InvalidURL

from config.core.errors import HeadraceError
from config.core.placeholders import PLACEHOLDER, fill
from connectors.kinds.http.request import HttpRequest

_SLOT = re.compile(rf"{PLACEHOLDER.pattern}|\{{(?P<parameter>[^{{}}/]+)\}}")


@dataclass(frozen=True)
class Call:
    method: str
    url: URL
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Any = None
    """JSON, or bytes that are sent as they are."""
    is_form: bool = False
    """The body's fields are sent as a browser would."""

    @property
    def content(self) -> bytes | None:
        if self.is_form:
            return urlencode(self.body, doseq=True).encode()
        return self.body if self.body is None or isinstance(self.body, bytes) else msgspec.json.encode(self.body)

    def _path(self, name: str) -> list[str]:
        return [name] if self.is_form else name.split(".")

    def value_of(self, name: str, place: str) -> str:
        if place != "body":
            return str(self.url.params.get(name, ""))
        return str(
            reduce(lambda node, key: node.get(key) if isinstance(node, dict) else "", self._path(name), self.body)
        )

    def sending(self, name: str, value: object, place: str) -> "Call":
        if place == "body":
            return replace(self, body=_with_field(self.body, self._path(name), value))
        return replace(self, url=with_parameter(self.url, name, [str(value)]))


def origin(url: URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def with_parameter(url: URL, name: str, values: list[str]) -> URL:
    """The other parameters keep their spelling, which a signed link depends on."""
    pairs = [pair for pair in url.query.decode().split("&") if pair and unquote_plus(pair.partition("=")[0]) != name]
    pairs += [urlencode({name: value}, quote_via=quote, safe="$") for value in values]
    try:
        return url.copy_with(query="&".join(pairs).encode() or None)
    except InvalidURL:
        raise HeadraceError("request_invalid", f'The parameter "{name}" is too long for an address.') from None


def linked(url: URL, link: str) -> URL:
    """Where a redirect or a next link leads from `url`."""
    try:
        target = url.join(link.strip()).copy_with(userinfo=b"", fragment=None)
        is_sound = target.scheme in ("http", "https") and bool(target.host) and 0 < (target.port or 80) < 2**16
    except (InvalidURL, ValueError):
        is_sound = False
    if not is_sound:
        raise HeadraceError("link_invalid", "The server gave a link that is no web address.", "Check the paging.")
    if url.scheme == "https" and target.scheme == "http":
        if target.host != url.host:
            raise HeadraceError("link_invalid", f"The server led from HTTPS to plain HTTP at {target.host}.")
        # Behind a proxy that ends TLS, many servers write their own links so.
        return target.copy_with(scheme="https", port=url.port)
    return target


def address(base_url: str, endpoint: str, variables: Mapping[str, str], parameters: Mapping[str, str]) -> URL:
    path, _, query = endpoint.strip().partition("?")

    def slot(found: re.Match[str]) -> str:
        if (name := found["parameter"]) and not (value := fill(parameters.get(name, ""), variables)):
            raise HeadraceError("request_invalid", f'The path parameter "{name}" has no value.', "Give it one.")
        return _escaped(value) if name else fill(found[0], variables, _escaped)

    path = _SLOT.sub(slot, path).replace("#", "%23")
    if {".", ".."} & set(path.split("/")):
        raise HeadraceError("request_invalid", 'The path has a part "." or "..".', "Check it and its variables.")
    try:
        base = URL(base_url)
        if not re.match("https?://", path, re.IGNORECASE):
            root = str(base.copy_with(query=None, fragment=None))
            path = f"{root.rstrip('/')}/{path.lstrip('/')}" if path else root
        query = "&".join(filter(None, [base.query.decode(), fill(query, variables, _escaped).replace("#", "%23")]))
        url = URL(f"{path}?{query}" if query else path)
    except InvalidURL:
        raise HeadraceError("request_invalid", "The path makes no valid address.", "Correct it.") from None
    if origin(url) != origin(base) or url.userinfo:
        raise HeadraceError("request_invalid", "The path leads to another server.", "Write it like /v1/orders.")
    return url


def filled_headers(headers: Mapping[str, str], variables: Mapping[str, str]) -> dict[str, str]:
    filled = {name: fill(value, variables).strip() for name, value in headers.items()}
    for name, value in filled.items():
        if not value.isprintable():
            cause = f'A variable puts a line break or a control character into the header "{name}".'
            raise HeadraceError("request_invalid", cause, "Correct the variable.")
    return filled


def first_call(base_url: str, request: HttpRequest, variables: Mapping[str, str]) -> Call:
    url = address(base_url, request.endpoint, variables, request.path_parameters)
    for name, given in request.parameters.items():
        values = [given] if isinstance(given, str) else given
        url = with_parameter(url, name, [fill(value, variables) for value in values])
    body = _filled(request.form or request.body, variables)
    return Call(request.method, url, filled_headers(request.headers, variables), body, bool(request.form))


def _escaped(value: str) -> str:
    return quote(value, safe="")


def _filled(body: Any, variables: Mapping[str, str]) -> Any:
    if isinstance(body, dict):
        return {key: _filled(value, variables) for key, value in body.items()}
    if isinstance(body, list):
        return [_filled(value, variables) for value in body]
    return fill(body, variables) if isinstance(body, str) else body


def _with_field(body: Any, path: list[str], value: object) -> Any:
    if not path:
        return value
    fields = body if isinstance(body, dict) else {}
    return fields | {path[0]: _with_field(fields.get(path[0]), path[1:], value)}
