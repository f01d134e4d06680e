"""Pushing batches through a definition's graph."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import polars as pl

from pipelines.engine.attempt import Attempt
from pipelines.engine.definition import Definition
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
        for file, (name, table) in enumerate(environment.sources.items()):
            with closing(_read_ahead(table.batches())) as batches:
                for batch in batches:
                    self._pass_on(self.steps[name], self.steps[name].push(batch))
                    self._attempt.quarantine.collect(file, batch)
                    rows_read += batch.height
                    environment.on_progress(rows_read, (file + table.share_read) / len(environment.sources))
        for step in self.steps.values():
            for batch in step.finish():
                self._pass_on(step, batch)
                environment.on_progress(rows_read, 1)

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
