"""Stores with real folders, in which a file can be seen while it is written."""

import json
import posixpath
import secrets
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from connectors.kinds.base import Direction
from connectors.kinds.stores.paths import Pattern, joined
from connectors.kinds.stores.store import Changed, Entry, Sink, Store

_MAX_DEPTH = 40
"""Ends the walk on a server that shows a link to a parent as a folder."""


class Directories(Store):
    @abstractmethod
    def children(self, folder: str) -> Iterator[Entry | str]:
        """Its files, and the paths of its folders."""

    @abstractmethod
    def stat(self, path: str) -> Entry | None:
        """None unless it is a file."""

    @abstractmethod
    def download(self, entry: Entry, sink: Sink) -> None: ...

    @abstractmethod
    def upload(self, file: IO[bytes], path: str) -> None: ...

    @abstractmethod
    def rename(self, old: str, new: str, replace: bool) -> None: ...

    @abstractmethod
    def remove(self, path: str) -> None: ...

    @abstractmethod
    def make_folder(self, path: str) -> None: ...

    def check(self, direction: Direction) -> None:
        if direction == "input":  # A drop box need not show what is in it.
            list(self.children(""))

    def files(self, pattern: Pattern, pause: Callable[[float], None], closed: Callable[[str], None]) -> Iterator[Entry]:
        if pattern.is_fixed:
            yield from filter(None, [self.stat(pattern.prefix)])
            return
        start = posixpath.dirname(pattern.prefix)
        folders = [start]
        while folders:
            pause(0)
            folder = folders.pop()
            try:
                for child in self.children(folder):
                    if isinstance(child, Entry):
                        if pattern.matches(child.path):
                            yield child
                    elif pattern.leads_into(child) and child.count("/") < _MAX_DEPTH:
                        folders.append(child)
            except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
                if folder != start:  # FTP does not tell a forbidden folder from a missing one.
                    closed(folder)
                elif isinstance(error, PermissionError):  # Today's folder may well be missing until its first file.
                    raise

    def read(self, entry: Entry, sink: Sink) -> None:
        self.download(entry, sink)
        if self.stat(entry.path) != entry:
            raise Changed

    def put(self, file: Path, path: str, replace: bool, remember: Callable[[str], None]) -> None:
        if not replace and self.stat(path):
            raise FileExistsError(path)
        folder = ""
        for name in path.split("/")[:-1]:
            with suppress(FileExistsError, PermissionError):  # If it is not there after this, the upload says so.
                self.make_folder(folder := joined(folder, name))
        temporary = _temporary_beside(path)
        remember(state := json.dumps([temporary, "uploading"]))
        try:
            with file.open("rb") as content:
                self.upload(content, temporary)
            if not (uploaded := self.stat(temporary)) or uploaded.size != file.stat().st_size:
                raise OSError("the file did not arrive whole")
            remember(state := json.dumps([temporary, "renaming"]))
            self.rename(temporary, path, replace)
        except Exception:
            with suppress(Exception):  # The connection may be gone. Then the next attempt clears up.
                self.was_put(state, remember)
            raise

    def swap(self, old: str, new: str) -> None:
        """Replace a file where a rename will not. The earlier one is kept until the other is in its place."""
        self.rename(new, aside := _temporary_beside(new), replace=False)
        try:
            self.rename(old, new, replace=False)
        except Exception:
            self.rename(aside, new, replace=False)
            raise
        self.remove(aside)

    def was_put(self, remembered: str, remember: Callable[[str], None]) -> bool:
        """The temporary file tells, as the receiver may have taken the real one away by now."""
        temporary, step = json.loads(remembered)
        if not self.stat(temporary):
            return bool(step == "renaming")
        remember(json.dumps([temporary, "removing"]))
        self.remove(temporary)
        return False


def _temporary_beside(path: str) -> str:
    # No leading dot, which many servers forbid or hide even from the one who uploads.
    return joined(posixpath.dirname(path), f"headrace-{secrets.token_hex(8)}.part")
