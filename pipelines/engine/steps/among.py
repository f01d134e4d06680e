from collections.abc import Iterator

import polars as pl

from config.core.options import Options
from config.core.sources import HIDDEN
from config.core.storage_types import Storage, as_text
from pipelines.engine.fates import Fate
from pipelines.engine.pairing import comparable, key_storage
from pipelines.engine.schema import IDENTITY, Schema, no_rows, stacked
from pipelines.engine.steps.base import Step, steps
from pipelines.engine.steps.union import by_position
from pipelines.engine.whole_sets import BATCH_ROWS, Buckets

_IS_OTHER = f"{HIDDEN}is other"


class AmongOptions(Options):
    negated: bool = False
    one_for_one: bool = False
    """Each row of the second input answers for only one of the first."""


@steps.register("among")
class Among(Step[AmongOptions]):
    """Keeps the rows that the second input has too, or those that it lacks. As in SQL, empty cells are alike.

    All other rows count as filtered."""

    label = "Compare rows"
    options_model = AmongOptions
    input_counts = (2,)

    def plan(self, schema: Schema) -> Schema:
        self.require_whole_delivery()
        other = self.inputs[1].schema
        self._keys = {
            f"{HIDDEN}among {name}": ((name, theirs), key_storage(schema[name].storage, other[theirs].storage))
            for name, theirs in by_position(self, self.inputs[1]).items()
        }
        self._buckets = Buckets(list(self._keys), self.attempt.environment.folder)
        return schema

    def take(self, place: int, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        batch = self.attempt.good_rows(batch)
        keys = {key: _key(batch[names[place]], storage) for key, (names, storage) in self._keys.items()}
        if place:
            self.attempt.fates.drop(batch.select(IDENTITY), Fate.FILTERED, self.name)
            batch = batch.select(IDENTITY)
        self.push(batch.with_columns(pl.lit(bool(place)).alias(_IS_OTHER), **keys))
        return iter(())

    def push(self, batch: pl.DataFrame) -> None:
        self._buckets.add(batch)

    def finish(self) -> Iterator[pl.DataFrame]:
        keys, is_other = list(self._keys), pl.col(_IS_OTHER)
        needed = (~is_other).cum_sum().over(keys) if self.options.one_for_one else 1
        is_kept = (is_other.sum().over(keys) >= needed) != self.options.negated
        for bucket in self._buckets:
            self.attempt.fates.drop(bucket.filter(~is_other & ~is_kept).select(IDENTITY), Fate.FILTERED, self.name)
            kept = bucket.filter(~is_other & is_kept).drop(_IS_OTHER, *keys)
            yield from stacked([no_rows(self.schema), kept]).iter_slices(BATCH_ROWS)


def _key(values: pl.Series, storage: Storage) -> pl.Series:
    """A value that is not of that storage equals none of the other side's, nor an empty cell."""
    return as_text(comparable(values, storage)).fill_null(HIDDEN + as_text(values))
