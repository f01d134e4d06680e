"""What the steps share during one pass over a delivery."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from config.core.destinations import Transaction
from config.core.frames import constant, is_true, rows_where, with_columns
from config.core.sources import ROW
from pipelines.engine.environment import Environment
from pipelines.engine.fates import Fate, Fates, rows_by_file
from pipelines.engine.fixes import FixedTable, Fixes
from pipelines.engine.hindsight import Hindsight, Refused
from pipelines.engine.keys import TWIN_ROW
from pipelines.engine.quarantine import Finding, Quarantine
from pipelines.engine.schema import BOOKKEEPING, FILE, REJECTED, Field
from pipelines.engine.spellings import Spellings
from tdm.types.base import Problem


class Attempt:
    def __init__(
        self,
        environment: Environment,
        transactions: Mapping[str, Transaction],
        spellings: Spellings,
        hash_seed: int,
        hindsight: Hindsight | None = None,
    ) -> None:
        self.environment = environment
        self.transactions = transactions
        """By connector. One that an earlier attempt has committed is left out."""
        self.spellings, self.hash_seed = spellings, hash_seed
        first, *others = environment.sources.values()
        self.tables = [FixedTable(first, environment.fixes, environment.only_rows)]
        self.tables += [FixedTable(table, Fixes()) for table in others]
        self.fates = Fates(environment.folder, environment.only_rows)
        self.quarantine = Quarantine(self.tables, environment.folder)
        self.hindsight = hindsight or Hindsight()
        self.refused: list[Refused] = []
        self.totals: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
        """By its mark, each line of totals: its file, its number, and where a person finds it."""
        self.combines_rows = False
        self.warnings: list[str] = []
        self.sections: dict[str, Any] = {}
        """Any step may add to these two until its `publish` ends. They go into the report, so must suit JSON."""
        for each in self.hindsight.barred:
            every_row = constant(True, each.rows.height)
            self.flag(each.rows, each.column, each.field, [Problem(every_row, each.message)])

    def flag(
        self, batch: pl.DataFrame, column: str | None, field: Field, problems: Iterable[Problem], level: str = "error"
    ) -> pl.DataFrame:
        """Report the problems' cells, and return the batch with the rows of errors marked as rejected."""
        for problem in problems:
            if not problem.rows.any():
                continue
            mask = is_true(problem.rows)
            bad = pl.DataFrame([batch[name].filter(mask) for name in (FILE, ROW, TWIN_ROW) if name in batch])
            for file, rows in rows_by_file(bad).items() if self.fates.counts(bad) else ():
                ordered = rows if rows[ROW].is_sorted() else rows.sort(ROW)
                numbers, twins = ordered[ROW].to_numpy(), ordered.get_column(TWIN_ROW, default=None)
                self.quarantine.add(
                    file, Finding(numbers, twins, column, field.origins.get(file), problem.message, level)
                )
            if level == "error":
                self.fates.mark(bad, Fate.REJECTED)
                batch = with_columns(batch, [batch[REJECTED] | mask])
        return batch

    def refuse(
        self, batch: pl.DataFrame, column: str | None, field: Field, problems: Sequence[Problem]
    ) -> pl.DataFrame:
        """Like `flag`, for what the destination does not take."""
        for problem in problems:
            if problem.rows.any() and self.fates.counts(batch):
                rows = pl.DataFrame([batch[name] for name in BOOKKEEPING]).filter(problem.rows)
                self.refused.append(Refused(rows, column, field, problem.message))
        return self.flag(batch, column, field, problems)

    def good_rows(self, batch: pl.DataFrame) -> pl.DataFrame:
        return rows_where(batch, self.good(batch))

    def good(self, batch: pl.DataFrame) -> pl.Series:
        """Which rows may go on. The caller leaves the others out."""
        if self.hindsight.barred:
            batch = batch.with_columns(batch[REJECTED] | self.hindsight.bars(batch))
        rejected = batch[REJECTED]
        if self.environment.on_rejected and rejected.any() and self.fates.counts(batch):
            self.environment.on_rejected(batch.filter(rejected))
        return ~rejected
