"""The formats in which rows leave as a file. Each keeps every digit."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import IO

import polars as pl

from config.core.csv_writing import csv_blocks
from config.core.errors import HeadraceError
from config.core.storage_types import Storage, as_text, dtype_of
from config.core.workbook_writing import write_workbook


@dataclass(frozen=True)
class Rows:
    batches: Callable[[], Iterator[pl.DataFrame]]
    """At least one. They can be read more than once."""
    storages: Mapping[str, Storage]
    for_spreadsheets: bool
    separator: str = ","


def _delimited(rows: Rows, file: IO[bytes]) -> None:
    file.writelines(csv_blocks(rows.batches(), for_spreadsheets=rows.for_spreadsheets, separator=rows.separator))


def _workbook(rows: Rows, file: IO[bytes]) -> None:
    write_workbook(rows.batches(), file, fix="End the file's name in .csv, .jsonl or .parquet.")


def _json_lines(rows: Rows, file: IO[bytes]) -> None:
    for batch in rows.batches():
        lines = json_objects(batch, rows.storages).to_frame()
        file.write(lines.write_csv(include_header=False, quote_style="never").encode())


def json_objects(batch: pl.DataFrame, storages: Mapping[str, Storage]) -> pl.Series:
    """Each row on one line. Each column is spelt as the storage that is given for it."""
    members = [
        f"{json.dumps(name, ensure_ascii=False)}:" + _json_values(batch[name], storage).fill_null("null")
        for name, storage in storages.items()
    ]
    return pl.select("{" + pl.concat_str(members, separator=",") + "}").to_series()


def _json_values(values: pl.Series, storage: Storage) -> pl.Series:
    texts = as_text(values)
    if storage in (Storage.INTEGER, Storage.DECIMAL, Storage.BOOLEAN):
        return texts
    if storage == Storage.JSON:  # In valid JSON, a line break can stand only between values.
        return texts.str.replace_all("[\r\n]", " ")
    strings = texts.to_frame("v").to_struct().struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
    return texts.zip_with(values.is_finite().fill_null(False), strings) if storage == Storage.FLOAT else strings


def _parquet(rows: Rows, file: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # A file has one scale for a column, where each batch has its own.
    digits = {name: (0, 0) for name, storage in rows.storages.items() if storage == Storage.DECIMAL}
    for batch in rows.batches() if digits else ():
        for name, (whole, scale) in digits.items():
            largest = str(batch.select(pl.col(name).abs().max().cast(pl.String)).item() or "")
            places = getattr(batch[name].dtype, "scale", 0)
            digits[name] = max(whole, len(largest.partition(".")[0].lstrip("0"))), max(scale, places)
    schema = pl.DataFrame(schema={name: dtype_of(storage) for name, storage in rows.storages.items()}).to_arrow().schema
    for name, (whole, scale) in digits.items():
        decimal = pa.decimal128(38, scale) if whole + scale <= 38 else pa.decimal256(76, scale)
        schema = schema.set(schema.get_field_index(name), pa.field(name, decimal))
    with pq.ParquetWriter(file, schema) as writer:
        for batch in rows.batches():
            writer.write_table(batch.to_arrow().cast(schema))


Writer = Callable[[Rows, IO[bytes]], None]
_WRITERS: dict[str, Writer] = {
    ".csv": _delimited,
    ".tsv": lambda rows, file: _delimited(replace(rows, separator="\t"), file),
    ".xlsx": _workbook,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": _parquet,
}


def extension_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def known_format(name: str) -> str:
    """A validator for the names of files that are to be written."""
    if extension_of(name) not in _WRITERS:
        raise ValueError(f"The name's ending gives the format. End it in one of: {', '.join(_WRITERS)}.")
    return name


def write(name: str, rows: Rows, file: IO[bytes]) -> None:
    try:
        writer = _WRITERS[extension_of(known_format(name))]
    except ValueError as error:
        raise HeadraceError("format_unknown", f'The file would be called "{name}".', str(error)) from None
    writer(rows, file)
