"""Pages of rejected rows, with the pending edits applied and checked again."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from config.core.sources import ROW
from config.web.storage import local_path
from pipelines.engine import records
from pipelines.engine.definition import Definition
from pipelines.engine.fixes import Fixes
from pipelines.engine.preview import FrameTable, preview
from pipelines.engine.report import ProblemGroup, Report
from pipelines.engine.steps.read import ReadOptions
from pipelines.models.reviewable import Reviewable
from pipelines.review import keeping

_Error = dict[str, Any]


@dataclass
class Cell:
    place: int
    column: str
    value: str | None
    before: str | None
    errors: list[_Error]
    was_bad: bool
    """And not for repeating another row's value, so other cells like it may want the same edit."""
    is_replaced: bool
    """Together with all cells like it."""
    is_kept: bool = False
    """A rule makes this edit in future deliveries."""

    @property
    def is_edited(self) -> bool:
        return self.value != self.before

    @property
    def level(self) -> str:
        return min((error["level"] for error in self.errors), default="edited" if self.is_edited else "")


@dataclass
class Row:
    number: int
    cells: list[Cell]
    errors: list[_Error] = field(default_factory=list)
    """Those that belong to no one cell of the file."""
    is_dropped: bool = False
    is_accepted: bool = False

    @property
    def is_malformed(self) -> bool:
        return any(error["column"] is None for error in self.errors)

    @property
    def state(self) -> str:
        if self.is_dropped:
            return "dropped"
        is_bad = any(error["level"] == "error" for error in self.errors) or any(c.level == "error" for c in self.cells)
        return "rejected" if is_bad else "fixed"


@dataclass
class ProblemRows:
    subject: Reviewable
    definition: Definition
    answers: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def report(self) -> Report:
        assert self.subject.parsed_report
        return self.subject.parsed_report

    @property
    def fixes(self) -> Fixes:
        return Fixes.model_validate(self.subject.pending_fixes)

    @property
    def groups(self) -> list[ProblemGroup]:
        return [group for group in self.report.problems if group.level == "error"]

    @property
    def columns(self) -> list[str]:
        return self.report.sources[0].columns

    @cached_property
    def _kept(self) -> set[tuple[str, str | None, str | None]]:
        return {(rule.column, rule.old, rule.new) for rule in keeping.kept_for(self.subject, self.columns)}

    def numbers(self, group: ProblemGroup | None, offset: int, limit: int) -> list[int]:
        with self._scan(records.ERRORS if group else records.REJECTED_ROWS) as found:
            if group:
                found = found.filter(pl.col("column").eq_missing(group.column), message=group.message)
            return found.select("row").slice(offset, limit).collect()["row"].to_list()

    def rows(self, numbers: list[int]) -> list[Row]:
        if not numbers:
            return []
        stored = self._stored(records.REJECTED_ROWS, numbers)
        if stored.is_empty():
            return []
        cells = pl.DataFrame(stored["cells"].to_list(), schema=dict.fromkeys(self.columns, pl.String), orient="row")
        before = cells.with_columns(stored["row"].alias(ROW))
        fixes, found = self.fixes, _by_row(records.with_full_message(self._stored(records.ERRORS, numbers)))
        after = fixes.apply(before).select(before.columns)
        pairs = {number: (old, new) for number, old, new in zip(before[ROW], before.rows(), after.rows(), strict=True)}
        edited = pl.col(ROW).is_in([number for number, (old, new) in pairs.items() if old != new])
        explained, now = self._check(before.filter(edited)), self._check(after.filter(edited))
        rows = []
        for number, (old, new) in pairs.items():
            errors = found[number]
            if old != new:
                # What only the whole file or the destination can tell stands until its cell is edited.
                changed = {
                    name for name, *values in zip(self.columns, old, new, strict=False) if values[0] != values[1]
                }
                known = {error["column"] for error in explained[number] + now[number]}
                errors = now[number] + [e for e in errors if e["column"] not in known and e["source"] not in changed]
            rows.append(self._row(number, old, new, errors, found[number], fixes))
        return rows

    def _row(self, number: int, old: Any, new: Any, errors: list[_Error], found: list[_Error], fixes: Fixes) -> Row:
        accepted = number in fixes.accepted_rows
        alone = {error["source"] for error in found if error["twin_row"] is None}
        replaced = {(each.column, each.old, each.new) for each in fixes.replacements}
        cells = [
            Cell(
                place,
                name,
                new[place],
                old[place],
                [error for error in errors if error["source"] == name],
                was_bad=name in alone,
                is_replaced=(name, old[place], new[place]) in replaced,
                is_kept=(name, old[place], new[place]) in self._kept,
            )
            for place, name in enumerate(self.columns)
        ]
        loose = [error for error in errors if error["source"] is None and not (accepted and error["column"] is None)]
        return Row(number, cells, loose, number in fixes.dropped_rows, accepted)

    def _check(self, rows: pl.DataFrame) -> dict[int, list[_Error]]:
        if rows.is_empty() or len(self.definition.options_of(ReadOptions)) > 1:  # A preview has one source.
            return defaultdict(list)
        answers = {**self.report.spellings, **self.answers}
        return _by_row(preview(self.definition, FrameTable("", self.columns, rows), {}, answers=answers).errors)

    def _stored(self, name: str, numbers: list[int]) -> pl.DataFrame:
        with self._scan(name) as found:
            # The range lets Parquet's statistics skip nearly all of the file.
            row = pl.col("row")
            return found.filter(row.is_between(min(numbers), max(numbers)), row.is_in(numbers)).collect()

    @contextmanager
    def _scan(self, name: str) -> Iterator[pl.LazyFrame]:
        with local_path(self.subject.record_path(name)) as path:
            yield pl.scan_parquet(path, glob=False)


def _by_row(errors: pl.DataFrame) -> dict[int, list[_Error]]:
    found = defaultdict(list)
    for error in errors.iter_rows(named=True):
        found[error["row"]].append(error)
    return found
