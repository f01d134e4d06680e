"""Which of a file's columns fills which column of a target data model."""

from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz, utils


@dataclass(frozen=True)
class Target:
    key: str
    label: str
    type: str
    options: Sequence[str] = ()
    description: str = ""


@dataclass(frozen=True)
class Suggestion:
    source: str
    target: str
    confidence: float
    reason: str


def suggest_mappings(
    targets: Sequence[Target],
    columns: Sequence[str],
    rows: Sequence[Sequence[str | None]],
    confirmed: Sequence[tuple[str, str]] = (),
) -> list[Suggestion]:
    candidates = [_compare(column, target, confirmed) for target in targets for column in columns]
    chosen: list[Suggestion] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.confidence):
        taken = any(candidate.source == other.source or candidate.target == other.target for other in chosen)
        if candidate.confidence >= 0.75 and not taken:
            chosen.append(candidate)
    return chosen


def _compare(column: str, target: Target, confirmed: Sequence[tuple[str, str]]) -> Suggestion:
    if (column, target.key) in confirmed:
        return Suggestion(column, target.key, 1.0, "This mapping was confirmed before.")
    likeness = max(fuzz.ratio(column, name, processor=utils.default_process) for name in (target.key, target.label))
    return Suggestion(column, target.key, likeness / 101, "The names are alike.")
