from collections.abc import Iterator
from typing import Any

import polars as pl

from config.core.options import Options
from config.core.words import counted
from pipelines.engine.steps.base import Step, steps
from pipelines.engine.steps.load import Load


class ReconcileOptions(Options):
    compare_row_counts: bool = True
    check_field_completeness: bool = True


@steps.register("reconcile")
class Reconcile(Step[ReconcileOptions]):
    """Reads back what the loads before it wrote. A difference rolls the execution back."""

    label = "Reconcile"
    options_model = ReconcileOptions
    follows_a_load = True

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        return batch

    def publish(self) -> None:
        for load in _loads_before(self):
            is_wanted = self.options.compare_row_counts or self.options.check_field_completeness
            if is_wanted and load.writer and not load.target.is_dry_run and (found := load.writer.read_back()):
                if self.options.compare_row_counts and found.rows != load.sent.rows:
                    raise load.mismatch(f"{counted(load.sent.rows, 'row')} were sent, and {found.rows:,} are there")
                for column, sent in load.sent.filled.items() if self.options.check_field_completeness else ():
                    # More is fine: a trigger may fill what was empty.
                    if found.filled[column] < sent:
                        raise load.mismatch(
                            f'"{column}" was sent {counted(sent, "value")}, and holds {found.filled[column]:,}'
                        )
                load.reconciled = True


def _loads_before(step: Step[Any]) -> Iterator[Load]:
    earlier = list(step.inputs)
    while earlier:
        step = earlier.pop()
        earlier += step.inputs
        if isinstance(step, Load):
            yield step
