"""A folder on the machine that runs the workers."""

import fcntl
import os
import shutil
import signal
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from pydantic import Field, field_validator

from config.core.errors import HeadraceError
from config.core.options import Options
from connectors.kinds.base import Direction, kinds
from connectors.kinds.stores.directories import Directories
from connectors.kinds.stores.kind import SETTLE_SECONDS, FileStore, SettleSeconds, no_root
from connectors.kinds.stores.paths import PathText, joined, shown
from connectors.kinds.stores.store import BLOCK_BYTES, Changed, Entry, Sink


def _is_headraces_own(real: Path) -> bool:
    """By identity, since a folder can have several spellings."""
    data = Path(os.environ["HEADRACE_DATA_DIR"]).stat()
    for folder in (real, *real.parents):
        with suppress(OSError):
            if os.path.samestat(folder.stat(), data):
                return True
    return False


class FolderConfig(Options):
    root: PathText = Field(title="Folder", description="Its full path on the server. Pipelines reach nothing outside.")
    settle_seconds: SettleSeconds = SETTLE_SECONDS

    @field_validator("root")
    @classmethod
    def _is_allowed(cls, root: str) -> str:
        if not root.startswith("/"):
            raise ValueError("Give the full path, such as /srv/incoming.")
        if _is_headraces_own(Path(os.path.realpath(root))):
            raise ValueError("This is inside Headrace's own data folder. Choose another.")
        return root


class _OutOfBounds(HeadraceError):
    def __init__(self, path: str) -> None:
        cause = f"\"{shown(path)}\" leads out of the connector's folder, or into Headrace's own data."
        super().__init__("path_refused", cause, "Choose another path, or remove the link.")


class _Disk(Directories):
    def __init__(self, root: str) -> None:
        self._root = Path(os.path.realpath(root))
        if not self._root.is_dir():
            raise no_root(root)

    @contextmanager
    def _folder(self, path: str) -> Iterator[int]:
        """Opened a step at a time, so that no link can be slipped in after the check."""
        descriptor = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in self._real(path).parts:
                outer, descriptor = descriptor, os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
                os.close(outer)
            yield descriptor
        finally:
            os.close(descriptor)

    def _real(self, path: str) -> Path:
        real = Path(os.path.realpath(self._root / path))
        if not real.is_relative_to(self._root) or _is_headraces_own(real):
            raise _OutOfBounds(path)
        return real.relative_to(self._root)

    def check(self, direction: Direction) -> None:
        super().check(direction)
        if direction == "output" and not os.access(self._root, os.W_OK):
            raise PermissionError("Headrace's user may not write to this folder")

    def children(self, folder: str) -> Iterator[Entry | str]:
        with self._folder(folder) as descriptor, os.scandir(descriptor) as found:
            for child in found:
                path = joined(folder, child.name)
                with suppress(_OutOfBounds, FileNotFoundError):
                    if child.is_dir(follow_symlinks=False):
                        self._real(path)
                        yield path
                    elif entry := self.stat(path) if child.is_symlink() else _entry(path, child.stat()):
                        yield entry

    def stat(self, path: str) -> Entry | None:
        real = self._real(path)
        with suppress(FileNotFoundError, NotADirectoryError), self._folder(str(real.parent)) as folder:
            return _entry(path, os.stat(real.name, dir_fd=folder, follow_symlinks=False))
        return None

    def download(self, entry: Entry, sink: Sink) -> None:
        real = self._real(entry.path)
        with self._folder(str(real.parent)) as folder:
            descriptor = os.open(real.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        with os.fdopen(descriptor, "rb") as file:
            if _entry(entry.path, os.fstat(descriptor)) != entry or _is_open_for_writing(descriptor):
                raise Changed
            while block := file.read(BLOCK_BYTES):
                sink(block)

    def upload(self, file: IO[bytes], path: str) -> None:
        with self._folder(str(Path(path).parent)) as folder:
            descriptor = os.open(Path(path).name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        with os.fdopen(descriptor, "wb") as copy:
            shutil.copyfileobj(file, copy, BLOCK_BYTES)
            copy.flush()
            os.fsync(descriptor)

    def rename(self, old: str, new: str, replace: bool) -> None:
        with self._folder(str(Path(new).parent)) as folder:
            # A rename overwrites, so Headrace's workers take turns between looking and renaming.
            with suppress(OSError):  # Not every network drive has locks.
                fcntl.flock(folder, fcntl.LOCK_EX)
            if not replace and os.path.lexists(self._root / new):
                raise FileExistsError(new)
            os.rename(Path(old).name, Path(new).name, src_dir_fd=folder, dst_dir_fd=folder)
            with suppress(OSError):
                os.fsync(folder)

    def remove(self, path: str) -> None:
        with self._folder(str(Path(path).parent)) as folder:
            os.unlink(Path(path).name, dir_fd=folder)

    def make_folder(self, path: str) -> None:
        with self._folder(str(Path(path).parent)) as folder:
            os.mkdir(Path(path).name, dir_fd=folder)


def _entry(path: str, found: os.stat_result) -> Entry | None:
    if not stat.S_ISREG(found.st_mode):
        return None
    # No upload can set the time of the last change, as it can that of the last modification.
    return Entry(path, found.st_size, found.st_mtime, str(found.st_ctime_ns), max(0, time.time() - found.st_ctime))


def _is_open_for_writing(descriptor: int) -> bool:
    """Linux tells this of the user's own files, by refusing a lease."""
    if sys.platform == "linux":
        try:
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # The usual signal would end the process.
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            # Network drives, whose devices have no number, refuse a lease for other reasons too.
            return isinstance(error, BlockingIOError) and os.major(os.fstat(descriptor).st_dev) != 0
    return False


@kinds.register("folder")
class Folder(FileStore[FolderConfig]):
    label = "Server folder"
    description = "Files in a folder on the machine that runs Headrace."
    config_model = FolderConfig
    address_fields = ("root",)
    is_for_staff = True

    @contextmanager
    def connect(self) -> Iterator[_Disk]:
        yield _Disk(self.config.root)
