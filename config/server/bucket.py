"""Stored files in an S3 bucket, for installations whose machines share no disk."""

import io
from typing import Any

from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from django.core.files import File
from storages.backends.s3 import S3Storage

_BUFFER_BYTES = 2**18


class BucketStorage(S3Storage):  # type: ignore[misc]
    def get_default_settings(self) -> dict[str, Any]:
        transfer = TransferConfig(max_concurrency=4)
        transfer.max_in_memory_upload_chunks = 4  # Of 8 MB each, for every upload at a time.
        return dict(super().get_default_settings()) | {
            "file_overwrite": True,
            # Not the type that the uploader claimed.
            "object_parameters": {"ContentType": "application/octet-stream"},
            "client_config": Config(connect_timeout=5, read_timeout=30, retries={"mode": "standard"}),
            "transfer_config": transfer,
        }

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        """The library's own file would first fetch the whole object into memory."""
        found = super()._open(name, "rb").obj
        return File(io.BufferedReader(_Ranges(found), _BUFFER_BYTES), name)


class _Ranges(io.RawIOBase):
    """Streams an object from wherever the reader seeks to."""

    def __init__(self, found: Any) -> None:
        self._object, self._size, self._tag = found, int(found.content_length), found.e_tag
        self._place = 0
        self._body: Any = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        place = offset + (0, self._place, self._size)[whence]
        if place != self._place:
            self._hang_up()
            self._place = place
        return place

    def readinto(self, buffer: Any) -> int:
        if self._place >= self._size:
            return 0
        if self._body is None:
            # An object that was replaced meanwhile is an error, and never half of each.
            self._body = self._object.get(Range=f"bytes={self._place}-", IfMatch=self._tag)["Body"]
        chunk = self._body.read(len(buffer))
        buffer[: len(chunk)] = chunk
        self._place += len(chunk)
        return len(chunk)

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _hang_up(self) -> None:
        if self._body is not None:
            self._body.close()
            self._body = None
