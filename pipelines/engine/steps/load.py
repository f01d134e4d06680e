import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from config.core.destinations import KEYED_MODES, REMOVING_MODES, Mode, Published, Refusal, Target, Totals
from config.core.errors import HeadraceError, ReviewNeeded
from config.core.storage_types import Storage, as_text
from config.core.words import counted
from pipelines.engine.fates import Fate
from pipelines.engine.fitting import Fitting, unstorable
from pipelines.engine.keys import last_of_key
from pipelines.engine.load_settings import LoadOptions
from pipelines.engine.schema import Field, Schema, with_values
from pipelines.engine.spool import Spool
from pipelines.engine.steps.base import Step, steps
from pipelines.engine.written import WrittenRows

__all__ = ["Load", "LoadOptions"]


@steps.register("load")
class Load(Step[LoadOptions]):
    """Writes while the delivery is still being read, inside the transaction that a failed gate rolls back."""

    label = "Load"
    options_model = LoadOptions

    def plan(self, schema: Schema) -> Schema:
        options = self.options
        self.require(schema, options.key_fields)
        stamp = {options.customer_column: Storage.TEXT} if options.customer_column else {}
        if clash := next((name for name in schema if name.casefold() in map(str.casefold, stamp)), None):
            cause = f'The delivery has a column "{clash}", which only the server may fill in this table.'
            raise ReviewNeeded("customer_column", cause, "Map that column to another name.")
        columns = stamp | {name: field.storage for name, field in schema.items()}
        environment = self.attempt.environment
        is_partial = environment.only_rows is not None or options.row_limit is not None
        gentler: Mode = "upsert" if options.key_fields else "append"
        self.mode: Mode = gentler if options.mode in REMOVING_MODES and is_partial else options.mode
        keys = (*stamp, *dict.fromkeys(options.key_fields)) if self.mode in KEYED_MODES else ()
        layout, owner = stamp | dict(options.layout) | columns, dict.fromkeys(stamp, environment.customer)
        load = hashlib.sha256(environment.execution_id.encode()).hexdigest()[:12]
        variables = {"table": options.table_name, "customer": environment.customer, "load": load}
        target = Target(options.schema_name, options.table_name, self.mode, keys, columns, layout, owner)
        target = replace(target, options=options.options or {}, variables=variables | dict(environment.variables))
        transaction = self.attempt.transactions.get(options.connector)
        self.writer = transaction.open_table(target) if transaction else None
        existing = self.writer.existing if self.writer else {}
        self._fittings = {
            name: Fitting(self.name, name, storage, existing[name], self.attempt.spellings)
            for name, storage in columns.items()
            if name in existing
        }
        if options.customer_column and options.customer_column in existing:
            self._refuse_unfit_customer(options.customer_column, environment.customer)
        self._held, self._loaded_earlier = Spool(environment.folder), Spool(environment.folder)
        self._write_error: HeadraceError | None = None
        self.sent = Totals(filled=dict.fromkeys(columns, 0))
        self._written = WrittenRows(self.name, self.attempt, schema)
        self.published = Published(0)
        self.reconciled = False
        return {
            name: replace(field, storage=existing[name].storage) if name in existing else field
            for name, field in schema.items()
        }

    def push(self, batch: pl.DataFrame) -> pl.DataFrame | None:
        batch = self.attempt.good_rows(self._fitted(batch))
        if self.mode not in KEYED_MODES:
            return self._write(batch)
        (self._held if self.attempt.fates.counts(batch) else self._loaded_earlier).add(batch)
        return None

    def finish(self) -> Iterator[pl.DataFrame]:
        self._held.extend(self._loaded_earlier)  # Last, so that they win over a child execution's rows.
        folder, seed = self.attempt.environment.folder, self.attempt.hash_seed
        for lasts, superseded in last_of_key(self._held, self.options.key_fields, folder, seed):
            self.attempt.fates.drop(superseded, Fate.DEDUPLICATED, self.name)
            yield self._write(lasts)
        self._written.settle(self._screened())

    @property
    def rows_taken(self) -> int:
        return self.sent.rows - self._written.refused

    def publish(self) -> None:
        if self._write_error:
            raise self._write_error
        if self.writer:
            done = self.published = self.writer.publish()
            self._written.refuse(done.refusals)
            if (taken := done.inserted + done.updated + done.unchanged) != self.rows_taken:
                raise self.mismatch(f"{counted(self.rows_taken, 'row')} were sent, and {taken:,} were written")

    def _screened(self) -> Sequence[Refusal]:
        try:
            return self.writer.screen() if self.writer and self.sent.rows and not self._write_error else ()
        except HeadraceError as error:
            self._write_error = error
            return ()

    def mismatch(self, detail: str) -> HeadraceError:
        return HeadraceError(
            "reconciliation_failed",
            f'The load into "{self.options.table_name}" was rolled back: {detail}.',
            "Look for triggers, rules or row security on the table, and for keys that it holds more than once.",
        )

    def _fitted(self, batch: pl.DataFrame) -> pl.DataFrame:
        if self.options.customer_column:
            batch = batch.with_columns(pl.lit(self.attempt.environment.customer).alias(self.options.customer_column))
        values = {}
        for name, fitting in self._fittings.items():
            fitted = fitting.apply(batch)
            batch = self.attempt.flag(batch, name, self.schema.get(name, Field()), fitted.problems)
            values[name] = fitted.values
        batch = with_values(batch, values) if values else batch
        for name, field in self.schema.items():
            batch = self.attempt.flag(batch, name, field, unstorable(batch[name], field.storage))
        return batch

    def _refuse_unfit_customer(self, column: str, customer: str) -> None:
        """In a column of numbers, the customers 007 and 7 would share their rows."""
        fitted = self._fittings[column].apply(pl.DataFrame({column: [customer]}))
        if any(problem.rows.any() for problem in fitted.problems) or as_text(fitted.values).item() != customer:
            cause = f'The column "{column}" of the table cannot hold the customer\'s external id "{customer}" as it is.'
            raise HeadraceError("customer_column", cause, "Change that id, or the column's type.")

    def _write(self, batch: pl.DataFrame) -> pl.DataFrame:
        if not self.attempt.fates.counts(batch):
            return batch
        if self.options.row_limit is not None:
            room = self.options.row_limit - self.sent.rows
            self.attempt.fates.drop(batch[room:], Fate.FILTERED, self.name)
            batch = batch[:room]
        if not batch.height:
            return batch
        self._written.add(batch)
        self.sent.add(batch)
        if self.writer and not self._write_error:
            try:
                self.writer.write(batch)
            except HeadraceError as error:
                # Raised only after the gate, since the refused rows may rest on a spelling that is still a guess.
                self._write_error = error
        return batch
