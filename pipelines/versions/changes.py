"""How two versions differ, setting by setting."""

import difflib
import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from config.access.actors import Actor
from config.core.options import Options
from connectors.models import Connector
from pipelines.dialects.yaml.filling import CREDENTIAL
from pipelines.engine.steps.check import CheckOptions
from pipelines.engine.steps.convert import ConvertOptions
from pipelines.engine.steps.unique import UniqueOptions
from pipelines.models import Pipeline, Template, Version
from tdm.models import Tdm

Path = tuple[str, ...]

_WITHHELD = "(not shown)"
# By list, the field that names an item. Taking one out then does not seem to change all that follow it.
_NAMED_BY = {"mappings": "target", "fieldMappings": "target", "steps": "name", "variables": "name"}
_USERS_OWN_KEYS = {*_NAMED_BY, "model", "env", "headers", "parameters", "form", "body", "formats", "renamedColumns"}
_SECRET = re.compile(rf"{CREDENTIAL.pattern}|.*(secret|password|token|api[-_]?key)")
_TITLES = {"tdmId": "Data model", "errorConfig": "Errors", "scheduleConfig": "Schedule", "text": "YAML"}


class Change(Options):
    setting: str
    before: str | None = Field(description="Null where it was not set.")
    after: str | None


class Changes:
    """Between versions of one pipeline, as one actor may see them."""

    def __init__(self, actor: Actor, pipeline: Pipeline) -> None:
        self._actor, owner = actor, pipeline.customer.as_actor
        named = (model.objects.visible_to(owner).values_list("pk", "name") for model in (Connector, Tdm, Template))
        self._names = {id: name for rows in named for id, name in rows}
        self._own = set(Connector.objects.editable_by(owner).values_list("pk", flat=True))

    def between(self, before: Version, after: Version) -> list[Change]:
        is_shared = any(load.connector not in self._own for each in (before, after) for load in each.loads)
        is_guarded = is_shared and not self._actor.is_staff
        # Documents of other dialects cannot be set side by side, nor be parted from what they say of their outputs.
        by_steps = before.dialect != after.dialect or (is_guarded and before.dialect != Version.Dialect.MAPPED)
        old, new = (_steps(each) if by_steps else _settings(each) for each in (before, after))
        if "model" in old and "model" in new:  # A column that is newly mapped is no change of the model.
            both = old["model"].keys() & new["model"].keys()
            old["model"], new["model"] = ({key: side["model"][key] for key in sorted(both)} for side in (old, new))
        withheld: set[Path] = {("destination",), ("variables",), ("loads",)} if is_guarded else set()
        changes: list[Change] = []
        for path, was, now in _differing((), old, new, withheld):
            if path in withheld:
                changes.append(Change(setting=_title(path), before=_WITHHELD, after=_WITHHELD))
            elif path == ("text",):
                changes += _changed_lines(was, now)
            else:
                changes.append(Change(setting=_title(path), before=self._text(path, was), after=self._text(path, now)))
        return changes

    def _text(self, path: Path, value: Any, is_inner: bool = False) -> str | None:
        if value is None:
            return None
        if path[0] == "env" or (_SECRET.fullmatch(path[-1]) and path[-2:-1] not in (("mappings",), ("model",))):
            return _WITHHELD
        if isinstance(value, dict):
            # PostgreSQL does not keep the order of keys.
            items = sorted(value.items(), key=lambda item: (item[0] != "type", item[0]))
            parts = (
                f"{_word(name, path[-1])}: {self._text((*path, name), each, True)}"
                for name, each in items
                if _is_set(each)
            )
            return f"({', '.join(parts)})" if is_inner else ", ".join(parts)
        if isinstance(value, list):
            text = "; ".join(self._text(path, each, is_inner) or "empty" for each in value)
            return f"[{text}]" if is_inner else text
        if isinstance(value, bool):
            return "yes" if value else "no"
        return self._names.get(value, value) if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _settings(version: Version) -> dict[str, Any]:
    settings = {name: value for name, value in version.document.items() if name != "customerId"}
    settings["errorConfig"] = {"errorThreshold": version.definition["errorThreshold"]}
    if version.dialect == Version.Dialect.MAPPED:
        # The wizard spells out what the API leaves to defaults, which is no change.
        (load,) = version.loads
        settings["destination"] = settings["destination"] | {"mode": load.mode, "keyFields": load.key_fields}
        settings |= {"developerMode": settings.get("developerMode", False), "model": _model(version)}
    return settings


def _model(version: Version) -> dict[str, Any]:
    """By column, what the model asked of it at the time. Only the definition remembers."""
    definition, columns = version.parsed_definition, dict[str, Any]()
    for convert in definition.options_of(ConvertOptions).values():
        for each in convert.conversions:
            columns[each.column] = {"type": each.type, "default": each.default, "checks": [], **each.type_options}
    for check in definition.options_of(CheckOptions).values():
        for rule in check.checks:
            columns[rule.column]["checks"].append(rule.check.model_dump(mode="json", exclude_defaults=True))
    for unique in definition.options_of(UniqueOptions).values():
        for first, *others in (unique.keys, *unique.further_keys):
            columns[first]["uniqueWith" if others else "unique"] = others or True
    return columns


def _steps(version: Version) -> dict[str, Any]:
    steps = version.definition["steps"]
    common = {name: version.document.get(name) for name in ("name", "scheduleConfig", "variables")}
    return common | {
        "errorConfig": {"errorThreshold": version.definition["errorThreshold"]},
        "steps": [step for step in steps if step["type"] != "load"],
        "loads": [step["options"] for step in steps if step["type"] == "load"],
    }


def _differing(path: Path, old: Any, new: Any, whole: set[Path]) -> Iterator[tuple[Path, Any, Any]]:
    old, new = (value if _is_set(value) else None for value in (old, new))
    if old == new:
        return
    if path in whole:
        yield path, old, new
        return
    named = [_by_name(path, value) for value in (old, new)]
    if named[0] is not None and named[1] is not None:
        for key in named[0] | named[1]:
            yield from _differing((*path, key), named[0].get(key), named[1].get(key), whole)
        orders = [[key for key in side if key in named[0] and key in named[1]] for side in (named[0], named[1])]
        if path[-1:] == ("steps",) and orders[0] != orders[1]:
            yield (*path, "Order"), orders[0], orders[1]
    else:
        yield path, old, new


def _is_set(value: Any) -> bool:
    return value not in (None, [], {})


def _by_name(path: Path, value: Any) -> dict[str, Any] | None:
    if isinstance(value, dict):
        return value
    if not isinstance(value, list) or not (field := _NAMED_BY.get(path[-1])):
        return None
    if not all(isinstance(item, dict) for item in value):
        return None
    named = {str(item.get(field) or item.get("type")): item for item in value}
    return named if len(named) == len(value) else {str(place): item for place, item in enumerate(value, 1)}


def _title(path: Path) -> str:
    words = [_TITLES.get(path[0]) or _word(path[0], "").capitalize().removesuffix(" id")]
    return " > ".join([*words, *map(_word, path[1:], path)])


def _word(key: str, within: str) -> str:
    return key if within in _USERS_OWN_KEYS else re.sub(r"(?<=[a-z])[A-Z]", lambda found: f" {found[0].lower()}", key)


def _changed_lines(before: str, after: str) -> Iterator[Change]:
    old, new = before.splitlines(), after.splitlines()
    for kind, old_start, old_end, start, end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            was, now = "\n".join(old[old_start:old_end]), "\n".join(new[start:end])
            yield Change(setting=f"YAML > line {start + 1}", before=was or None, after=now or None)
