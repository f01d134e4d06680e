import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import polars as pl

from config.core.destinations import Published, Sizes, TableWriter, Totals
from config.core.errors import HeadraceError
from config.core.words import counted
from pipelines.engine.fates import Fate
from pipelines.engine.fitting import TableFitting
from pipelines.engine.keys import HASH, HashCollision, SeenHashes, hashed_keys
from pipelines.engine.load_settings import LoadOptions
from pipelines.engine.newest import Newest
from pipelines.engine.overlapping import Overlapping
from pipelines.engine.schema import REJECTED, Schema
from pipelines.engine.steps.base import Step, steps
from pipelines.engine.steps.unique import Unique
from pipelines.engine.targets import target_of
from pipelines.engine.written import WrittenRows

__all__ = ["FILLED", "PROVENANCE", "TRIAL", "Load", "LoadOptions"]

FILLED = "filled"
"""A section of the report: by load, how many rows it was given, and how many of them have a value in each column."""
PROVENANCE = "provenance"
TRIAL = "trial"
"""The section that has the numbers of the rows which a load with a row limit took."""

AnswerT = TypeVar("AnswerT")


@steps.register("load")
class Load(Step[LoadOptions]):
    """Writes while the delivery is still being read, inside the transaction that a failed gate rolls back."""

    label = "Load"
    options_model = LoadOptions

    def plan(self, schema: Schema) -> Schema:
        options, environment = self.options, self.attempt.environment
        self.require(schema, options.compared_columns)
        storages, is_child = {name: field.storage for name, field in schema.items()}, environment.only_rows is not None
        load = hashlib.sha256(environment.execution_id.encode()).hexdigest()[:12]
        variables = {"table": options.table_name, "customer": environment.customer, "load": load}
        target = target_of(options, storages, environment.customer, is_child)
        self._overlapping = None
        if environment.overlap and target.mode == "append" and not options.is_stage:
            self._overlapping = Overlapping(self.attempt, environment.overlap, options.connector)
        self.target = replace(
            target,
            variables=dict(environment.variables) | variables,
            is_dry_run=environment.is_dry_run,
            is_careful=self.attempt.hindsight.is_careful or bool(self._overlapping),
        )
        transaction = None if options.is_stage and is_child else self.attempt.transactions.get(options.connector)
        self.writer = transaction.open_table(self.target) if transaction else None
        existing = self.writer.existing if self.writer else {}
        self._fitting = TableFitting(self.name, self.attempt, options, self.target, schema, existing)
        self._newest = self._seen = None
        if self.target.keys and not self._has_unique_keys():
            if self.attempt.hash_seed or options.sort_keys or is_child or environment.is_sample:
                self._newest = Newest(self.name, self.attempt, options.key_fields, self.target.sort_keys)
            else:
                # Most deliveries repeat no key. So the first attempt holds no row back, and gives up if one does.
                self._seen = SeenHashes()
        self._write_error: HeadraceError | None = None
        self.sent = Totals(filled=dict.fromkeys(self.target.columns, 0))
        self.written = WrittenRows(self.name, self.attempt, schema)
        self._left_out = 0
        self.unreadable_key: int | None = None
        """For a sync, the first rejected row that might be any of the stored ones."""
        self.published = Published(0)
        self.reconciled = False
        return schema if options.is_stage else self._fitting.schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame | None:
        if self.options.is_stage:
            good = batch.filter(~batch[REJECTED])
            fitting = self._fitting.without_unfit(good)
            self._left_out += good.height - fitting.height
            self._write(fitting)
            return batch
        batch = self.attempt.good_rows(self._fitting.apply(batch))
        if self._seen and self._seen.add(hashed_keys(batch, self.options.key_fields, 0)[HASH]).any():
            raise HashCollision
        if not self._newest:
            return self._write(batch)
        self._newest.add(batch)
        return None

    def finish(self) -> Iterator[pl.DataFrame]:
        return map(self._write, self._newest.rows() if self._newest else ())

    def spare(self, keys: pl.DataFrame | None) -> None:
        if self.writer and not self._write_error and (keys is None or keys.height):
            self.writer.spare(keys)

    def screen(self) -> None:
        """The spellings are settled, and the gate is next."""
        if self.unreadable_key is not None:
            self.spare(None)
        refusals = self._ask(lambda writer: writer.screen()) or ()
        if self.options.is_stage:
            self.written.count(refusals)
            if left_out := self._left_out + self.written.refused:
                table = self.options.table_name
                self.attempt.warnings.append(f'{counted(left_out, "row")} did not fit into the stage "{table}".')
            return
        filled = {name: count for name, count in self.sent.filled.items() if name in self._fitting.schema}
        self.attempt.sections.setdefault(FILLED, {})[self.name] = {"rows": self.sent.rows, "columns": filled}
        self.written.settle(refusals)
        if self._overlapping:
            self._write_error = self._ask(partial(self._overlapping.conclude, refusals)) or self._write_error
        if self.target.mode == "sync" and self.unreadable_key is None:
            of_keys = [refusal for refusal in refusals if refusal.column in self.target.keys]
            if of_keys:
                self.unreadable_key = self.written.first_row(of_keys)
                self.spare(None)
        if self.unreadable_key is not None and not self._ask(lambda writer: writer.has_absent_rows()):
            self.unreadable_key = None

    @property
    def rows_taken(self) -> int:
        return self.sent.rows - self.written.refused

    def sizes(self) -> Sizes | None:
        is_whole = self.target.mode in ("replace", "sync") and self.rows_taken
        return self._ask(lambda writer: writer.sizes()) if is_whole else None

    def foresee(self) -> None:
        if self._write_error:
            raise self._write_error
        self.published = (self.writer.foresee() if self.writer else None) or Published(self.rows_taken)

    def publish(self) -> None:
        if self._write_error:
            raise self._write_error
        if self.unreadable_key is not None:
            self.attempt.warnings.append(
                f'No row of "{self.options.table_name}" was taken for absent, because the key of row'
                f" {self.unreadable_key} cannot be read."
            )
        if self.writer and not self.target.is_dry_run:
            done = self.published = self.writer.publish()
            self.written.refuse(done.refusals)
            if (taken := done.inserted + done.updated + done.unchanged) != self.rows_taken:
                raise self.mismatch(f"{counted(self.rows_taken, 'row')} were sent, and {taken:,} were written")
            if self.target.deletes_matches:
                self.published = replace(done, unchanged=0)
                self.attempt.warnings.append(
                    f'The merge deleted {counted(done.removed, "row")} of "{self.target.table}".'
                )
        if provenance := self.attempt.environment.provenance:
            self.attempt.sections[PROVENANCE] = provenance
        if self.options.row_limit is not None:
            self.attempt.sections[TRIAL] = self.written.taken()

    def mismatch(self, detail: str) -> HeadraceError:
        return HeadraceError(
            "reconciliation_failed",
            f'The load into "{self.options.table_name}" was rolled back: {detail}.',
            "Look for triggers, rules or row security on the table, and for keys that it holds more than once.",
        )

    def _has_unique_keys(self) -> bool:
        """Then no row need be held back. A conversion could make one value of two."""
        before, keys = self.inputs[0], set(self.options.key_fields)
        unique = [before.options.keys, *before.options.further_keys] if isinstance(before, Unique) else []
        return any(set(each) <= keys for each in unique) and not self._fitting.converts(keys)

    def _ask(self, call: Callable[[TableWriter], AnswerT]) -> AnswerT | None:
        """An error is raised only after the gate, since the rows may rest on a spelling that is still a guess."""
        try:
            return call(self.writer) if self.writer and not self._write_error else None
        except HeadraceError as error:
            self._write_error = error
            return None

    def _write(self, batch: pl.DataFrame) -> pl.DataFrame:
        if not self.attempt.fates.counts(batch):
            return batch
        if self.options.row_limit is not None:
            room = self.options.row_limit - self.sent.rows - (self._overlapping.left_out if self._overlapping else 0)
            self.attempt.fates.drop(batch[room:], Fate.FILTERED, self.name)
            batch = batch[:room]
        if self._overlapping:
            batch = self._overlapping.sift(batch, self.writer, self.sent.rows)
        if not batch.height:
            return batch
        complete = self._fitting.completed(batch)
        self.written.add(batch)
        self.sent.add(complete)
        self._ask(lambda writer: writer.write(complete))
        return batch
