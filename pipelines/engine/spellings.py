"""How each column writes its dates and numbers, settled over the whole delivery.

Columns are converted on a guess while the evidence is tallied, so the usual delivery is read once. Where the guess
proves wrong, the attempt is rolled back and the next one starts from what was settled.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from config.core.options import Options
from pipelines.engine.report import Question
from tdm.types.base import ColumnType, Spelling, column_types


@dataclass
class Verdict:
    reread: bool = False
    questions: list[Question] = field(default_factory=list)
    to_pin: dict[str, str] = field(default_factory=dict)


class Spellings:
    def __init__(self, pinned: Mapping[str, str], answers: Mapping[str, str]) -> None:
        self._pinned, self._answers = pinned, answers
        self._settled: dict[tuple[str, str], str] = {}
        self._open: dict[tuple[str, str], ColumnType[Any]] = {}

    def converter(
        self, step: str, column: str, type: str, options: Options, format: str | None = None
    ) -> ColumnType[Any]:
        column_type = column_types[type]
        if format:
            return column_type(options, Spelling(given=format))
        # What was pinned before the column changed its type means nothing now.
        answer, pinned = (
            spelling if spelling in column_type.spellings else None
            for spelling in (self._answers.get(column), self._pinned.get(column))
        )
        converter = column_type(options, Spelling(given=answer or self._settled.get((step, column)), pinned=pinned))
        self._open[step, column] = converter
        return converter

    def settle(self) -> Verdict:
        verdict = Verdict()
        for (step, column), converter in self._open.items():
            settlement = converter.settle()
            if settlement.doubt:
                verdict.questions.append(
                    Question(column=column, reason=settlement.doubt, choices=dict(settlement.choices))
                )
            elif settlement.spelling:
                verdict.to_pin[column] = settlement.spelling
                if settlement.reread and (step, column) not in self._settled:
                    verdict.reread = True
                    self._settled[step, column] = settlement.spelling
        return verdict
