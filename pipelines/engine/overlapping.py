"""How an append leaves out the rows that its destination has already."""

from collections.abc import Sequence

import polars as pl

from config.core.destinations import Database, Refusal, TableWriter
from config.core.errors import ReviewNeeded
from config.core.frames import constant
from config.core.words import counted
from pipelines.engine.attempt import Attempt
from pipelines.engine.environment import Overlap
from pipelines.engine.fates import Fate
from pipelines.engine.fixes import among
from pipelines.engine.written import APPENDED_BEFORE


class Overlapping:
    def __init__(self, attempt: Attempt, overlap: Overlap, connector: str) -> None:
        self._attempt, self._overlap = attempt, overlap
        self._can_look = isinstance(attempt.environment.destinations[connector], Database)
        self._doubted = self.left_out = 0

    def sift(self, batch: pl.DataFrame, writer: TableWriter | None, written: int) -> pl.DataFrame:
        """The rows to write, after as many as are `written`."""
        rows = self._overlap.rows
        is_doubted = constant(True, batch.height) if rows is None else among(batch, rows)
        if writer and self._can_look:
            self._doubted += int(is_doubted.sum())
            writer.doubt(is_doubted.arg_true() + written)
            return batch
        self._attempt.fates.drop(batch.filter(is_doubted), Fate.DEDUPLICATED, APPENDED_BEFORE)
        self.left_out += int(is_doubted.sum())
        return batch.filter(~is_doubted)

    def conclude(self, refusals: Sequence[Refusal], writer: TableWriter) -> ReviewNeeded | None:
        found = sum(len(refusal.places) for refusal in refusals if refusal.is_stored)
        if there := found + self.left_out:
            self._attempt.warnings.append(f"{counted(there, 'row was', 'rows were')} appended before, and not again.")
        expected = min(self._doubted, 1) if self._overlap.rows is None else self._doubted
        return self._overlap.if_not_found if found < expected and writer.has_rows() else None
