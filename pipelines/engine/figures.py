"""What each step did in one execution."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from pipelines.engine.report import StepFigures


@dataclass
class Meter:
    """Rejected rows flow on for a while, and are not counted."""

    rows_in: int = 0
    rows_out: int = 0
    seconds: float = 0

    def timing(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Counts the time that it takes to make each batch, and not the time that its consumers take."""
        started = time.perf_counter()
        for batch in batches:
            self.seconds += time.perf_counter() - started
            yield batch
            started = time.perf_counter()
        self.seconds += time.perf_counter() - started

    def figures(self, name: str) -> StepFigures:
        return StepFigures(name=name, rows_in=self.rows_in, rows_out=self.rows_out, seconds=round(self.seconds, 3))
