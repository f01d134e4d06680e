"""Dotted paths in a connector's config."""

from collections.abc import Mapping
from typing import Any


def flat(config: Mapping[str, Any], paths: list[str] | tuple[str, ...]) -> dict[str, Any]:
    """The values of those paths that it has."""
    found = {}
    for path in paths:
        *parents, last = path.split(".")
        place: Any = config
        for parent in parents:
            place = place.get(parent) if isinstance(place, Mapping) else None
        if isinstance(place, Mapping) and last in place:
            found[path] = place[last]
    return found


def merged(config: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy with the values at their paths. None removes one."""
    result = dict(config)
    for path, value in values.items():
        first, _, rest = path.partition(".")
        if rest:
            if isinstance(result.get(first), Mapping):
                result[first] = merged(result[first], {rest: value})
        elif value is None:
            result.pop(first, None)
        else:
            result[first] = value
    return result
