"""A destination that keeps nothing."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import polars as pl

from config.core.destinations import ExistingColumn, Published, TableWriter, Target, Totals
from pipelines.engine.environment import ignore


@dataclass
class _Tally(TableWriter):
    on_written: Callable[[pl.DataFrame], None]
    totals: Totals
    existing: Mapping[str, ExistingColumn] = field(default_factory=dict)

    def write(self, batch: pl.DataFrame) -> None:
        self.totals.add(batch)
        self.on_written(batch)

    def publish(self) -> Published:
        return Published(self.totals.rows)

    def read_back(self) -> Totals:
        return self.totals


@dataclass
class Nowhere:
    """Destination and transaction in one."""

    on_written: Callable[[pl.DataFrame], None] = ignore
    existing: Mapping[str, ExistingColumn] = field(default_factory=dict)
    on_begin: Callable[[], None] = ignore
    taker_for: Callable[[Target], Callable[[pl.DataFrame], None]] | None = None
    """Gives each table an `on_written` of its own."""

    @contextmanager
    def begin(self, execution_id: str, ledger_schema: str | None) -> Iterator["Nowhere"]:
        self.on_begin()
        yield self

    def receipt(self) -> None:
        return None

    def open_table(self, target: Target) -> _Tally:
        on_written = self.taker_for(target) if self.taker_for else self.on_written
        return _Tally(on_written, Totals(filled=dict.fromkeys(target.columns, 0)), self.existing)

    def commit(self, receipt: str) -> None:
        pass
