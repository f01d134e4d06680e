from collections.abc import Iterable

import polars as pl

from config.core.options import Options
from config.core.sources import HIDDEN
from config.core.storage_types import as_text
from pipelines.engine.fates import Fate
from pipelines.engine.keys import FirstOfKey
from pipelines.engine.schema import Schema, SourceName
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.sql_step import SqlStep


class DistinctOptions(Options):
    columns: list[SourceName] | None = None
    """All by default."""


@steps.register("distinct")
class Distinct(SqlStep[DistinctOptions]):
    """Keeps the first of alike rows. As in SQL, and unlike in a key, empty cells are alike."""

    label = "Distinct rows"
    options_model = DistinctOptions

    def plan(self, schema: Schema) -> Schema:
        columns = self.found(schema, self.options.columns) if self.options.columns else schema
        self._keys = {f"{HIDDEN}distinct {name}": name for name in columns}
        self._index = FirstOfKey(
            list(self._keys), self.attempt.environment.folder, self.attempt.hash_seed, keeps_rows=False
        )
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch = self.attempt.good_rows(batch)
        keys = (as_text(batch[name]).fill_null("\0" + HIDDEN).alias(key) for key, name in self._keys.items())
        return self._index.firsts(batch.with_columns(keys)).drop(list(self._keys))

    def finish(self) -> Iterable[pl.DataFrame]:
        for repeats in self._index.repeats():
            self.attempt.fates.drop(repeats, Fate.DEDUPLICATED, self.name)
        return ()
