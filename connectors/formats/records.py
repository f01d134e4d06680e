"""Turns nested records into a table: the same for JSON and XML.

A field may first appear in the last record, so all records are read on opening and their batches wait on disk.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import chain, repeat
from operator import contains
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple

import msgspec
import polars as pl

from config.core.sources import FAULT, FAULT_VALUE, ROW, native_mask
from connectors.formats.base import Batches, File, FileTable
from connectors.formats.cells import number_text, text_column
from connectors.formats.limits import MAX_COLUMNS, MB
from connectors.formats.names import distinct_names
from connectors.formats.refusals import no_records, too_wide

OWN_TEXT = "#text"
"""The key of an element's text, beside its attributes and children."""

FieldPath = tuple[str, ...]

_UNPLACED = "This row of the API's page has text that fits no column, or a formula without a value."
_BATCH_CELLS = 400_000
_BATCH_BYTES = 4 * MB


class Run(NamedTuple):
    """Some records, and the length of the text that they came from."""

    records: list[Any]
    size: int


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


def runs_table(file: File, runs: Iterable[Run]) -> FileTable:
    """A record's ROW is its place among the records, from 1.

    One that was made of a faulty row of an API's page has its FAULT_VALUE as a field, and is rejected as that row is.
    """
    positions: dict[FieldPath, int] = {}
    with_values: set[str] = set()
    spooled: list[Path] = []
    for batch in _batches(runs, positions):
        with_values.update(column.name for column in batch if column.null_count() < batch.height)
        spooled.append(file.scratch / f"records-{len(spooled)}.arrow")
        batch.write_ipc(spooled[-1])
    # `"address": null` in one record is no column beside the `address.city` of another.
    parents = {path[:length] for path in positions for length in range(len(path))}
    kept = {path: str(index) for path, index in positions.items() if path not in parents or str(index) in with_values}
    unplaced = kept.pop((FAULT_VALUE,), "")
    if not kept:
        raise no_records()
    names = dict(zip(kept.values(), dotted_names(kept), strict=True))

    def read() -> Batches:
        for done, path in enumerate(spooled, 1):
            batch = pl.read_ipc(path.read_bytes())
            present = set(batch.columns)
            cells = [(pl.col(key) if key in present else pl.lit(None, pl.String)).alias(names[key]) for key in names]
            if unplaced in present:
                cells.append(pl.col(unplaced).alias(FAULT_VALUE))
                cells.append(pl.when(pl.col(unplaced).is_not_null()).then(pl.lit(_UNPLACED)).alias(FAULT))
            masks = {native_mask(key): native_mask(names[key]) for key in names if native_mask(key) in present}
            yield (
                batch.select(*cells, *(pl.nth(batch.get_column_index(m)).alias(masks[m]) for m in masks), ROW),
                done / len(spooled),
            )

    return FileTable(file.name, list(names.values()), read)


def _batches(runs: Iterable[Run], positions: dict[FieldPath, int]) -> Iterator[pl.DataFrame]:
    held: dict[FieldPath, list[Any]] = {}
    done = height = size = 0

    def batch() -> pl.DataFrame:
        frame = [pl.int_range(done + 1, done + height + 1, dtype=pl.UInt32, eager=True).alias(ROW)]
        for path, cells in held.items():
            frame += text_column(str(positions[path]), cells + [None] * (height - len(cells)))
        return pl.DataFrame(frame).filter(pl.any_horizontal(pl.col(pl.String).is_not_null()) if held else False)

    for run in runs:
        objects = run.records
        if set(map(type, objects)) != {dict}:
            objects = [record if type(record) is dict else {"value": record} for record in objects]
        for records, columns in _in_bounds(objects):
            if size >= _BATCH_BYTES or len(held.keys() | columns.keys()) * (height + len(records)) > _BATCH_CELLS:
                yield batch()
                held, done, height, size = {}, done + height, 0, 0
            _place_new(columns, records, positions)
            for path, cells in columns.items():
                column = held.setdefault(path, [])
                column += [None] * (height - len(column))
                column += cells
            height += len(records)
        size += run.size
    yield batch()


def _in_bounds(records: list[Any]) -> Iterator[tuple[list[Any], dict[FieldPath, list[Any]]]]:
    """Records that each have other fields make far more cells than they have text."""
    columns: dict[FieldPath, list[Any]] = {}
    for path, cells in _columns(records, ()):
        columns[path] = cells
        if len(columns) > MAX_COLUMNS:
            raise too_wide()
        if len(records) > 1 and len(columns) * len(records) > _BATCH_CELLS:
            columns.clear()
            yield from _in_bounds(records[: len(records) // 2])
            yield from _in_bounds(records[len(records) // 2 :])
            return
    yield records, columns


def _columns(objects: list[dict[str, Any]], parent: FieldPath) -> Iterator[tuple[FieldPath, list[Any]]]:
    """By `map`, which walks the records without running Python for each."""
    for key in dict.fromkeys(chain.from_iterable(objects)):
        path = (*parent, key)
        cells: list[Any] = list(map(dict.get, objects, repeat(key)))
        if (kinds := set(map(type, cells))) == {list}:
            yield path, msgspec.json.Encoder().encode_lines(cells)[:-1].decode().split("\n")
            continue
        if dict not in kinds:
            yield path, list(map(as_cell, cells)) if list in kinds else cells
            continue
        children = cells if kinds == {dict} else [cell if type(cell) is dict else {} for cell in cells]
        has_own_text = any(map(contains, children, repeat(OWN_TEXT)))
        if has_own_text or kinds - {dict, NoneType} or not any(children):
            yield path, [as_cell(cell.get(OWN_TEXT) if type(cell) is dict else cell) for cell in cells]
        if has_own_text:
            children = [{name: value for name, value in child.items() if name != OWN_TEXT} for child in children]
        yield from _columns(children, path)


def as_cell(value: object) -> object:
    return msgspec.json.encode(value).decode() if type(value) in (list, dict) else value


def _place_new(paths: Iterable[FieldPath], records: list[Any], positions: dict[FieldPath, int]) -> None:
    """Columns stand in the order in which a reader of the records would meet them."""
    new = {path for path in paths if path not in positions}
    for record in records:
        if not new:
            break
        for path, _ in _columns([record], ()):
            positions.setdefault(path, len(positions))
            new.discard(path)
    if len(positions) > MAX_COLUMNS:
        raise too_wide()


def _other_as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.hex()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
