"""Several files, or sheets, as one table.

Rows are numbered on from one to the next. Columns of its own say where each row stands in its file.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

from config.core.frames import constant
from config.core.sources import ROW, native_mask
from config.core.words import quoted
from connectors.formats.base import Batches, File, FileTable, Stack, read_file
from connectors.formats.limits import MAX_COLUMNS, MAX_ROW_BYTES, MAX_ROWS, MB
from connectors.formats.refusals import Refusal, empty, row_too_long, too_many_rows, too_wide

FILE_COLUMN, SHEET_COLUMN, ROW_COLUMN = ORIGIN_COLUMNS = ("_source_file", "_source_sheet", "_source_row")
_KEPT_OPEN_BYTES = 20 * MB
"""An open workbook is in memory whole. Beyond this, such files are opened again when their turn comes."""


@dataclass
class _Part:
    file: File
    open: Callable[[], FileTable]
    sheet: str | None
    names: dict[str, str]
    """The whole's name for each of its columns."""


def stacked_table(name: str, files: Sequence[File]) -> FileTable:
    stack = files[0].options.stack or Stack()
    parts, columns, opened = list[_Part](), dict[str, str](), 0
    first, unread = None, dict[str, bool]()
    for file in files:
        opened += file.size if len(files) > 1 else 0
        with _blaming(file, name):
            for sheet_file, table in _tables(file, stack):
                is_kept = table.streams or opened <= _KEPT_OPEN_BYTES
                table.top_rows = []
                first = first or (table.sheets, table.sheet)
                for sheet, is_alike in table.unread.items() if not stack.sheets else ():
                    if not (is_alike and file.options.all_sheets):
                        unread[sheet] = is_alike or unread.get(sheet, False)
                opener = _constant(table) if is_kept else _again(sheet_file, stack)
                parts.append(_Part(file, opener, table.sheet, _names(table, columns, stack)))
    if not first:
        raise empty()
    if len(columns) > MAX_COLUMNS:
        raise too_wide()
    origins = [FILE_COLUMN, *([SHEET_COLUMN] if any(part.sheet for part in parts) else [])]
    origins += [ROW_COLUMN] if len(parts) > 1 or files[0].options.stack is None else []

    def read() -> Batches:
        before = 0
        for done, part in enumerate(parts):
            last = before
            with _blaming(part.file, name):
                for batch, share in part.open().read():
                    if batch.is_empty():
                        continue
                    if (last := before + batch[ROW][-1]) > MAX_ROWS:
                        raise too_many_rows()
                    yield _aligned(batch, part, list(columns.values()), origins, before), (done + share) / len(parts)
            before = last

    return FileTable(name, [*columns.values(), *origins], read, *first, unread=unread)


def _tables(file: File, stack: Stack) -> Iterator[tuple[File, FileTable]]:
    """None of a file or sheet that holds nothing."""
    # A header's row is that of the sheets that are wanted, which the first one need not be.
    first = replace(file, options=file.options.model_copy(update={"header_row": None})) if stack.sheets else file
    if not (found := _unless_empty(first, stack)):
        return
    if not stack.sheets:
        yield file, found
    others = stack.sheets or (found.alike_sheets if file.options.all_sheets else [])
    for wanted in range(max(1, len(found.sheets))) if others == "all" else others:
        if isinstance(wanted, int) and wanted >= max(1, len(found.sheets)):
            raise Refusal("unknown_sheet", f"has no sheet {wanted}, counted from 0", "Choose another.")
        sheet = wanted if isinstance(wanted, str) else found.sheets[wanted] if found.sheets else None
        own = replace(file, options=file.options.model_copy(update={"sheet": sheet}))
        if table := found if sheet == found.sheet and not file.options.header_row else _unless_empty(own, stack):
            yield own, table


def _unless_empty(file: File, stack: Stack) -> FileTable | None:
    try:
        return _opened(file, stack)
    except Refusal as refusal:
        if refusal.code not in ("empty_file", "no_records"):
            raise
    return None


def _opened(file: File, stack: Stack) -> FileTable:
    own = replace(
        file, scratch=Path(mkdtemp(dir=file.scratch)), options=file.options.model_copy(update={"stack": None})
    )
    table = _lines(own) if stack.as_lines else read_file(own)
    return _narrowed(table, stack.columns) if stack.columns else table


def _narrowed(table: FileTable, places: list[int]) -> FileTable:
    kept = [name for place, name in enumerate(table.columns, table.first_column) if place in places]
    if not kept:
        raise Refusal("unknown_column", "has nothing in the columns that are asked for", "Choose others.")
    others = [each for name in table.columns if name not in kept for each in (name, native_mask(name))]
    return replace(
        table, columns=kept, read=lambda: ((batch.drop(others, strict=False), share) for batch, share in table.read())
    )


def _again(file: File, stack: Stack) -> Callable[[], FileTable]:
    return lambda: _opened(file, stack)


def _constant(table: FileTable) -> Callable[[], FileTable]:
    return lambda: table


def _names(table: FileTable, columns: dict[str, str], stack: Stack) -> dict[str, str]:
    """`columns` are the whole's so far, by their names in lower case. New ones are added."""
    own = [name for name in table.columns if name.casefold() not in ORIGIN_COLUMNS]
    if len(own) < len(table.columns):
        raise Refusal("column_clash", f"has one of the columns {quoted(ORIGIN_COLUMNS)}", "Rename that column.")
    if stack.by_position and len(own) == len(columns) and not columns.keys() & map(str.casefold, own):
        return dict(zip(own, columns.values(), strict=True))
    return {name: columns.setdefault(name.casefold(), name) for name in own}


def _aligned(batch: pl.DataFrame, part: _Part, columns: list[str], origins: list[str], before: int) -> pl.DataFrame:
    names = part.names | {native_mask(own): native_mask(name) for own, name in part.names.items()}
    present = {names.get(values.name, values.name): values for values in batch}
    # Made without Polars' query engine, whose fixed cost would be most of the work on a small file.
    constants = dict.fromkeys(name for name in columns if name not in present)
    constants |= {FILE_COLUMN: part.file.name} | ({SHEET_COLUMN: part.sheet} if SHEET_COLUMN in origins else {})
    present |= {name: constant(text, batch.height, pl.String) for name, text in constants.items()}
    present |= {ROW_COLUMN: batch[ROW].cast(pl.String)} if ROW_COLUMN in origins else {}
    return pl.DataFrame(present | {ROW: batch[ROW] + before})


def _lines(file: File) -> FileTable:
    """One column, `value`, with each line as it stands."""

    def read() -> Batches:
        rest, number = b"", 1
        for block, share in chain(file.text.blocks(), [(b"\n", 1.0)]):
            whole, _, rest = (rest + block).rpartition(b"\n")
            if len(rest) > MAX_ROW_BYTES:
                raise row_too_long()
            lines = pl.Series("value", [whole.decode()]).str.split("\n").explode().str.strip_suffix("\r")
            yield lines.to_frame().with_row_index(ROW, number).filter(pl.col("value") != ""), share
            number += len(lines)

    return FileTable(file.name, ["value"], read)


@contextmanager
def _blaming(file: File, whole: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        problem = refusal.problem if file.name == whole else f'holds "{file.name}", which {refusal.problem}'
        raise Refusal(refusal.code, problem, refusal.fix) from None
