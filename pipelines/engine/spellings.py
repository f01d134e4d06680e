"""How each column writes its dates and numbers, settled over the whole delivery.

Columns are converted on a guess while the evidence is tallied, so the usual delivery is read once. Where the guess
proves wrong, the attempt is rolled back and the next one starts from what was settled.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from config.core.frames import only
from config.core.options import Options
from pipelines.engine.report import Question
from tdm.types.base import Cells, ColumnType, Converted, Settlement, Spelling, column_types
from tdm.types.evidence import Change, order_of


class Converter:
    """Cells that a person typed are read in the spelling of the file's own cells, and have no say in it."""

    def __init__(self, column_type: type[ColumnType[Any]], options: Options, known: Spelling) -> None:
        self.column_type, self.options, self.known = column_type, options, known
        self._of_file = column_type(options, known)
        self._guesses: set[str | None] = set()
        self.rests_on_edits = False

    @cached_property
    def _of_all(self) -> ColumnType[Any]:
        return self.column_type(self.options, self.known)

    def convert(self, cells: Cells, edited: pl.Series | None = None) -> Converted:
        if edited is None or self.known.given or not self.column_type.spellings or not edited.any():
            return self._of_file.convert(cells)
        self._of_file.convert(Cells(only(~edited, cells.text), cells.native))
        guess = self._of_file.settle().spelling
        self._guesses.add(guess)
        return (self.column_type(self.options, Spelling(given=guess)) if guess else self._of_all).convert(cells)

    def settle(self) -> Settlement:
        settlement = self._of_file.settle()
        if settlement.doubt or not self._guesses:
            return settlement
        if settlement.spelling:
            return replace(settlement, reread=settlement.reread or self._guesses != {settlement.spelling})
        self.rests_on_edits = True
        return self._of_all.settle()


class StatedConverter(Converter):
    """Reads in a format that a person stated, and notices when the file has left it.

    Unless it is disputed, evidence is gathered only once a cell is bad: from the first batch and those with some."""

    def __init__(self, column_type: type[ColumnType[Any]], options: Options, known: Spelling) -> None:
        super().__init__(column_type, options, known)
        self._format = known.given or ""
        self._spelling = self._format if self._format in column_type.spellings else order_of(self._format)
        self._unbound = column_type(options, Spelling(pinned=self._spelling, disputed_by=known.disputed_by))
        self._first: list[tuple[Cells, pl.Series | None, pl.Series]] | None = None
        self._fitting = self._fitting_unbound = 0

    def convert(self, cells: Cells, edited: pl.Series | None = None) -> Converted:
        converted = super().convert(cells, edited)
        batch = (cells, edited, converted.values)
        if self.known.disputed_by or any(problem.rows.any() for problem in converted.problems):
            for each in [*(self._first or ()), batch]:
                self._weigh(*each)
            self._first = []
        elif self._first is None:
            self._first = [batch]
        return converted

    def _weigh(self, cells: Cells, edited: pl.Series | None, values: pl.Series) -> None:
        text = cells.text if edited is None else only(~edited, cells.text)
        self._fitting += values.count()
        self._fitting_unbound += self._unbound.convert(Cells(text, cells.native)).values.count()

    def settle(self) -> Settlement:
        found = self._unbound.settle()
        if self._format == self._spelling:
            return found if isinstance(found, Change) else Settlement()
        stated = {self._format: f"As stated ({self._format})"}
        if isinstance(found, Change):
            return replace(found, was=self._format, choices={**found.choices, **stated})
        if self._fitting_unbound <= 2 * self._fitting:
            return Settlement()
        labels = self.column_type.spellings
        doubt, choices = f'Most cells no longer match "{self._format}"', {**labels, **stated}
        if found.doubt:
            return Settlement(doubt=f"{doubt}. {found.doubt}", choices=choices)
        proposed = found.spelling or self._spelling or next(iter(labels))
        doubt += f', but can be read as "{labels[proposed]}".'
        return Change(doubt=doubt, choices=choices, was=self._format, proposed=proposed)


@dataclass
class Verdict:
    reread: bool = False
    questions: list[Question] = field(default_factory=list)
    to_pin: dict[str, str] = field(default_factory=dict)


class Spellings:
    def __init__(
        self,
        pinned: Mapping[str, str],
        answers: Mapping[str, str],
        make: type[Converter] = Converter,
        formats: Mapping[str, str] | None = None,
        disputes: Mapping[str, str] | None = None,
    ) -> None:
        self._formats, self._doubts_formats, self._disputes = formats or {}, disputes is not None, disputes or {}
        self._pinned, self._answers, self._make = pinned, answers, make
        self._settled: dict[tuple[str, str], str] = {}
        self._open: dict[tuple[str, str], Converter] = {}
        self._from_edits: set[tuple[str, str]] = set()

    def converter(self, step: str, column: str, type: str, options: Options, format: str | None = None) -> Converter:
        column_type = column_types[type]
        # What was pinned before the column changed its type means nothing now.
        answer, pinned, repaired, rival = (
            each[column] if each.get(column) in column_type.spellings else None
            for each in (self._answers, self._pinned, self._formats, self._disputes)
        )
        if format := repaired or format:
            if column in self._answers or not self._doubts_formats or not column_type.spellings:
                return self._make(column_type, options, Spelling(given=answer or format))
            known = Spelling(given=format, disputed_by=rival)
            stated = self._open[step, column] = StatedConverter(column_type, options, known)
            return stated
        known = Spelling(given=answer or self._settled.get((step, column)), pinned=pinned, disputed_by=rival)
        converter = self._open[step, column] = self._make(column_type, options, known)
        return converter

    def settle(self) -> Verdict:
        verdict = Verdict()
        for key, converter in self._open.items():
            column, settlement = key[1], converter.settle()
            if converter.rests_on_edits:
                self._from_edits.add(key)
            if settlement.doubt:
                if all(question.column != column for question in verdict.questions):
                    question = Question(column=column, reason=settlement.doubt, choices=dict(settlement.choices))
                    if isinstance(settlement, Change):
                        question = question.model_copy(update={"was": settlement.was, "proposed": settlement.proposed})
                    verdict.questions.append(question)
            elif settlement.spelling:
                if key not in self._from_edits:
                    verdict.to_pin[column] = settlement.spelling
                if settlement.reread and key not in self._settled:
                    verdict.reread = True
                    self._settled[key] = settlement.spelling
        self._open.clear()
        return verdict
