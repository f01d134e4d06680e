"""Which rows of the delivery a load has written, so that what its destination refuses can be traced to them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import polars as pl

from config.core.destinations import Refusal
from config.core.frames import constant, mask_of
from config.core.sources import ROW
from pipelines.engine.attempt import Attempt
from pipelines.engine.fates import Fate
from pipelines.engine.schema import BOOKKEEPING, Field, Schema, no_rows
from tdm.types.base import Problem

APPENDED_BEFORE = "Appended before"
"""In place of a step's name, why a row was left out."""


class WrittenRows:
    def __init__(self, step: str, attempt: Attempt, schema: Schema) -> None:
        self._step, self._attempt, self._schema = step, attempt, schema
        self._batches: list[pl.DataFrame] = []
        self._refusals: list[Refusal] = []
        self.refused = 0

    def add(self, batch: pl.DataFrame) -> None:
        self._batches.append(pl.DataFrame([batch[name] for name in BOOKKEEPING]))

    def settle(self, refusals: Sequence[Refusal]) -> None:
        """Give every row its fate."""
        self.refuse(refusals)
        batches = self._batches
        if len(left_out := _places([refusal for refusal in refusals if refusal.message is None])):
            rows = self.rows()
            batches = [rows.filter(~mask_of(left_out, rows.height))]
        for batch in batches:
            self._attempt.fates.mark(batch, Fate.LOADED)

    def rows(self) -> pl.DataFrame:
        return pl.concat([no_rows({}), *self._batches], rechunk=True)

    def taken(self) -> list[int]:
        return self.rows().filter(~pl.int_range(pl.len()).is_in(_places(self._refusals).implode()))[ROW].to_list()

    def first_row(self, refusals: Sequence[Refusal]) -> int:
        return int(self.rows()[ROW][_places(refusals)[0]])

    def count(self, refusals: Sequence[Refusal]) -> None:
        self.refused += len(_places(refusals))

    def refuse(self, refusals: Sequence[Refusal]) -> None:
        self.count(refusals)
        self._refusals += refusals
        if stored := [refusal for refusal in refusals if refusal.is_stored]:
            self._attempt.fates.drop(self.rows()[_places(stored)], Fate.DEDUPLICATED, APPENDED_BEFORE)
        for column, message, rows in self._rows_by_reason([each for each in refusals if not each.is_stored]):
            if message is None:
                self._attempt.fates.drop(rows, Fate.FILTERED, self._step)
            else:
                problem = Problem(constant(True, rows.height), message)
                self._attempt.refuse(rows, column, self._schema.get(column or "", Field()), [problem])

    def _rows_by_reason(self, refusals: Sequence[Refusal]) -> Iterator[tuple[str | None, str | None, pl.DataFrame]]:
        alike: dict[tuple[str | None, str | None], list[Refusal]] = defaultdict(list)
        for refusal in refusals:
            alike[refusal.column if refusal.column in self._schema else None, refusal.message].append(refusal)
        if alike:
            written = self.rows()
            for (column, message), group in alike.items():
                yield column, message, written[_places(group)]


def _places(refusals: Sequence[Refusal]) -> pl.Series:
    parts = [pl.Series(refusal.places).cast(pl.Int64) for refusal in refusals]
    return pl.concat([pl.Series(dtype=pl.Int64), *parts]).unique().sort()
