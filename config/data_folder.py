"""The folder that holds all state of the default set-up."""

import os
import secrets
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


def prepare(folder: Path) -> Path:
    folder = folder.expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # One that was there already is open to all by the usual umask. Access for a group alone is somebody's choice.
    if (mode := folder.stat().st_mode) & stat.S_IRWXO and not mode & stat.S_ISVTX:
        with suppress(PermissionError):
            folder.chmod(0o700)
    (folder / "tmp").mkdir(mode=0o700, exist_ok=True)
    return folder


def generated_key(path: Path) -> str:
    """Made on first use. Linking lets processes that start together agree on one whole key."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(32) + "=")  # Padded, this is also a Fernet key.
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()
