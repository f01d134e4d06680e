"""pydantic's errors in our words, each at its place in the user's document."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel

_REWORDED = {
    "missing": "This is required.",
    "extra_forbidden": "This field is not known here.",
    "model_type": "This must be a JSON object.",
    "model_attributes_type": "This must be a JSON object.",
    "dict_type": "This must be a JSON object.",
    "too_short": "This list is too short: the least is {min_length}.",
    "too_long": "This list is too long: the most is {max_length:,}.",
    "string_pattern_mismatch": "This holds characters that are not allowed here.",
    "union_tag_not_found": "This is required.",
    "union_tag_invalid": "Choose from: {expected_tags}.",
}


def placed(error: Any, model: type[BaseModel]) -> tuple[list[str | int], str]:
    place, context = _follow(model, error["loc"]), error.get("ctx", {})
    given, valid = error["input"], re.findall("'(.*?)'", str(context.get("expected", "")))
    if error["type"] == "extra_forbidden":
        given, valid = error["loc"][-1], place.siblings
    elif error["type"].startswith("union_tag"):
        place.location.append(context["discriminator"].split("|")[-1].strip("' "))
        given, valid = context.get("tag"), re.findall("'(.*?)'", context.get("expected_tags", ""))
    closest = get_close_matches(given, valid, n=1) if isinstance(given, str) and len(given) < 100 else []
    return place.location, _message(error) + "".join(f' Did you mean "{name}"?' for name in closest)


def _message(error: Any) -> str:
    if error["type"] in _REWORDED:
        return _REWORDED[error["type"]].format_map(error.get("ctx", {}))
    message: str = error["msg"].removeprefix("Value error, ")
    return message if message.endswith((".", "?")) else f"{message}."


@dataclass
class _Place:
    location: list[str | int]
    siblings: list[str]


def _follow(model: type[BaseModel], location: Iterable[str | int]) -> _Place:
    """pydantic names the variant of a union in a location, and the document has no such level."""
    place, annotation = _Place([], []), model
    for part in location:
        models = list(_models_in(annotation))
        if len(models) > 1 and (variant := next((each for each in models if part in _tags(each)), None)):
            annotation = variant
        else:
            place.location.append(part)
            if isinstance(part, str):
                fields = {field.alias or name: field for each in models for name, field in each.model_fields.items()}
                place.siblings = list(fields)
                annotation = fields[part].annotation if part in fields else Any  # type: ignore[assignment]
    return place


def _tags(model: type[BaseModel]) -> tuple[Any, ...]:
    return get_args(model.model_fields["type"].annotation) if "type" in model.model_fields else ()


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    elif get_origin(annotation) is not dict:
        for part in get_args(annotation):
            yield from _models_in(part)
