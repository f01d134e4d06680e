"""The way in: open a stored file as a table, whatever its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from connectors.formats.base import File, FileTable, ReadOptions, read_file
from connectors.formats.limits import MAX_FILE_BYTES
from connectors.formats.refusals import naming, over_limit, size_in_words


@contextmanager
def open_table(path: Path, name: str, options: ReadOptions | None = None) -> Iterator[FileTable]:
    """`name` is what the sender called the file, and is used in messages only: the content tells the format."""
    with TemporaryDirectory(prefix="headrace-") as scratch:
        file = File(path, name, options or ReadOptions(), Path(scratch))
        with naming(name):
            if file.size > MAX_FILE_BYTES:
                raise over_limit(f"is larger than {size_in_words(MAX_FILE_BYTES)}, which is the limit")
            table = read_file(file)
        yield table
