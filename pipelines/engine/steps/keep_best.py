from collections.abc import Iterator

import polars as pl
from pydantic import Field

from config.core.options import Options
from pipelines.engine.fates import Fate
from pipelines.engine.schema import Schema, SourceName
from pipelines.engine.sql.ordering import SortKey, order_of
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.sql_step import SqlStep
from pipelines.engine.whole_sets import BATCH_ROWS, Buckets
from tdm.types.base import Problem


class KeepBestOptions(Options):
    keys: list[SourceName] = Field(min_length=1)
    order_by: list[SourceName] = Field(min_length=1)
    descending: bool = True


@steps.register("keep_best")
class KeepBest(SqlStep[KeepBestOptions]):
    """Of each key, keeps the row that comes first in an order."""

    label = "Keep one row for each key"
    options_model = KeepBestOptions

    def plan(self, schema: Schema) -> Schema:
        self.require_whole_delivery()
        self._keys = list(dict.fromkeys(self.found(schema, self.options.keys)))
        self._order = self.found(schema, self.options.order_by)
        self._buckets = Buckets(self._keys, self.attempt.environment.folder)
        return schema

    def push(self, batch: pl.DataFrame) -> None:
        message = "This is empty, and is needed to choose among duplicates."
        failures = [(name, Problem(batch[name].is_null(), message)) for name in (*self._keys, *self._order)]
        batch = self.orderable(self.blame(batch, self.schema, failures), self.schema, self._order)
        self._buckets.add(self.attempt.good_rows(batch))

    def finish(self) -> Iterator[pl.DataFrame]:
        for rows in self._buckets:
            order = order_of(rows, [SortKey(column=name, descending=self.options.descending) for name in self._order])
            keys = pl.DataFrame({str(place): rows[name][order] for place, name in enumerate(self._keys)})
            is_best = keys.to_struct().is_first_distinct()
            self.attempt.fates.drop(rows[order.filter(~is_best)], Fate.DEDUPLICATED, self.name)
            yield from rows[order.filter(is_best).sort()].iter_slices(BATCH_ROWS)
