from collections.abc import Iterable

import polars as pl
from pydantic import Field

from config.core.options import Options
from pipelines.engine.fates import Fate
from pipelines.engine.keys import FirstOfKey
from pipelines.engine.schema import Schema
from pipelines.engine.steps.base import Step, steps


class KeyOptions(Options):
    keys: list[str] = Field(min_length=1)


@steps.register("deduplicate")
class Deduplicate(Step[KeyOptions]):
    """Among good rows, keeps the first of each key."""

    label = "Remove duplicates"
    options_model = KeyOptions

    def plan(self, schema: Schema) -> Schema:
        self.require(schema, self.options.keys)
        self._index = FirstOfKey(
            self.options.keys, self.attempt.environment.folder, self.attempt.hash_seed, keeps_rows=False
        )
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        return self._index.firsts(batch, self.attempt.good(batch))

    def finish(self) -> Iterable[pl.DataFrame]:
        for repeats in self._index.repeats():
            self.attempt.fates.drop(repeats, Fate.DEDUPLICATED, self.name)
        return ()
