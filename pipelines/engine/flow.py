"""Pushing batches through a definition's graph."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import polars as pl

from pipelines.engine.attempt import Attempt
from pipelines.engine.definition import Definition, StepSpec
from pipelines.engine.figures import Meter
from pipelines.engine.fixes import FixedTable
from pipelines.engine.report import StepFigures
from pipelines.engine.schema import REJECTED
from pipelines.engine.spool import Spool
from pipelines.engine.steps.base import Step, steps

Inlet = tuple[str, int]
"""A step's name, and the place of one of its inputs."""


class Flow:
    def __init__(self, definition: Definition, attempt: Attempt) -> None:
        self._definition, self._attempt = definition, attempt
        self.steps: dict[str, Step[Any]] = {}
        """Those after a step that learns its columns from the rows are added once it has ended."""
        self._specs = {spec.name: spec for spec in definition.steps}
        self._meters = {name: Meter() for name in self._specs}
        self._ended: set[str] = set()
        self._waiting: dict[Inlet, Spool] = {}
        self._rows_read = 0
        self._consumers: dict[str, list[Inlet]] = defaultdict(list)
        for spec in definition.steps:
            for place, name in enumerate(spec.inputs):
                self._consumers[name].append((spec.name, place))
        self._sources, consulted = list(attempt.environment.sources), definition.only_consulted()
        attempt.fates.consulted_files = {file for file, name in enumerate(self._sources) if name in consulted}
        self._plan()

    def run(self) -> None:
        environment, readings = self._attempt.environment, self._readings()
        for done, (file, source) in enumerate(readings):
            name, is_last_reading = self._sources[file], source is self._attempt.tables[file]
            is_own = environment.only_rows is None or source is self._attempt.tables[0]
            with closing(_read_ahead(source.batches())) as batches:
                for batch in self._meters[name].timing(batches):
                    self._meters[name].rows_in += batch.height
                    self._deliver([((name, 0), batch)])
                    if is_own and file not in self._attempt.fates.consulted_files:
                        self._attempt.quarantine.collect(file, batch)
                        self._rows_read += batch.height
                    share = (done + source.table.share_read) / len(readings)
                    environment.on_progress(self._rows_read, share)
            if is_last_reading:
                self._ended.add(name)
                self._finish_what_can((done + 1) / len(readings))

    def figures(self) -> list[StepFigures]:
        return [meter.figures(name) for name, meter in self._meters.items()]

    def _plan(self) -> None:
        for spec in self._specs.values():
            if spec.name not in self.steps and all(map(self._has_columns, spec.inputs)):
                inputs = [self.steps[name] for name in spec.inputs]
                self.steps[spec.name] = steps[spec.type](spec.name, spec.options, inputs, self._attempt)

    def _has_columns(self, name: str) -> bool:
        return name in self.steps and (name in self._ended or not self.steps[name].learns_columns)

    def _readings(self) -> list[tuple[int, FixedTable]]:
        """The tables that others are joined with go first, so that those others can stream. In a child execution,
        the rows that are loaded already go before its own, and so keep their keys."""
        environment, (first, *others) = self._attempt.environment, enumerate(self._attempt.tables)
        readings = [first, *others]
        if environment.only_rows is not None:
            fixes = environment.earlier_fixes
            unloaded = [environment.only_rows, environment.earlier_dropped_rows, pl.Series(fixes.dropped_rows)]
            without = pl.concat(rows.cast(pl.UInt32) for rows in unloaded if rows is not None)
            readings = [(0, FixedTable(first[1].table, fixes, without_rows=without)), *others, first]
        awaited = self._definition.with_ancestors(name for spec in self._specs.values() for name in _awaited(spec))
        return sorted(readings, key=lambda reading: self._sources[reading[0]] not in awaited)

    def _finish_what_can(self, share: float) -> None:
        for name, spec in self._specs.items():
            if name in self._ended or name not in self.steps:
                continue
            for inlet in ((name, place) for place in reversed(range(len(spec.inputs)))):
                for batch in self._waiting.pop(inlet, ()) if self._is_open(inlet) else ():
                    self._deliver([(inlet, batch)])
                    self._attempt.environment.on_progress(self._rows_read, share)
            if spec.inputs and self._ended.issuperset(spec.inputs):
                for parcel in self._addressed(name, _later(self.steps[name])):
                    self._deliver([parcel])
                    self._attempt.environment.on_progress(self._rows_read, share)
                self._ended.add(name)
                if self.steps[name].learns_columns:
                    self._plan()

    def _is_open(self, inlet: Inlet) -> bool:
        name, place = inlet
        return name in self.steps and (place > 0 or self._ended.issuperset(_awaited(self._specs[name])))

    def _addressed(self, name: str, outputs: Iterable[pl.DataFrame]) -> Iterator[tuple[Inlet, pl.DataFrame]]:
        for batch in self._meters[name].timing(outputs):
            if batch.height:
                good = batch.height - int(batch[REJECTED].sum())
                self._meters[name].rows_out += good
                for inlet in self._consumers[name]:
                    self._meters[inlet[0]].rows_in += good
                    yield inlet, batch

    def _deliver(self, parcels: Iterable[tuple[Inlet, pl.DataFrame]]) -> None:
        # A stack rather than recursion: an imported pipeline may have a step for each of a thousand rules.
        stack = [iter(parcels)]
        while stack:
            if (parcel := next(stack[-1], None)) is None:
                stack.pop()
                continue
            inlet, batch = parcel
            if self._is_open(inlet):
                stack.append(self._addressed(inlet[0], self.steps[inlet[0]].take(inlet[1], batch)))
            else:
                self._waiting.setdefault(inlet, Spool(self._attempt.environment.folder)).add(batch)


def _awaited(spec: StepSpec) -> list[str]:
    return spec.inputs[1:] if steps[spec.type].awaits_other_inputs else []


def _later(step: Step[Any]) -> Iterator[pl.DataFrame]:
    """So that the time is counted also where `finish` is no generator."""
    yield from step.finish()


def _read_ahead(batches: Iterable[pl.DataFrame]) -> Generator[pl.DataFrame, None, None]:
    """Parse the next batch while this one is cleaned."""
    remaining: Iterator[pl.DataFrame] = iter(batches)
    with ThreadPoolExecutor(1, "read") as reader:
        coming = reader.submit(next, remaining, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, remaining, None)
            yield batch
