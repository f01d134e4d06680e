"""JSON and JSON Lines. The lists of records in a wrapping object are chosen like sheets."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from decimal import InvalidOperation
from itertools import chain
from typing import Any

import ijson  # type: ignore[import-untyped]

from connectors.formats.base import Evidence, File, FileTable, find_sheet, formats
from connectors.formats.limits import MAX_NESTING_DEPTH, MAX_ROW_BYTES, MB
from connectors.formats.records import FieldPath, dotted_names, json_text, records_table
from connectors.formats.refusals import damaged, row_too_long, too_deep
from connectors.formats.sheets import Sheet, check_extent, sheet_table

# `[id],[name]` is the header of a CSV file.
_OPENING = re.compile(r'\{\s*("|\}|$)|\[\s*([\[{"]|$|\]\s*$|(-?[\d.]+|null|true|false)\s*(,|\]\s*$))')
_COMMENTS = re.compile(r"(\s|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_HALF_A_CHARACTER = re.compile(rb"(\\(?<!\\\\)u[dD][89abAB]\w\w)(?!\\u[dD][c-fC-F])(?=[^\\]|.{4})", re.DOTALL)
NAME_LISTS = {"columns", "fields", "header", "headers"}
RECORD_LISTS = {"data", "items", "records", "results", "rows"}
_STARTS = ("start_map", "start_array")
_ENDS = ("end_map", "end_array")


@formats.register("json")
class Json:
    evidence = Evidence.SYNTAX

    def recognises(self, file: File) -> bool:
        return bool(_OPENING.match(_opening(file)))

    def read(self, file: File) -> FileTable:
        if _opening(file).startswith("["):
            is_lines = re.match(r"\[[^\[{\n][^\n]*\]\s*\n\[", _opening(file))
            return _table(file, _Document(file).values() if is_lines else _Document(file).items_at(()))
        survey = _Survey(_Document(file), file.options.sheet)
        # One line of JSON Lines cannot be told from a wrapping object, except by the file's name.
        if not survey.is_alone or not survey.lists or re.search(r"\.(jsonl|ndjson)\b", file.name, re.IGNORECASE):
            return _table(file, _Document(file).values())
        lists = dict(zip(dotted_names(survey.lists), survey.lists, strict=True))
        largest = max(lists, key=lambda name: survey.lists[lists[name]])
        sheet = largest if file.options.sheet is None else find_sheet(file.options.sheet, list(lists))
        table = _table(file, _Document(file).items_at(lists[sheet]), survey.names)
        table.sheets, table.sheet = list(lists), sheet
        return table


def _opening(file: File) -> str:
    comments = _COMMENTS.match(file.text.opening)
    return file.text.opening[comments.end() if comments else 0 :]


class _Document:
    """One pass over the parser's events."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._bytes_in_record = 0
        self.events: Iterator[tuple[str, Any]] = chain.from_iterable(self._parse())

    def _parse(self) -> Iterator[list[tuple[str, Any]]]:
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True, allow_comments=True)
        silent_bytes, seam = 0, b""
        try:
            for block, _ in self._file.text.blocks():
                if half := _HALF_A_CHARACTER.search(seam + block):  # The parser would put "?" in its place.
                    raise damaged("a JSON file", f"{half[1].decode()} is only half of a character")
                seam = block[-16:]
                for start in range(0, len(block), MB // 4):
                    part = block[start : start + MB // 4]
                    parser.send(part)
                    silent_bytes = 0 if events else silent_bytes + len(part)
                    self._bytes_in_record += len(part)
                    if silent_bytes > MAX_ROW_BYTES:
                        raise row_too_long()
                    yield events
                    events.clear()
            parser.close()
        except (ijson.JSONError, ValueError, InvalidOperation) as error:
            raise damaged("a JSON file", _reason(error)) from None
        yield events

    def values(self) -> Iterator[object]:
        for event, value in self.events:
            yield self.record(event, value)

    def items_at(self, path: FieldPath) -> Iterator[object]:
        keys: list[str | None] = []
        for event, value in self.events:
            if event == "start_array" and tuple(keys) == path:
                for event, value in self.events:
                    if event == "end_array":
                        break
                    yield self.record(event, value)
            elif path:
                _follow(keys, event, value)
            else:
                raise damaged("a JSON file", "a value follows the list")

    def record(self, event: str, value: object) -> object:
        self._bytes_in_record = 0
        return self._build(event, 1) if event in _STARTS else value

    def _build(self, start: str, depth: int) -> object:
        if depth > MAX_NESTING_DEPTH:
            raise too_deep()
        parts = []
        for event, value in self.events:
            if event in _ENDS:
                break
            if self._bytes_in_record > MAX_ROW_BYTES:
                raise row_too_long()
            parts.append(self._build(event, depth + 1) if event in _STARTS else value)
        if start == "start_array":
            return parts
        fields = dict(zip(parts[::2], parts[1::2], strict=True))
        if 2 * len(fields) < len(parts):  # A repeated key must not overwrite the first.
            return dict(zip(dotted_names((str(key),) for key in parts[::2]), parts[1::2], strict=True))
        return fields


class _Survey:
    """The lists of records in the first object, with their sizes."""

    def __init__(self, document: _Document, chosen: str | None) -> None:
        self._chosen = chosen
        self.lists: Counter[FieldPath] = Counter()
        self.names: list[object] = []
        keys: list[str | None] = []
        for event, value in document.events:
            if event == "start_array":
                self._measure(tuple(map(str, keys)), document)
            else:
                _follow(keys, event, value)
            if not keys:
                break
        self.is_alone = next(document.events, None) is None

    def _measure(self, path: FieldPath, document: _Document) -> None:
        depth, size, has_records, texts = 1, 0, False, []
        for event, value in document.events:
            if event in _STARTS:
                depth, has_records = depth + 1, True
                if depth > MAX_NESTING_DEPTH + 1:
                    raise too_deep()
            elif event in _ENDS:
                if not (depth := depth - 1):
                    break
            elif not has_records and path[-1] in NAME_LISTS:
                texts.append(value)
                check_extent(1, len(texts))
            size += 1
        # An empty list is the table only where its name says so: `{"data": []}` but not `{"id": 1, "tags": []}`.
        if has_records or (not size and (path[-1] in RECORD_LISTS or ".".join(path) == self._chosen)):
            # A description of the columns is never what is wanted, however few rows there are.
            self.lists[path] += 0 if path[-1] in NAME_LISTS else size
        self.names = self.names if has_records or not texts else texts


def _follow(keys: list[str | None], event: str, value: Any) -> None:
    if event in _STARTS:
        keys.append(None)
        if len(keys) > MAX_NESTING_DEPTH:
            raise too_deep()
    elif event in _ENDS:
        keys.pop()
    elif event == "map_key":
        keys[-1] = value


def _table(file: File, items: Iterator[object], names: list[object] | None = None) -> FileTable:
    first = next(items, {})
    if not isinstance(first, list):
        return records_table(file, chain([first], items))
    # Lists of values are the rows of a grid.
    rows: list[list[object]] = [names] if names else []
    width = len(names or ())
    for item in chain([first], items):
        cells = item if isinstance(item, list) else [item]
        rows.append([json_text(cell) if isinstance(cell, list | dict) else cell for cell in cells])
        check_extent(len(rows), width := max(width, len(cells)))
    has_header = file.options.has_header and all(isinstance(cell, str | None) for cell in rows[0])
    options = file.options.model_copy(update={"sheet": None, "has_header": has_header})
    table = sheet_table(replace(file, options=options), [], [""], lambda _: Sheet(rows, width))
    table.sheet = None
    return table


def _reason(error: Exception) -> str:
    """The parser's message, and the text around the fault if it gives that."""
    message = error.args[0] if error.args else ""
    reason, *context = (message.decode(errors="ignore") if isinstance(message, bytes) else str(message)).split("\n")
    near = " ".join(context[0].split()) if context and "right here" in "".join(context) else ""
    return reason.rstrip(".") + (f", near {near}" if near else "")
