"""Which rows of the delivery a load has written, so that what its destination refuses can be traced to them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import polars as pl

from config.core.destinations import Refusal
from pipelines.engine.attempt import Attempt
from pipelines.engine.fates import Fate
from pipelines.engine.schema import BOOKKEEPING, Field, Schema
from tdm.types.base import Problem


class WrittenRows:
    def __init__(self, step: str, attempt: Attempt, schema: Schema) -> None:
        self._step, self._attempt, self._schema = step, attempt, schema
        self._batches: list[pl.DataFrame] = []
        self.refused = 0

    def add(self, batch: pl.DataFrame) -> None:
        self._batches.append(pl.DataFrame([batch[name] for name in BOOKKEEPING]))

    def settle(self, refusals: Sequence[Refusal]) -> None:
        """Give every row its fate."""
        self.refuse(refusals)
        left_out, start = _places([refusal for refusal in refusals if refusal.message is None]), 0
        for batch in self._batches:
            if len(left_out):
                kept = batch.filter(~pl.int_range(start, start + batch.height).is_in(left_out.implode()))
            self._attempt.fates.mark(kept if len(left_out) else batch, Fate.LOADED)
            start += batch.height

    def refuse(self, refusals: Sequence[Refusal]) -> None:
        self.refused += len(_places(refusals))
        for column, message, rows in self._rows_by_reason(refusals):
            if message is None:
                self._attempt.fates.drop(rows, Fate.FILTERED, self._step)
            else:
                problem = Problem(pl.repeat(True, rows.height, eager=True), message)
                self._attempt.flag(rows, column, self._schema.get(column or "", Field()), [problem])

    def _rows_by_reason(self, refusals: Sequence[Refusal]) -> Iterator[tuple[str | None, str | None, pl.DataFrame]]:
        alike: dict[tuple[str | None, str | None], list[Refusal]] = defaultdict(list)
        for refusal in refusals:
            alike[refusal.column if refusal.column in self._schema else None, refusal.message].append(refusal)
        if alike:
            written = pl.concat(self._batches, rechunk=True)
            for (column, message), group in alike.items():
                yield column, message, written[_places(group)]


def _places(refusals: Sequence[Refusal]) -> pl.Series:
    parts = [pl.Series(refusal.places).cast(pl.Int64) for refusal in refusals]
    return pl.concat([pl.Series(dtype=pl.Int64), *parts]).unique().sort()
