"""Turns nested records into a table: the same for JSON and XML.

A field may first appear in the last record, so all records are read on opening and their batches wait on disk.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path

import polars as pl

from config.core.sources import ROW, native_mask
from connectors.formats.base import Batches, File, FileTable
from connectors.formats.cells import number_text, text_column
from connectors.formats.limits import MAX_COLUMNS, MB
from connectors.formats.names import distinct_names
from connectors.formats.refusals import no_records, too_wide

OWN_TEXT = "#text"
"""The key of an element's text, beside its attributes and children."""

FieldPath = tuple[str, ...]

_BATCH_CELLS = 400_000
_BATCH_CHARACTERS = 8 * MB


def dotted_names(paths: Iterable[FieldPath]) -> list[str]:
    return list(distinct_names({index: ".".join(path) for index, path in enumerate(paths)}).values())


def json_text(value: object) -> str:
    """Unlike `json.dumps`, keeps every digit of a Decimal."""
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{json_text(str(key))}:{json_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(json_text, value)) + "]"
    if isinstance(value, Decimal):
        return number_text(value)
    return json.dumps(value, ensure_ascii=False, default=_other_as_text)


def records_table(file: File, records: Iterable[object]) -> FileTable:
    """A record's ROW is its place among the records, from 1."""
    positions: dict[FieldPath, int] = {}
    with_values: set[str] = set()
    spooled: list[Path] = []
    for batch in _batches(records, positions):
        with_values.update(column.name for column in batch if column.null_count() < batch.height)
        spooled.append(file.scratch / f"records-{len(spooled)}.arrow")
        batch.write_ipc(spooled[-1])
    # `"address": null` in one record is no column beside the `address.city` of another.
    parents = {path[:length] for path in positions for length in range(len(path))}
    kept = {path: str(index) for path, index in positions.items() if path not in parents or str(index) in with_values}
    if not kept:
        raise no_records()
    names = dict(zip(kept.values(), dotted_names(kept), strict=True))

    def read() -> Batches:
        for done, path in enumerate(spooled, 1):
            batch = pl.read_ipc(path.read_bytes())
            present = set(batch.columns)
            cells = [(pl.col(key) if key in present else pl.lit(None, pl.String)).alias(names[key]) for key in names]
            masks = {native_mask(key): native_mask(names[key]) for key in names if native_mask(key) in present}
            yield (
                batch.select(*cells, *(pl.nth(batch.get_column_index(m)).alias(masks[m]) for m in masks), ROW),
                done / len(spooled),
            )

    return FileTable(file.name, list(names.values()), read)


def _batches(records: Iterable[object], positions: dict[FieldPath, int]) -> Iterator[pl.DataFrame]:
    rows: list[dict[FieldPath, object]] = []
    numbers: list[int] = []
    characters = 0

    def batch() -> pl.DataFrame:
        columns = [text_column(str(index), [row.get(path) for row in rows]) for path, index in positions.items()]
        return pl.DataFrame([pl.Series(ROW, numbers, pl.UInt32), *(series for pair in columns for series in pair)])

    for number, record in enumerate(records, 1):
        row: dict[FieldPath, object] = {}
        characters += _flatten(record if isinstance(record, dict) else {"value": record}, (), row)
        if not row.keys() <= positions.keys():
            for path in row:
                positions.setdefault(path, len(positions))
            if len(positions) > MAX_COLUMNS:
                raise too_wide()
        if any(cell is not None and cell != "" for cell in row.values()):
            rows.append(row)
            numbers.append(number)
        if len(rows) * len(positions) >= _BATCH_CELLS or characters >= _BATCH_CHARACTERS:
            yield batch()
            rows, numbers, characters = [], [], 0
    if rows:
        yield batch()


def _flatten(fields: dict[str, object], parent: FieldPath, row: dict[FieldPath, object]) -> int:
    """Adds the fields' cells to `row`, and says how much text they hold."""
    characters = 0
    for key, value in fields.items():
        path = parent if key == OWN_TEXT and parent else (*parent, key)
        if type(value) is dict and value:
            characters += _flatten(value, path, row)
            continue
        cell = row[path] = json_text(value) if type(value) is list else None if type(value) is dict else value
        if type(cell) is str:
            characters += len(cell)
    return characters


def _other_as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.hex()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
