"""JSON bodies: bounded, and holding nothing that a database would refuse to store."""

import math
from collections.abc import Iterator, Mapping
from typing import IO, Any

import pydantic_core
from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from rest_framework.parsers import JSONParser
from rest_framework.request import Request

from config.core.errors import Fault, HeadraceError, Invalid
from config.core.options import path_of

_MOST_LEVELS = 64
_TOO_DEEP = f"nested more than {_MOST_LEVELS} levels deep"


def parse_json(content: bytes) -> Any:
    # Unlike the standard parser, it refuses deep nesting and half surrogate pairs.
    try:
        return pydantic_core.from_json(content.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise ValueError(str(error).replace("recursion limit exceeded", f"it is {_TOO_DEEP}")) from None


class BoundedJSONParser(JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        length = parser_context["request"].headers.get("Content-Length", "") if parser_context else ""
        if length.isdecimal() and int(length) > limit:
            raise RequestDataTooBig
        try:
            body = stream.read(limit + 1)
        except OSError:
            raise HeadraceError("upload_interrupted", "The body broke off.", "Send it again.") from None
        if len(body) > limit:
            raise RequestDataTooBig
        try:
            return parse_json(body or b"{}")
        except ValueError as error:
            raise HeadraceError("malformed_json", f"The body is not valid JSON: {error}.") from None


def json_body(request: Request) -> Any:
    if "Transfer-Encoding" not in request.headers or request.headers.get("Content-Length"):
        return request.data
    # Some clients send all JSON in chunks, which Django would take for an empty body.
    if not request.META.get("wsgi.input_terminated"):
        raise HeadraceError("length_required", "The body has no Content-Length.", "Send it with one, not in chunks.")
    return BoundedJSONParser().parse(request.META["wsgi.input"])


def storable_object(body: Any) -> dict[str, Any]:
    if not isinstance(body, dict):
        raise Invalid.at("", "The body must be a JSON object.")
    if fault := next(unstorable(body), None):
        raise Invalid(fault)
    return dict(body)


def unstorable(value: Any, location: tuple[str | int, ...] = ()) -> Iterator[Fault]:
    if len(location) > _MOST_LEVELS:
        yield Fault(path_of(location[:3]), f"This is {_TOO_DEEP}.")
    elif isinstance(value, str) and "\0" in value:
        yield Fault(path_of(location), "This holds a NUL character.")
    elif isinstance(value, float) and not math.isfinite(value):
        yield Fault(path_of(location), "This number is too large.")
    elif isinstance(value, dict | list):
        for name, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from unstorable(name, location)
            yield from unstorable(part, (*location, name))
