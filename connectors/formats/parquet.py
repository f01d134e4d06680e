"""Parquet. Structs become dotted paths, and lists JSON text."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from config.core.sources import ROW, native_mask
from config.core.storage_types import Storage
from connectors.formats.base import Batches, Evidence, File, formats
from connectors.formats.cells import check_cell_sizes, datetimes_as_text, floats_as_text, text_column
from connectors.formats.limits import MAX_COLUMNS, MAX_NESTING_DEPTH, MAX_ROWS, MAX_UNPACKED_BYTES, MB
from connectors.formats.packages import check_unpacked_size
from connectors.formats.records import FieldPath, dotted_names, json_text
from connectors.formats.refusals import damaged, empty, password_protected, too_deep, too_many_rows, too_wide
from connectors.formats.typed import TypedTable, without_empty_texts

_BATCH_BYTES = 6 * MB
_BATCH_CELLS = 800_000


@formats.register("parquet")
class Parquet:
    evidence = Evidence.SIGNATURE
    fewest_columns = 1

    def recognises(self, file: File) -> bool:
        # A CSV header may begin with the same letters, but has no control characters after them.
        return file.signature[:4] in (b"PAR1", b"PARE") and (
            file.signature[4:5] == b"\x15" or any(byte < 9 for byte in file.signature)
        )

    def read(self, file: File) -> TypedTable:
        import pyarrow as pa

        if file.signature.startswith(b"PARE"):
            raise password_protected()
        with opened(file) as parquet:
            no_rows = pa.Table.from_batches([], parquet.schema_arrow)
            columns = dotted_names(path for path, _ in _leaves(no_rows))
            storages = dict(zip(columns, self.storages(parquet, no_rows), strict=True))
            height = parquet.metadata.num_rows
            size = sum(parquet.metadata.row_group(index).total_byte_size for index in range(parquet.num_row_groups))
        if len(columns) < self.fewest_columns:
            raise empty()
        if len(columns) > MAX_COLUMNS:
            raise too_wide()
        if height > MAX_ROWS:
            raise too_many_rows()
        check_unpacked_size(file, size, MAX_UNPACKED_BYTES)
        batch_rows = max(1, min(_BATCH_CELLS // max(len(columns), 1), _BATCH_BYTES * height // max(size, 1)))

        def read() -> Batches:
            done = 0
            with opened(file) as parquet:
                for batch in parquet.iter_batches(batch_rows, use_threads=False):
                    batch.validate(full=True)
                    leaves = enumerate(values for _, values in _leaves(batch))
                    series = [part for place, values in leaves for part in self.as_text(place, columns[place], values)]
                    rows = pl.int_range(done + 1, done + batch.num_rows + 1, dtype=pl.UInt32, eager=True)
                    done += batch.num_rows
                    yield pl.DataFrame([*series, rows.alias(ROW)]), done / max(height, done, 1)

        return TypedTable(file.name, columns, read, storages=storages)

    def storages(self, parquet: Any, no_rows: Any) -> list[Storage]:
        return [_storage(values.type) for _, values in _leaves(no_rows)]

    def as_text(self, place: int, name: str, values: Any) -> list[pl.Series]:
        return _as_text(name, values)


@contextmanager
def opened(file: File) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(
            file.path, buffer_size=MB, pre_buffer=False, page_checksum_verification=True
        ) as source:
            yield source
    except (pa.ArrowException, OSError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        raise damaged("a Parquet file") from error


def _leaves(table: Any) -> Iterator[tuple[FieldPath, Any]]:
    import pyarrow as pa

    def below(path: FieldPath, values: Any) -> Iterator[tuple[FieldPath, Any]]:
        if len(path) > MAX_NESTING_DEPTH:
            raise too_deep()
        if pa.types.is_struct(values.type):
            for field, child in zip(values.type, values.flatten(), strict=True):
                yield from below((*path, field.name), child)
        else:
            yield path, values

    for name, column in zip(table.column_names, table.columns, strict=True):
        yield from below((name,), column)


def _storage(kind: Any) -> Storage:
    import pyarrow as pa

    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if isinstance(kind, pa.BaseExtensionType):
        return {"arrow.uuid": Storage.UUID, "arrow.json": Storage.JSON}.get(kind.extension_name, Storage.TEXT)
    tests = {
        Storage.DECIMAL: lambda kind: kind == pa.uint64() or (pa.types.is_decimal(kind) and kind.bit_width <= 128),
        Storage.INTEGER: pa.types.is_integer,
        Storage.FLOAT: pa.types.is_floating,
        Storage.BOOLEAN: pa.types.is_boolean,
        Storage.DATE: pa.types.is_date,
        Storage.TIMESTAMP: pa.types.is_timestamp,
        Storage.TIME: pa.types.is_time,
        Storage.JSON: pa.types.is_nested,
    }
    return next((storage for storage, suits in tests.items() if suits(kind)), Storage.TEXT)


def _as_text(name: str, values: Any) -> list[pl.Series]:
    import pyarrow as pa

    def in_python(convert: Callable[[Any], object]) -> list[pl.Series]:
        cells = values.to_pylist(maps_as_pydicts="strict")
        return text_column(name, [None if cell is None else convert(cell) for cell in cells])

    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    kind = values.type
    if isinstance(kind, pa.BaseExtensionType):
        return in_python(str)
    if pa.types.is_nested(kind):
        return in_python(json_text)
    if pa.types.is_decimal256(kind) or pa.types.is_duration(kind):
        return in_python(lambda cell: cell)
    series = pl.Series(name, values)
    if series.dtype == pl.Binary:
        return in_python(_bytes_as_text)
    if series.dtype in (pl.String, pl.Null):
        check_cell_sizes(text := series.cast(pl.String))
        return without_empty_texts(text)
    native = series.is_finite().fill_null(False) if series.dtype.is_float() else series.is_not_null()
    return [_typed_as_text(series), native.alias(native_mask(name))]


def _typed_as_text(series: pl.Series) -> pl.Series:
    if series.dtype.is_float():
        return floats_as_text(series)
    if series.dtype == pl.Datetime:
        return datetimes_as_text(series)
    if series.dtype == pl.Time:
        return series.dt.to_string("%H:%M:%S%.f")
    text = series.cast(pl.String)
    return text.str.replace(r"\.0+$", "") if series.dtype == pl.Decimal else text


def _bytes_as_text(cell: bytes) -> str:
    """Older writers store text as plain bytes. Anything else is written as PostgreSQL writes it."""
    try:
        if b"\0" not in cell:
            return cell.decode()
    except UnicodeDecodeError:
        pass
    return f"\\x{cell.hex()}"
