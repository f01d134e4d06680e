from collections.abc import Iterator

import polars as pl
from pydantic import Field

from config.core.options import Options
from pipelines.engine.fates import Fate
from pipelines.engine.schema import IDENTITY, Schema, no_rows, stacked
from pipelines.engine.sql.ordering import SortKey, order_of
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.sql_step import SqlStep
from pipelines.engine.whole_sets import BATCH_ROWS, Blocks


class SortOptions(Options):
    by: list[SortKey] = []
    limit: int | None = Field(None, ge=0)
    offset: int = Field(0, ge=0)


@steps.register("sort")
class Sort(SqlStep[SortOptions]):
    """Only the columns that it sorts by stay in memory. Rows outside the offset and limit count as filtered."""

    label = "Sort"
    options_model = SortOptions

    def plan(self, schema: Schema) -> Schema:
        self.require_whole_delivery()
        self._columns = self.found(schema, [key.column for key in self.options.by])
        self._rows, self._keys = Blocks(no_rows(schema), self.attempt.environment.folder), list[pl.DataFrame]()
        return schema

    def push(self, batch: pl.DataFrame) -> None:
        batch = self.attempt.good_rows(self.orderable(batch, self.schema, self._columns))
        self._rows.add(batch)
        self._keys.append(pl.DataFrame([batch[name] for name in {*self._columns, *IDENTITY}]))

    def finish(self) -> Iterator[pl.DataFrame]:
        if not self._keys:
            return
        keys = stacked(self._keys)
        by = [key.model_copy(update={"column": name}) for key, name in zip(self.options.by, self._columns, strict=True)]
        order = order_of(keys, by) if by else pl.int_range(keys.height, dtype=pl.UInt32, eager=True)
        first = self.options.offset
        end = len(order) if self.options.limit is None else first + self.options.limit
        kept, others = order[first:end], pl.concat([order[:first], order[end:]])
        self.attempt.fates.drop(keys.select(IDENTITY)[others], Fate.FILTERED, self.name)
        for start in range(0, len(kept), BATCH_ROWS):
            yield self._rows.rows(kept[start : start + BATCH_ROWS])
