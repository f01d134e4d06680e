"""The rows that developer mode has appended, and that a later delivery brings again."""

from contextlib import suppress
from typing import Any

import polars as pl

from config.core.errors import HeadraceError, ReviewNeeded
from config.core.sources import ROW, Table
from config.core.words import counted
from pipelines.appending.places import overwrites, places_of
from pipelines.corrections.pairing import contents
from pipelines.corrections.reading import delivered_table
from pipelines.engine.environment import Overlap
from pipelines.engine.fixes import among
from pipelines.executions import guards
from pipelines.models import Execution, Version

_MOST_COMPARED = 100
"""Of the trials of other bytes, each of whose files has to be opened."""
_CONTENT, _TURN, _TRIED = "content", "turn", "tried"


class Trials:
    def __init__(self, execution: Execution, table: Table, is_database: bool) -> None:
        self._execution, self._is_database = execution, is_database
        self._pairs: dict[Execution, pl.DataFrame] = {}
        """By trial, its rows beside the delivery's that are the same."""
        assert execution.delivery
        trials = execution.pipeline.executions.filter(trial_rows__isnull=False).select_related("version", "delivery")
        if not is_database and (since := execution.pipeline.started_over_at):
            trials = trials.filter(started_at__gt=since)
        places = places_of(load for load in execution.version.loads if not overwrites(load))
        others: dict[Execution, pl.DataFrame] = {}
        for trial in trials.order_by("-number"):
            assert trial.delivery
            if places_of(trial.version.loads) != places or trial.load_id == execution.load_id:
                continue
            if trial.delivery.sha256 == execution.delivery.sha256 and trial.version.sheets == execution.version.sheets:
                rows = pl.Series(trial.trial_rows, dtype=pl.UInt32)
                self._pairs[trial] = pl.DataFrame({_TRIED: rows, ROW: rows})
            elif not trial.is_expired and len(others) < _MOST_COMPARED:
                with suppress(HeadraceError):  # Its file is gone.
                    others[trial] = _rows_of(trial)
        if others:
            self._pair_by_content(others, table)

    def overlap(self) -> Overlap | None:
        if not self._pairs:
            return None
        rows, last = pl.concat(self._pairs.values())[ROW].unique(), max(self._pairs, key=lambda trial: trial.number)
        tried = counted(len(rows), "row")
        cause = f"Nothing was loaded: execution {last.number} loaded {tried} of this in developer mode"
        is_confirmed = guards.is_waived(self._execution, guards.REPEAT)
        if self._is_database:
            cause += ", and the table does not have them all as they would load now."
            fix = "Delete any that are there with other values. Then confirm, which adds the rows that it lacks."
            return Overlap(rows, None if is_confirmed else ReviewNeeded(guards.REPEAT, cause, fix))
        if is_confirmed:
            return None
        if _steps(last.version) != _steps(self._execution.version):
            fix = "Withdraw those rows, and confirm that they are to be sent again."
            raise ReviewNeeded(guards.REPEAT, f"{cause}, and the pipeline's steps have changed since.", fix)
        return Overlap(rows, None)

    def settle(self) -> None:
        """A full load has taken those rows for its own, so a later delivery that has the same is news."""
        for trial, pairs in self._pairs.items():
            remaining = sorted(set(trial.trial_rows or ()) - set(pairs[_TRIED]))
            Execution.unscoped.filter(pk=trial.pk).update(trial_rows=remaining or None)

    def _pair_by_content(self, tried: dict[Execution, pl.DataFrame], table: Table) -> None:
        """By the columns that all have. Rows that are the same in those pair off in their order."""
        columns = [name for name in table.columns if any(name in rows for rows in tried.values())]
        tried = {trial: rows for trial, rows in tried.items() if columns and set(columns) <= set(rows.columns)}
        if not tried:
            return
        theirs = {trial: _numbered(rows, columns) for trial, rows in tried.items()}
        wanted = pl.concat(theirs.values())[_CONTENT].implode()
        found = [_numbered(batch, columns).filter(pl.col(_CONTENT).is_in(wanted)) for batch in table.batches()]
        turn = pl.int_range(pl.len()).over(_CONTENT).alias(_TURN)
        ours = pl.concat([next(iter(theirs.values())).clear(), *found]).with_columns(turn)
        for trial, rows in theirs.items():
            pairs = rows.with_columns(turn).rename({ROW: _TRIED}).join(ours, on=[_CONTENT, _TURN])
            if pairs.height:
                self._pairs[trial] = pairs[[_TRIED, ROW]]


def _rows_of(trial: Execution) -> pl.DataFrame:
    numbers = trial.trial_rows or []
    with delivered_table(trial) as table:
        parts = []
        for batch in table.batches():
            parts.append(batch[[ROW, *table.columns]].filter(among(batch, numbers)))
            if batch.height and batch[ROW][-1] >= max(numbers):
                break
    return pl.concat(parts)


def _numbered(rows: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    return pl.DataFrame([rows[ROW], contents(rows[columns]).alias(_CONTENT)])


def _steps(version: Version) -> list[dict[str, Any]]:
    """Those between its read and its load."""
    return [step for step in version.definition["steps"] if step["type"] not in ("read", "load")]
