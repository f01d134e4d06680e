"""Putting values in place of `{{env:NAME}}` and `{{scope:key}}`, after parsing and in one pass."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from config.core.errors import Fault, Invalid
from config.core.options import path_of
from config.core.registry import unknown_name
from pipelines.dialects.yaml.text import MOST_CHARACTERS, PLACEHOLDER, Location

ENV = "env"
CREDENTIAL = re.compile(
    r"(?i)authorization|cookie|(x-)?(api[-_]?key|(auth|access)[-_]?token|(client_)?secret|password)"
)
"""The name of a header or parameter that signs in."""


@dataclass(frozen=True)
class Filler:
    env: Mapping[str, str]
    in_file: frozenset[str]
    """The names that the file itself gives a value."""
    secrets: Mapping[str, str] | None
    """By `scope:key`. None where the pipeline is to be stored, and so can take none."""
    used: set[str] = field(default_factory=set)

    def filled(self, value: Any, *location: str | int) -> Any:
        faults: list[Fault] = []
        result = self._filled(value, location, faults)
        if faults:
            raise Invalid(*faults)
        return result

    def credential(self, text: str, path: str) -> str | None:
        """None where a connector has to bring it."""
        found = [(scope, key) for scope, key in PLACEHOLDER.findall(text)]
        if self.secrets is not None:
            is_known = all(
                key in self.env if scope == ENV else f"{scope}:{key}" in self.secrets for scope, key in found
            )
            return str(self.filled(text, path)) if is_known else None
        if not found or any(scope == ENV and key in self.in_file for scope, key in found):
            message = "This would be stored in clear. Enter it in the connector, and write {{scope:key}} here."
            raise Invalid.at(path, message)
        return None

    def _filled(self, value: Any, location: Location, faults: list[Fault]) -> Any:
        if isinstance(value, dict):
            return {key: self._filled(item, (*location, key), faults) for key, item in value.items()}
        if isinstance(value, list):
            return [self._filled(item, (*location, index), faults) for index, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        size = 0

        def looked_up(found: re.Match[str]) -> str:
            nonlocal size
            try:
                size += len(text := self._value_of(found[1], found[2]))
            except ValueError as error:
                faults.append(Fault(path_of(location), str(error)))
                return ""
            if size > MOST_CHARACTERS // 50:
                raise Invalid.at(path_of(location), "With its placeholders filled in, this is too long.")
            return text

        return PLACEHOLDER.sub(looked_up, value)

    def _value_of(self, scope: str, key: str) -> str:
        if scope == ENV:
            if key not in self.env:
                known = unknown_name("env value", key, list(self.env)) if self.env else f'"{key}" has no value.'
                raise ValueError(f"{known} Give it under env, in the request or with --env.")
            self.used.add(key)
            return self.env[key]
        if scope == "step":
            raise ValueError("Refer to a step like this: ((step:Name)).")
        if self.secrets is None:
            raise ValueError(
                "A stored pipeline keeps secrets only in connectors, so one can stand only for an API's sign-in."
            )
        if f"{scope}:{key}" not in self.secrets:
            raise ValueError(f'The secret "{scope}:{key}" has no value. Give it with --secrets.')
        return self.secrets[f"{scope}:{key}"]


def has_secret(value: object) -> bool:
    return any(scope != ENV for scope, _ in PLACEHOLDER.findall(str(value)))
