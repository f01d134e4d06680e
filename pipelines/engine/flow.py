"""Pushing batches through a definition's graph."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import polars as pl

from pipelines.engine.attempt import Attempt
from pipelines.engine.definition import Definition
from pipelines.engine.fixes import FixedTable
from pipelines.engine.steps.base import Step, steps


class Flow:
    def __init__(self, definition: Definition, attempt: Attempt) -> None:
        self._attempt = attempt
        self.steps: dict[str, Step[Any]] = {}
        self._consumers: dict[str, list[Step[Any]]] = defaultdict(list)
        for spec in definition.steps:
            inputs = [self.steps[name] for name in spec.inputs]
            step = self.steps[spec.name] = steps[spec.type](spec.name, spec.options, inputs, attempt)
            for name in spec.inputs:
                self._consumers[name].append(step)

    def run(self) -> None:
        environment, rows_read = self._attempt.environment, 0
        readings = self._readings()
        for done, (file, source) in enumerate(readings):
            step = self.steps[list(environment.sources)[file]]
            is_own = environment.only_rows is None or source is self._attempt.tables[0]
            with closing(_read_ahead(source.batches())) as batches:
                for batch in batches:
                    self._pass_on(step, step.push(batch))
                    if is_own:
                        self._attempt.quarantine.collect(file, batch)
                        rows_read += batch.height
                    environment.on_progress(rows_read, (done + source.table.share_read) / len(readings))
        for step in self.steps.values():
            for batch in step.finish():
                self._pass_on(step, batch)
                environment.on_progress(rows_read, 1)

    def _readings(self) -> list[tuple[int, FixedTable]]:
        """In a child execution, the rows that are loaded already go first, and so keep their keys."""
        environment, (first, *others) = self._attempt.environment, enumerate(self._attempt.tables)
        if environment.only_rows is None:
            return [first, *others]
        fixes = environment.earlier_fixes
        unloaded = [environment.only_rows, environment.earlier_dropped_rows, pl.Series(fixes.dropped_rows)]
        without = pl.concat(rows.cast(pl.UInt32) for rows in unloaded if rows is not None)
        return [(0, FixedTable(first[1].table, fixes, without_rows=without)), *others, first]

    def _pass_on(self, producer: Step[Any], batch: pl.DataFrame | None) -> None:
        # A stack rather than recursion: an imported pipeline may have a step for each of a thousand rules.
        outputs = [(producer, batch)]
        while outputs:
            producer, batch = outputs.pop()
            if batch is not None and batch.height:
                outputs += [(step, step.push(batch)) for step in self._consumers[producer.name]]


def _read_ahead(batches: Iterable[pl.DataFrame]) -> Generator[pl.DataFrame, None, None]:
    """Parse the next batch while this one is cleaned."""
    remaining: Iterator[pl.DataFrame] = iter(batches)
    with ThreadPoolExecutor(1, "read") as reader:
        coming = reader.submit(next, remaining, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, remaining, None)
            yield batch
