import re

from pydantic_core import from_json

from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import column_types
from tdm.types.reading import BadCell, ReadByValue

_NUL_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*\\u0000")


@column_types.register("json")
class Json(ReadByValue[Options]):
    """Loads the text as it is written, so that numbers keep their digits."""

    label = "JSON"
    storage = Storage.JSON

    def read(self, text: str) -> str:
        try:
            # Unlike the standard library's parser, this one refuses halves of surrogate pairs, as databases do.
            from_json(text, allow_inf_nan=False)
        except ValueError:
            raise BadCell("This is not valid JSON.") from None
        if "\\u0000" in text and _NUL_ESCAPE.search(text):
            raise BadCell("This JSON holds the character \\u0000, which databases cannot store.")
        return text
