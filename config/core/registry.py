"""Named implementations: connector kinds, file formats, column types and steps."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


class Registry(Mapping[str, T]):
    """What the modules of one package register. They are imported on first use, so a new file is all it takes.

    To look one entry up imports only the module of its name, where there is one."""

    def __init__(self, noun: str, package: str) -> None:
        self.noun = noun
        self._package = package
        self._entries: dict[str, T] = {}

    def register(self, name: str) -> Callable[[U], U]:
        def add(entry: U) -> U:
            if name in self._entries:
                raise ValueError(f'The {self.noun} "{name}" is registered twice.')
            self._entries[name] = entry  # type: ignore[assignment]
            return entry

        return add

    def known(self, name: str) -> str:
        """A validator for fields that name an entry."""
        if name not in self:
            raise ValueError(unknown_name(self.noun, name, list(self)))
        return name

    @cached_property
    def _modules(self) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(importlib.import_module(self._package).__path__)]

    @cached_property
    def _discovered(self) -> dict[str, T]:
        for module in self._modules:
            importlib.import_module(f"{self._package}.{module}")
        return self._entries

    def __getitem__(self, name: str) -> T:
        if name not in self._entries and name in self._modules:
            importlib.import_module(f"{self._package}.{name}")
        return self._entries[name] if name in self._entries else self._discovered[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._discovered))

    def __len__(self) -> int:
        return len(self._discovered)


def unknown_name(noun: str, name: str, known: list[str]) -> str:
    if closest := get_close_matches(name, known, n=1):
        return f'There is no {noun} "{name}". Did you mean "{closest[0]}"?'
    return f'There is no {noun} "{name}". Choose from: {", ".join(known)}.'
