"""What was read from a database: a Parquet file of canonical text, with each column's type in its metadata.

Text holds what no Parquet type can, such as infinity, a zero date or a number of a hundred digits.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from config.core.sources import native_mask
from config.core.storage_types import Storage
from connectors.formats.base import Evidence, File, formats
from connectors.formats.cells import check_cell_sizes
from connectors.formats.limits import MAX_ROW_BYTES
from connectors.formats.parquet import Parquet, opened
from connectors.formats.typed import DECIMAL_DIGITS, from_text, measured_decimals, without_empty_texts

_TYPES = b"headrace.types"
_ALWAYS_FIT = (Storage.TEXT, Storage.INTEGER, Storage.BOOLEAN, Storage.UUID, Storage.JSON)


class ExtractWriter:
    def __init__(self, path: Path, storages: Mapping[str, Storage]) -> None:
        from pyarrow import parquet

        self.rows = 0
        self._storages = storages
        self.misfits: set[str] = set()
        """The columns with a value that their storage cannot hold. They stay text."""
        self._digits = dict.fromkeys(storages, (0, 0))
        schema = pa.schema([(name, pa.large_string()) for name in storages])
        self._file = parquet.ParquetWriter(
            path, schema, compression="lz4", use_dictionary=False, write_statistics=False, store_schema=False
        )

    def write(self, batch: pl.DataFrame) -> None:
        table = batch.to_arrow(compat_level=pl.CompatLevel.oldest())
        for name, storage in self._storages.items():
            if table[name].nbytes > MAX_ROW_BYTES:
                check_cell_sizes(batch[name])
            if storage not in _ALWAYS_FIT and name not in self.misfits and not self._fits(batch[name], storage):
                self.misfits.add(name)
        self._file.write_table(table)
        self.rows += batch.height

    def close(self) -> None:
        types = [{"storage": storage, "fits": name not in self.misfits} for name, storage in self._storages.items()]
        self._file.add_key_value_metadata({_TYPES: json.dumps(types)})
        self._file.close()

    def _fits(self, text: pl.Series, storage: Storage) -> bool:
        if storage is not Storage.DECIMAL:
            return from_text(text, storage).null_count() == text.null_count()
        numbers, whole, places = measured_decimals(text)
        earlier = self._digits[text.name]
        digits = self._digits[text.name] = max(whole, earlier[0]), max(places, earlier[1])
        return numbers.null_count() == text.null_count() and sum(digits) <= DECIMAL_DIGITS


@formats.register("extract")
class Extract(Parquet):
    evidence = Evidence.PARTS
    fewest_columns = 0
    """An API without records names none."""

    def recognises(self, file: File) -> bool:
        if not super().recognises(file) or file.signature.startswith(b"PARE"):
            return False
        with opened(file) as parquet:
            is_text = all(pa.types.is_string(field.type) for field in parquet.schema_arrow)
            return is_text and _TYPES in (parquet.metadata.metadata or {})

    def storages(self, parquet: Any, no_rows: Any) -> list[Storage]:
        try:
            self._types = [
                (Storage(each["storage"]), each["fits"]) for each in json.loads(parquet.metadata.metadata[_TYPES])
            ]
        except (KeyError, TypeError, RecursionError) as error:
            raise ValueError("Its types are damaged.") from error
        return [storage if fits else Storage.TEXT for storage, fits in self._types]

    def as_text(self, place: int, name: str, values: Any) -> list[pl.Series]:
        text = pl.Series(name, values)
        if values.nbytes > MAX_ROW_BYTES:
            check_cell_sizes(text)
        storage, fits = self._types[place]
        if storage in (Storage.TEXT, Storage.UUID, Storage.JSON):
            return without_empty_texts(text)
        native = text.is_not_null() if fits else text.str.contains("^-?[0-9]").fill_null(False)
        return [text, native.alias(native_mask(name))]
