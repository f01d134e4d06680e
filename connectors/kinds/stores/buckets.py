"""Stores of objects, each of which appears whole."""

import json
import re
import secrets
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace as changed
from pathlib import Path
from typing import Annotated

from pydantic import Field

from config.core.errors import HeadraceError
from config.core.options import Options
from connectors.kinds.base import Direction
from connectors.kinds.stores.guarded_http import EndpointUrl
from connectors.kinds.stores.paths import PathText, Pattern
from connectors.kinds.stores.pem import Certificate
from connectors.kinds.stores.store import Changed, Entry, Sink, Store

TAG = "headraceupload"
"""In an object's metadata, it tells a retry that the object is its own."""
PART_BYTES = 16 * 2**20

BucketName = Annotated[str, Field(max_length=255, pattern=r"^[A-Za-z0-9$][A-Za-z0-9._-]*$")]


class BucketConfig(Options):
    root: PathText = Field(
        "", title="Folder", description="Pipelines reach only what is below it.", json_schema_extra={"last": True}
    )
    endpoint_url: EndpointUrl = None
    certificate: Certificate = None


class Bucket(Store):
    def __init__(self, root: str) -> None:
        self._root = f"{root.strip('/')}/".lstrip("/")

    @abstractmethod
    def objects(self, prefix: str, is_flat: bool) -> Iterator[Entry]:
        """By their whole keys. `is_flat` leaves out those with a further slash."""

    @abstractmethod
    def download(self, key: str, version: str, sink: Sink) -> None: ...

    @abstractmethod
    def upload(self, file: Path, key: str, tag: str, replace: bool) -> None:
        """Raises `Changed` where the key is taken."""

    @abstractmethod
    def tag(self, key: str) -> str | None: ...

    def check(self, direction: Direction) -> None:
        next(self.objects(self._root, is_flat=True), None)

    def files(self, pattern: Pattern, pause: Callable[[float], None], closed: Callable[[str], None]) -> Iterator[Entry]:
        for number, entry in enumerate(self.objects(self._root + pattern.prefix, pattern.is_flat)):
            if number % 1000 == 0:
                pause(0)
            path = entry.path.removeprefix(self._root)
            if path and not path.endswith("/") and pattern.matches(path):  # The others stand for folders.
                yield changed(entry, path=path)

    def read(self, entry: Entry, sink: Sink) -> None:
        self.download(self._root + entry.path, entry.version, sink)

    def put(self, file: Path, path: str, replace: bool, remember: Callable[[str], None]) -> None:
        key, tag = self._root + path, secrets.token_hex(16)
        # Not every service that speaks these protocols heeds the condition on the upload.
        with suppress(FileNotFoundError, PermissionError):
            if not replace:
                self.tag(key)
                raise FileExistsError(path)
        remember(state := json.dumps([key, tag]))
        try:
            self.upload(file, key, tag, replace)
        except Changed:
            # A client that lost the answer sends again, and then meets its own object.
            if not self.was_put(state, remember):
                raise FileExistsError(path) from None

    def was_put(self, remembered: str, remember: Callable[[str], None]) -> bool:
        key, tag = json.loads(remembered)
        with suppress(FileNotFoundError, PermissionError):
            return bool(self.tag(key) == tag)
        return False


def refusal(status: int, code: object) -> Exception:
    """For a service's answer. Only its short code is passed on, as its text can quote the request."""
    words = f"{status} {code}" if isinstance(code, str) and re.fullmatch(r"[A-Za-z]{1,60}", code) else str(status)
    if code in ("NoSuchBucket", "ContainerNotFound"):
        return HeadraceError("root_missing", "There is no such bucket or container.", "Correct its name.")
    if status == 412 or code in ("BlobAlreadyExists", "ConditionalRequestConflict"):
        return Changed()
    if status in (401, 403) or code == "BlobArchived":
        return PermissionError(words)
    return (FileNotFoundError if status == 404 else OSError)(f"the service answered {words}")


def underlying(error: BaseException) -> Exception:
    """What went wrong beneath a client library's own error, whose text can hold a signed address."""
    chain = [error]
    while (cause := _cause_of(chain[-1])) and cause not in chain:
        chain.append(cause)
    for cause in chain:
        if isinstance(cause, HeadraceError):
            return cause
    for cause in chain:
        if isinstance(cause, OSError) and type(cause).__module__ in ("builtins", "ssl"):
            return cause
    return OSError(f"the request failed with {type(error).__name__}")


def _cause_of(error: BaseException) -> BaseException | None:
    return getattr(error, "inner_exception", None) or error.__cause__ or error.__context__  # The first is Azure's.
