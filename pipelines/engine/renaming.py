"""Headers of the delivery that the steps know under other names."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

Renames = Mapping[str, Sequence[str]]
"""By the name that the steps use, the other headers under which the column may come."""

# Not at the ends, where `_id` is another column than `id`.
_JOINTS = re.compile(r"(?<=[^\W_])[_-]+(?=[^\W_])")
_INVISIBLE = re.compile("[\\s\u00ad\u200b-\u200f\u2060\ufeff]")


@lru_cache(maxsize=10_000)
def squeezed(name: str) -> str:
    return _INVISIBLE.sub("", name.casefold())


@lru_cache(maxsize=10_000)  # In a wide file, each header is compared with all others.
def _jointless(name: str) -> str:
    return _JOINTS.sub("", squeezed(name))


def respelt(name: str, headers: Collection[str]) -> str | None:
    """The one header that is this name but for letter case, spacing, underscores and hyphens."""
    if name in headers:
        return name
    wanted = _jointless(name)
    alike = [header for header in headers if _jointless(header) == wanted]
    if len(alike) > 1:
        alike = [header for header in alike if squeezed(header) == squeezed(name)]
    return alike[0] if len(alike) == 1 else None


def find_header(name: str, headers: Collection[str], renames: Renames) -> str | None:
    """The header of the column that has this name, or had it."""
    groups = ([own, *others] for own, others in renames.items())
    names = next((group for group in groups if respelt(name, group)), [])
    return next(filter(None, (respelt(each, headers) for each in (name, *names))), None)


def read_names(headers: Sequence[str], renames: Renames) -> dict[str, str]:
    """By header, the name that it is read as. A column that comes under its own name goes before a stand-in."""
    names: dict[str, str] = {}
    for name, others in renames.items():
        free = [header for header in headers if header not in names and header not in renames]
        found = (respelt(each, free) for each in (name, *others))
        if name not in headers and (header := next(filter(None, found), None)):
            names[header] = name
    return names


def with_rename(renames: Renames, name: str, headers: Iterable[str]) -> dict[str, list[str]]:
    """A header stands for one column, so it leaves the others."""
    own = [header for header in dict.fromkeys([*headers, *renames.get(name, ())]) if header != name]
    others = {
        other: [header for header in theirs if not respelt(header, [name, *own])]
        for other, theirs in renames.items()
        if other != name and other not in own
    }
    return {each: theirs for each, theirs in (others | {name: own}).items() if theirs}
