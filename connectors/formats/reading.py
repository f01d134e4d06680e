"""The way in: open a stored file as a table, whatever its format."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from connectors.formats.archives import Zip, is_stacked
from connectors.formats.base import File, FileTable, ReadOptions, read_file
from connectors.formats.guessing import Guesser
from connectors.formats.limits import MAX_FILE_BYTES
from connectors.formats.refusals import naming, over_limit, size_in_words
from connectors.formats.stacking import stacked_table
from connectors.formats.workbook import Workbook


@contextmanager
def open_table(path: Path, name: str, options: ReadOptions | None = None) -> Iterator[FileTable]:
    """`name` is what the sender called the file, and is used in messages only: the content tells the format."""
    with TemporaryDirectory(prefix="headrace-") as scratch:
        options = options or ReadOptions()
        file = File(path, name, options, Path(scratch), Guesser(options.hints))
        with naming(name):
            if file.size > MAX_FILE_BYTES:
                raise over_limit(f"is larger than {size_in_words(MAX_FILE_BYTES)}, which is the limit")
            is_one_of_a_stack = (file.options.stack or file.options.all_sheets) and not _stacks_itself(file)
            table = stacked_table(name, [file]) if is_one_of_a_stack else read_file(file)
        table.guesser = file.guesser
        yield table


@contextmanager
def open_stack(paths: Mapping[str, Path], name: str, options: ReadOptions) -> Iterator[FileTable]:
    """Files that are at hand, by the names that their rows get."""
    with TemporaryDirectory(prefix="headrace-") as scratch:
        guesser = Guesser(options.hints)
        files = [File(path, own, options, Path(scratch), guesser) for own, path in paths.items()]
        with naming(name):
            table = stacked_table(name, files)
        table.guesser = guesser
        yield table


def _stacks_itself(file: File) -> bool:
    return Zip().recognises(file) and not Workbook().recognises(file) and is_stacked(file)
