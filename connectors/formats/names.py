"""Column names that are fit to be shown, mapped and told apart."""

import re
from collections.abc import Mapping

_LINE_BREAKS = re.compile(r"[\t\r\n\x0b\x0c]+")
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u200b\ufeff]")


def tidy_name(name: str) -> str:
    lines = (_INVISIBLE.sub("", line).strip() for line in _LINE_BREAKS.split(name))
    return " ".join(filter(None, lines))


def distinct_names(headers: Mapping[int, str | None]) -> dict[int, str]:
    """A name for each position. A made-up name never takes one that the file uses further right."""
    tidied = {position: tidy_name(header or "") for position, header in headers.items()}
    in_file = {name.casefold() for name in tidied.values()}
    taken: set[str] = set()
    repeats: dict[str, int] = {}
    names = {}
    for position, header in tidied.items():
        name = stem = header or f"Column {position + 1}"
        while name.casefold() in taken or (name != header and name.casefold() in in_file):
            repeats[stem] = repeats.get(stem, 1) + 1
            name = f"{stem} ({repeats[stem]})"
        taken.add(name.casefold())
        names[position] = name
    return names
