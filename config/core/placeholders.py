"""`{{name}}` in a pipeline's texts."""

import re
from collections.abc import Callable, Iterator, Mapping

from config.core.errors import HeadraceError
from config.core.options import path_of

PLACEHOLDER = re.compile(r"\{\{ *([A-Za-z_][\w-]*) *\}\}")


def fill(text: str, variables: Mapping[str, str], escape: Callable[[str], str] = str) -> str:
    """In one pass, so a value that looks like a placeholder stays text."""

    def value(found: re.Match[str]) -> str:
        if found[1] not in variables:
            raise HeadraceError("unknown_variable", f'The pipeline has no variable "{found[1]}".', "Add it.")
        return escape(variables[found[1]])

    return PLACEHOLDER.sub(value, text)


def placeholders_in(document: object, *place: str | int) -> Iterator[tuple[str, str]]:
    """The path and the name of each, in the string values of a JSON document."""
    if isinstance(document, str):
        yield from ((path_of(place), name) for name in PLACEHOLDER.findall(document))
    elif isinstance(document, dict | list):
        for key, value in document.items() if isinstance(document, dict) else enumerate(document):
            yield from placeholders_in(value, *place, key)
