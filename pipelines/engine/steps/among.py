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

_IS_OTHER, _KEY = f"{HIDDEN}is other", f"{HIDDEN}among"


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
        self._compared = [
            ((name, theirs), key_storage(schema[name].storage, other[theirs].storage))
            for name, theirs in by_position(self, self.inputs[1]).items()
        ]
        self._buckets = Buckets([_KEY], self.attempt.environment.folder)
        return schema

    def take(self, place: int, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        batch = self.attempt.good_rows(batch)
        cells = [_cell(batch[names[place]], storage) for names, storage in self._compared]
        if place:
            self.attempt.fates.drop(batch.select(IDENTITY), Fate.FILTERED, self.name)
            batch = batch.select(IDENTITY)
        self.push(batch.with_columns(pl.lit(bool(place)).alias(_IS_OTHER), pl.concat_str(cells).alias(_KEY)))
        return iter(())

    def push(self, batch: pl.DataFrame) -> None:
        self._buckets.add(batch)

    def finish(self) -> Iterator[pl.DataFrame]:
        for bucket in self._buckets:
            own = bucket.filter(~pl.col(_IS_OTHER))
            is_kept = self._is_found(own[_KEY], bucket[_KEY].filter(bucket[_IS_OTHER])) != self.options.negated
            self.attempt.fates.drop(own.select(IDENTITY).filter(~is_kept), Fate.FILTERED, self.name)
            kept = own.drop(_IS_OTHER, _KEY).filter(is_kept)
            yield from stacked([no_rows(self.schema), kept]).iter_slices(BATCH_ROWS)

    def _is_found(self, keys: pl.Series, others: pl.Series) -> pl.Series:
        """Without windows, which take hundreds of bytes for each key."""
        if not self.options.one_for_one:
            return keys.is_in(others.implode())
        counts = keys.to_frame().join(others.value_counts(), on=_KEY, how="left", maintain_order="left")["count"]
        earlier_alike = keys.rank("ordinal") - keys.rank("min")
        return counts.fill_null(0) > earlier_alike


def _cell(values: pl.Series, storage: Storage) -> pl.Expr:
    """Its part of the row's key. The length comes first, so that no text can run into the next cell."""
    # A value that is not of that storage equals none of the other side's, nor an empty cell.
    text = pl.lit(as_text(comparable(values, storage)).fill_null(HIDDEN + as_text(values)))
    return pl.format("{}:{}", text.str.len_bytes(), text).fill_null("-")
