"""Uploads stream to the data disk, and are hashed on the way."""

import hashlib
from typing import Any

from django.core.files.uploadhandler import TemporaryFileUploadHandler


class HashingUploadHandler(TemporaryFileUploadHandler):
    chunk_size = 2**20

    def new_file(self, field_name: str, file_name: str, *args: Any, **kwargs: Any) -> None:
        # Django would end the temporary file's name with the user's extension, which can be too long for the disk.
        super().new_file(field_name, "upload", *args, **kwargs)
        self.file.name = file_name
        self._hash = hashlib.sha256()

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self._hash.update(raw_data)
        super().receive_data_chunk(raw_data, start)

    def file_complete(self, file_size: int) -> Any:
        file: Any = super().file_complete(file_size)
        file.sha256 = self._hash.hexdigest()
        return file
