from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from config.core.options import Options
from config.core.storage_types import Storage
from pipelines.engine.schema import Schema, SourceName, with_values
from pipelines.engine.spool import Spool
from pipelines.engine.sql.casts import cast
from pipelines.engine.steps.base import Step, steps
from pipelines.engine.steps.map import find_column

# Stricter than a cast, which would take 00123 for 123 and a time for its date.
_SPELLINGS = {
    Storage.INTEGER: r"^-?(?:0|[1-9][0-9]*)$",
    Storage.DECIMAL: r"^-?(?:0|[1-9][0-9]{0,19})(?:\.[0-9]{1,18})?$",
    Storage.BOOLEAN: "(?i)^(?:true|false)$",
    Storage.DATE: "^[0-9]{4}-[0-9]{2}-[0-9]{2}$",
    Storage.TIMESTAMP: "^[0-9]{4}-[0-9]{2}-[0-9]{2}",
}


class InferOptions(Options):
    exclude: list[SourceName] = []
    truths: dict[str, bool] = {}
    """Further words for true and false."""
    only_truths: bool = False
    """Types no column but those of these words."""


@steps.register("infer_types")
class InferTypes(Step[InferOptions]):
    """A text column gets the first type that holds all its cells as they are written. An empty one stays text."""

    label = "Infer types"
    options_model = InferOptions
    learns_columns = True

    def plan(self, schema: Schema) -> Schema:
        excluded = {find_column(name, schema) for name in self.options.exclude}
        self._texts = [name for name in schema if schema[name].storage is Storage.TEXT and name not in excluded]
        self._fitting: dict[str, list[Storage]] = {}
        self._rows = Spool(self.attempt.environment.folder)
        return schema

    def push(self, batch: pl.DataFrame) -> None:
        self._rows.add(batch := self.attempt.good_rows(batch))
        for name in self._texts:
            if len(cells := batch[name].drop_nulls()):
                fitting = self._fitting.get(name, [Storage.BOOLEAN] if self.options.only_truths else _SPELLINGS)
                self._fitting[name] = [each for each in fitting if self._holds(each, cells)]

    def finish(self) -> Iterator[pl.DataFrame]:
        found = {name: storages[0] for name, storages in self._fitting.items() if storages}
        self.schema = self.schema | {
            name: replace(self.schema[name], storage=storage) for name, storage in found.items()
        }
        for batch in self._rows:
            yield with_values(batch, {name: self._cast(batch[name], storage) for name, storage in found.items()})

    def _holds(self, storage: Storage, cells: pl.Series) -> bool:
        fits = cells.str.contains(_SPELLINGS[storage])
        if storage is Storage.BOOLEAN:
            fits = (fits & (not self.options.only_truths)) | cells.is_in(list(self.options.truths))
        return fits.all() and not self._cast(cells, storage).has_nulls()

    def _cast(self, cells: pl.Series, storage: Storage) -> pl.Series:
        words = {word: str(truth) for word, truth in self.options.truths.items() if storage is Storage.BOOLEAN}
        return cast(cells.replace(words) if words else cells, storage).values
