"""JSON and JSON Lines. The lists of records in a wrapping object are chosen like sheets."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from connectors.formats.base import Evidence, File, FileTable, find_sheet, formats
from connectors.formats.header import SEARCHED_ROWS
from connectors.formats.json_runs import Scanner, broken, check, decode
from connectors.formats.limits import MAX_ROW_BYTES
from connectors.formats.other_sheets import unread_sheets
from connectors.formats.records import FieldPath, Run, as_cell, dotted_names, runs_table
from connectors.formats.refusals import row_too_long
from connectors.formats.sheets import Sheet, check_extent, sheet_table

NAME_LISTS = {"columns", "fields", "header", "headers"}
RECORD_LISTS = {"data", "items", "records", "results", "rows"}

# `[id],[name]` is the header of a CSV file.
_OPENING = re.compile(r'\{\s*("|\}|$)|\[\s*([\[{"]|$|\]\s*$|(-?[\d.]+|null|true|false)\s*(,|\]\s*$))')
_COMMENTS = re.compile(r"(\s|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_MAX_WRAPPER_BYTES = 4 * MAX_ROW_BYTES


@formats.register("json")
class Json:
    evidence = Evidence.SYNTAX

    def recognises(self, file: File) -> bool:
        return bool(_OPENING.match(_opening(file)))

    def read(self, file: File) -> FileTable:
        # One line of JSON Lines cannot be told from a whole document, except by the file's name.
        is_named_lines = re.search(r"\.(jsonl|ndjson)\b", file.name, re.IGNORECASE)
        if _opening(file).startswith("["):
            row = re.match(r"\[[^\[{\n][^\n]*\]\s*?(\n\[|\Z)", _opening(file))
            is_lines = row and (row[1] or (is_named_lines and not re.match(r"\[\s*[\[{\]]", row[0])))
            return _table(file, _lines(file) if is_lines else _items(file))
        if is_named_lines or (file.options.whole_objects and file.options.sheet is None):
            return _table(file, _lines(file))
        survey = _Survey(_scanner(file), file.options.sheet)
        if not survey.is_alone or not survey.lists:
            return _table(file, _lines(file))
        lists = dict(zip(dotted_names(survey.lists), survey.lists, strict=True))
        largest = max(lists, key=lambda name: survey.lists[lists[name]])
        sheet = largest if file.options.sheet is None else find_sheet(file.options.sheet, list(lists))
        runs = (_decoded(run) for path, runs in _lists(_scanner(file)) if path == lists[sheet] for run in runs)
        table = _table(file, runs, survey.names)
        table.sheets, table.sheet = list(lists), sheet
        headers = {name: survey.fields[path] for name, path in lists.items() if survey.lists[path]}
        table.unread = unread_sheets(file.options, sheet, headers)
        return table


def _opening(file: File) -> str:
    comments = _COMMENTS.match(file.opening)
    return file.opening[comments.end() if comments else 0 :]


def _scanner(file: File) -> Scanner:
    return Scanner(block for block, _ in file.text.blocks())


def _decoded(text: bytes, as_lines: bool = False) -> Run:
    return Run(decode(text, as_lines), len(text))


def _lines(file: File) -> Iterator[Run]:
    return (_decoded(run, as_lines=True) for run in _scanner(file).line_runs())


def _items(file: File) -> Iterator[Run]:
    """Of the list that the file is, and of any that follow it."""
    scanner = _scanner(file)
    while not scanner.is_at_the_end():
        if scanner.to_next_mark().lstrip() != b"[":
            raise broken("a value follows the list")
        yield from map(_decoded, scanner.list_runs())


def _lists(scanner: Scanner) -> Iterator[tuple[FieldPath, Iterator[bytes]]]:
    """Each list in the first object that is not inside another list."""
    keys: list[str] = []
    wrapper = bytearray(scanner.to_next_mark())
    while scanner.depth:
        wrapper += (text := scanner.to_next_mark())
        if len(wrapper) > _MAX_WRAPPER_BYTES:
            raise row_too_long()
        if text.endswith((b"{", b"[")):
            keys[scanner.depth - 2 :] = decode(b"{" + text[:-1] + b"0}")
        if text.endswith(b"["):
            yield tuple(keys), (runs := scanner.list_runs())
            for _ in runs:
                pass
            wrapper += b"]"
    check(bytes(wrapper))


class _Survey:
    """The lists of records in the first object, with their sizes."""

    def __init__(self, scanner: Scanner, chosen: str | None) -> None:
        self.lists: Counter[FieldPath] = Counter()
        self.fields: dict[FieldPath, set[str]] = {}
        """Those of each list's first records."""
        self.names: list[object] = []
        for path, runs in _lists(scanner):
            start, has_records, is_empty = scanner.marks_passed, False, True
            texts: list[object] = []
            for run in runs:
                check(run)
                is_empty = not run[1:-1].strip()
                if not has_records:
                    has_records = not {dict, list}.isdisjoint(map(type, items := decode(run)))
                    self.fields[path] = _fields(items)
                    texts += items if path[-1] in NAME_LISTS and not has_records else []
                    check_extent(1, len(texts))
            # An empty list is the table only where its name says so: `{"data": []}` but not `{"id": 1, "tags": []}`.
            if has_records or (is_empty and (path[-1] in RECORD_LISTS or ".".join(path) == chosen)):
                # A description of the columns is never what is wanted, however few rows there are.
                self.lists[path] += 0 if path[-1] in NAME_LISTS or is_empty else scanner.marks_passed - start
            self.names = self.names if has_records or not texts else texts
        self.is_alone = scanner.is_at_the_end()


def _fields(records: list[Any]) -> set[str]:
    """A list of lists has them in its first row."""
    if records and isinstance(records[0], list):
        return {cell if isinstance(cell, str) else str(place) for place, cell in enumerate(records[0])}
    return {name for record in records[:SEARCHED_ROWS] if isinstance(record, dict) for name in _field_names(record)}


def _field_names(record: dict[str, Any]) -> Iterator[str]:
    """With those one level down, since lists of different things may share an envelope: `id, type, attributes`."""
    for name, value in record.items():
        yield from (f"{name}.{inner}" for inner in value) if isinstance(value, dict) else [name]


def _table(file: File, runs: Iterator[Run], names: list[object] | None = None) -> FileTable:
    first = next((run for run in runs if run.records), Run([{}], 0))
    runs = chain([first], runs)
    if not isinstance(first.records[0], list):
        return runs_table(file, runs)
    # Lists of values are the rows of a grid.
    header = names or list(map(as_cell, first.records[0]))

    def rows() -> Iterator[list[object]]:
        items = chain([names] if names else [], chain.from_iterable(run.records for run in runs))
        for number, item in enumerate(items, 1):
            cells = item if isinstance(item, list) else [item]
            sheet.width = max(sheet.width, len(cells))
            check_extent(number, sheet.width)
            yield cells if {list, dict}.isdisjoint(map(type, cells)) else list(map(as_cell, cells))

    sheet = Sheet(rows(), len(header))
    has_header = file.options.has_header and all(isinstance(cell, str | None) for cell in header)
    options = file.options.model_copy(update={"sheet": None, "has_header": has_header})
    table = sheet_table(replace(file, options=options), [], [""], lambda _: sheet)
    table.sheet = None
    return table
