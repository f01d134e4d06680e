from collections.abc import Iterator
from typing import Annotated

import polars as pl
from pydantic import Field

from config.core.words import quoted
from pipelines.engine.keys import FirstOfKey
from pipelines.engine.schema import REJECTED, Schema
from pipelines.engine.several_keys import BROKEN_KEY, FirstOfEachKey
from pipelines.engine.steps.base import Step, steps
from pipelines.engine.steps.deduplicate import KeyOptions
from tdm.types.base import Problem


class UniqueOptions(KeyOptions):
    further_keys: list[Annotated[list[str], Field(min_length=1)]] = []
    """Other sets of columns, each of which must be unique too."""


@steps.register("unique")
class Unique(Step[UniqueOptions]):
    """Among good rows, rejects those whose key came before."""

    label = "Check uniqueness"
    options_model = UniqueOptions

    def plan(self, schema: Schema) -> Schema:
        self._keys, folder = [self.options.keys, *self.options.further_keys], self.attempt.environment.folder
        self.require(schema, [column for key in self._keys for column in key])
        first, seed = self._keys[0], self.attempt.hash_seed
        self._index = FirstOfEachKey(self._keys, folder, seed) if self._keys[1:] else FirstOfKey(first, folder, seed)
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        return self._index.firsts(batch, self.attempt.good(batch))

    def finish(self) -> Iterator[pl.DataFrame]:
        if isinstance(self._index, FirstOfKey):
            for repeats in self._index.repeats():
                self._reject(repeats, self._keys[0])
            return
        for kept, repeats in self._index.rest():
            for (index,), alike in repeats.group_by(BROKEN_KEY):
                self._reject(alike.drop(BROKEN_KEY), self._keys[index])
            yield kept

    def _reject(self, repeats: pl.DataFrame, key: list[str]) -> None:
        message = f"An earlier row has the same {quoted(key) if key[1:] else 'value'}, which must be unique."
        problem = Problem(~repeats[REJECTED], message)
        self.attempt.good_rows(self.attempt.flag(repeats, key[0], self.schema[key[0]], [problem]))
