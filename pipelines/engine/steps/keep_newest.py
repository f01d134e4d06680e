from collections.abc import Iterator

import polars as pl

from pipelines.engine.newest import Newest
from pipelines.engine.schema import Schema
from pipelines.engine.steps.base import Step, steps
from pipelines.engine.steps.deduplicate import KeyOptions


class NewestOptions(KeyOptions):
    sort_keys: list[str]


@steps.register("keep_newest")
class KeepNewest(Step[NewestOptions]):
    """What a load with sort keys would do, ahead of a check that would take a row's versions for duplicates."""

    label = "Keep the newest"
    options_model = NewestOptions

    def plan(self, schema: Schema) -> Schema:
        self.require(schema, [*self.options.keys, *self.options.sort_keys])
        self._newest = Newest(self.name, self.attempt, self.options.keys, self.options.sort_keys)
        return schema

    def push(self, batch: pl.DataFrame) -> None:
        self._newest.add(self.attempt.good_rows(batch))

    def finish(self) -> Iterator[pl.DataFrame]:
        return self._newest.rows()
