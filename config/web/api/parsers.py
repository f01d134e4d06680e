from collections.abc import Mapping
from typing import IO, Any

import pydantic_core
from django.conf import settings
from rest_framework.parsers import JSONParser

from config.core.errors import HeadraceError


class BoundedJSONParser(JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise HeadraceError("too_large", f"A JSON body can have at most {limit // 2**20} MB.")
        try:
            # Unlike the standard parser, it refuses deep nesting and half surrogate pairs.
            return pydantic_core.from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
        except ValueError as error:
            raise HeadraceError("malformed_json", f"The body is not valid JSON: {error}.") from None
