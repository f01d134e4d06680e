"""A copy of the data folder as it was at one moment, made while Headrace runs."""

import os
import resource
import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from config.web.storage import DRAFT_ENDING

_MOMENT = "backup-time.txt"


def restored_from(data: Path) -> datetime | None:
    """The time of the backup of which this data folder is a copy."""
    return datetime.fromisoformat((data / _MOMENT).read_text().strip()) if (data / _MOMENT).exists() else None


def back_up(data: Path, database: Path, target: Path) -> None:
    """The target appears only when it is complete, and is itself a data folder."""
    with suppress(ValueError, OSError):  # Each built-in destination is open until it is copied.
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with ExitStack() as stack:
        held = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=data / "tmp")))
        draft = Path(tempfile.mkdtemp(DRAFT_ENDING, f"{target.name}.", target.parent))
        stack.callback(shutil.rmtree, draft, ignore_errors=True)
        _hold(data / "files", held)  # Most of them, so that writers wait only for the rest.
        # No delivery is recorded and no load begins its commit without this lock. One that has begun it is in its
        # destination's ledger or not, and is finished from either state.
        with closing(_connect(database)) as lock:
            lock.execute("begin immediate")
            places = {path.relative_to(data): path for path in data.glob("connectors/*/*.sqlite3")}
            places[Path("headrace.sqlite3")] = database
            snapshots = {place: stack.enter_context(_snapshot(path)) for place, path in places.items()}
            _hold(data / "files", held)
            (draft / _MOMENT).write_text(datetime.now(UTC).isoformat())
            for key in data.glob("*.key"):
                shutil.copy(key, draft)
        for place, snapshot in snapshots.items():
            (draft / place).parent.mkdir(parents=True, exist_ok=True)
            with closing(snapshot), closing(sqlite3.connect(draft / place)) as copy:
                snapshot.backup(copy)
        shutil.copytree(held, draft / "files")
        os.sync()
        draft.rename(target)


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=30, isolation_level=None)


def _snapshot(path: Path) -> closing[sqlite3.Connection]:
    """With a write-ahead log, a reader keeps the state that it first saw, and holds up no writer."""
    connection = _connect(path)
    connection.execute("begin")
    connection.execute("select count(*) from sqlite_schema").fetchall()
    return closing(connection)


def _hold(folder: Path, held: Path) -> None:
    """By hard links, which outlast a deletion. Stored files are replaced whole, and never written to."""
    known = {entry.name: entry.inode() for entry in os.scandir(held)}
    for entry in os.scandir(folder) if folder.is_dir() else ():
        if entry.is_dir():
            (held / entry.name).mkdir(exist_ok=True)
            _hold(Path(entry), held / entry.name)
        elif known.get(entry.name) != entry.inode() and not entry.name.endswith(DRAFT_ENDING):
            (held / entry.name).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                os.link(entry, held / entry.name)
