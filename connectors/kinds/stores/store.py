"""The little that Headrace asks of a place that keeps files."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from connectors.kinds.base import Direction
from connectors.kinds.stores.paths import Pattern

Sink = Callable[[bytes], object]
TIMEOUT = 30
"""Seconds of silence after which a server is given up."""
BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class Entry:
    path: str
    size: int
    modified: float
    version: str = ""
    """Whatever else changes when the file does, such as an ETag."""
    still_for: float = field(default=0, compare=False)
    """Seconds for which it is known not to have changed. The time of modification is no proof: uploads set it."""


class Changed(Exception):
    """The file is no longer the one that was listed."""


class Store(ABC):
    """It raises FileNotFoundError, FileExistsError and PermissionError as a disk would."""

    @abstractmethod
    def check(self, direction: Direction) -> None:
        """Raise unless it can be used, and change nothing."""

    @abstractmethod
    def files(self, pattern: Pattern, pause: Callable[[float], None], closed: Callable[[str], None]) -> Iterator[Entry]:
        """Those that match. `closed` is told of each folder on the way that may not be listed."""

    @abstractmethod
    def read(self, entry: Entry, sink: Sink) -> None:
        """Raises `Changed`, perhaps only after the last block."""

    @abstractmethod
    def put(self, file: Path, path: str, replace: bool, remember: Callable[[str], None]) -> None:
        """Make it appear whole. What is given to `remember` outlasts a crash."""

    @abstractmethod
    def was_put(self, remembered: str, remember: Callable[[str], None]) -> bool:
        """Whether a `put` that was cut short made its file appear. If not, what it left is cleared away."""
