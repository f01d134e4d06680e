"""Settles how a column spells its dates or numbers, from all the cells of a delivery."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import polars as pl

from tdm.types.base import Settlement, Spelling

OVERWHELMING = 19
"""So many cells for a spelling, to each one against it, make the latter mistakes rather than a second spelling."""

_ORDER_BY_FIRST_PART = dict.fromkeys("de", "DMY") | dict.fromkeys("mbBD", "MDY") | {"y": "YMD"}

Readings = tuple[int, ...]
"""How a cell reads in each spelling: 0 where it does not fit, and equal numbers for equal values."""


@dataclass(frozen=True)
class Change(Settlement):
    """More cells speak against the expected spelling than for it."""

    was: str = ""
    proposed: str = ""


@dataclass
class _Contest:
    """Cells that fit only the leading spelling, only its rival, or both with different values."""

    wins: int = 0
    losses: int = 0
    doubtful_example: str | None = None
    winning_example: str = ""
    losing_example: str = ""


class Evidence:
    """`spellings` maps names to labels, the likeliest first. `unusual` ones are never chosen without a person."""

    def __init__(self, spellings: Mapping[str, str], known: Spelling, unusual: Collection[str] = ()) -> None:
        self._labels = spellings
        self._names = list(spellings)
        self._given = known.given
        self._pinned, self._disputed_by = known.pinned, known.disputed_by
        self._unusual = set(unusual) - {known.pinned}
        self._counts: Counter[Readings] = Counter()
        self._examples: dict[Readings, str] = {}
        self._in_batch: set[Readings] = set()
        self._guesses: set[tuple[Readings, str]] = set()

    @property
    def counts(self) -> Mapping[Readings, int]:
        return self._counts

    def add(self, readings: Readings, rows: pl.Series, text: pl.Series) -> None:
        """Count the cells that the mask `rows` picks from `text`."""
        if count := int(rows.sum()):
            self._counts[readings] += count
            self._in_batch.add(readings)
            if readings not in self._examples:
                self._examples[readings] = text.filter(rows)[0].strip()[:60]

    def likeliest(self) -> str:
        return self._given or self._leader([name for name in self._names if name not in self._unusual])

    def choose(self) -> str:
        """The spelling in which to convert the batch that was just added."""
        guess = self.likeliest()
        self._guesses.update((readings, guess) for readings in self._in_batch)
        self._in_batch.clear()
        return guess

    def settle(self, ruled_out: Collection[str] = ()) -> Settlement:
        """`ruled_out` are spellings that the type finds too unlikely to ask about. A pinned one stays in."""
        if self._given:
            return Settlement(self._given)
        known = (self._pinned, self._disputed_by)
        candidates = [name for name in self._names if name not in ruled_out or name in known]
        leader = self._leader(candidates)
        contests = {rival: self._contest(leader, rival) for rival in candidates if rival != leader}
        if self._pinned in contests and leader not in self._unusual:
            return self._change(self._pinned, leader, contests[self._pinned])
        for rival, contest in contests.items():
            if doubt := self._doubt(leader, rival, contest):
                return Settlement(doubt=doubt, choices=self._choices(rival))
            if rival == self._disputed_by and contest.doubtful_example and not contest.wins:
                doubt = f'A delivery that still waits has "{self._labels[rival]}" in place of "{self._labels[leader]}",'
                doubt += f' and "{contest.doubtful_example}" could be either.'
                return Change(doubt=doubt, choices=self._choices(rival), was=leader, proposed=rival)
        reread = any(self._differs(readings, guess, leader) for readings, guess in self._guesses)
        proven = bool(contests) and all(contest.wins for contest in contests.values())
        confirmed = leader == self._pinned and bool(self._counts)
        return Settlement(leader if proven or confirmed or reread else None, reread)

    def _choices(self, rival: str) -> dict[str, str]:
        return {name: label for name, label in self._labels.items() if name == rival or self._fitting(name)}

    def _change(self, was: str, leader: str, contest: _Contest) -> Change:
        doubt = f'Earlier deliveries had "{self._labels[was]}", but "{contest.winning_example}" fits only'
        doubt += f' "{self._labels[leader]}".'
        if contest.losses:
            doubt += f' Fewer cells, such as "{contest.losing_example}", still fit only the former.'
        if contest.doubtful_example:
            doubt += f' "{contest.doubtful_example}" could be either.'
        return Change(doubt=doubt, choices=self._choices(was), was=was, proposed=leader)

    def _reading(self, readings: Readings, spelling: str) -> int:
        return readings[self._names.index(spelling)]

    def _differs(self, readings: Readings, guess: str, verdict: str) -> bool:
        # A cell that fits neither differs too: its message names the column's spelling.
        guessed = self._reading(readings, guess)
        return guess != verdict and (not guessed or guessed != self._reading(readings, verdict))

    def _fitting(self, spelling: str) -> int:
        return sum(count for readings, count in self._counts.items() if self._reading(readings, spelling))

    def _leader(self, candidates: list[str]) -> str:
        return max(candidates, key=lambda name: (self._fitting(name), name == self._pinned))

    def _contest(self, leader: str, rival: str) -> _Contest:
        contest = _Contest()
        for readings, count in sorted(self._counts.items()):
            ours, theirs = self._reading(readings, leader), self._reading(readings, rival)
            if ours and not theirs:
                contest.wins += count
                contest.winning_example = self._examples[readings]
            elif theirs and not ours:
                contest.losses += count
                contest.losing_example = self._examples[readings]
            elif ours != theirs:
                contest.doubtful_example = self._examples[readings]
        return contest

    def _doubt(self, leader: str, rival: str, contest: _Contest) -> str | None:
        ours, theirs = (f'"{self._labels[name]}"' for name in (leader, rival))
        doubtful, winning = contest.doubtful_example, contest.winning_example
        if contest.losses and contest.wins < OVERWHELMING * contest.losses:
            if doubtful or leader in self._unusual or (contest.wins == contest.losses and leader != self._pinned):
                return f'The cells disagree: "{winning}" fits {ours}, but "{contest.losing_example}" fits {theirs}.'
            return None
        if doubtful and rival == self._pinned:
            return f'Earlier deliveries had {theirs}, but "{winning}" fits {ours}, so "{doubtful}" could be either.'
        if doubtful and not contest.wins and leader != self._pinned:
            return f'"{doubtful}" can be read as {ours} or as {theirs}, and no other cell tells which.'
        if contest.wins and leader in self._unusual:
            return f'"{winning}" is either a mistake or written as {ours}.'
        return None


def order_of(pattern: str) -> str | None:
    """Of a strptime pattern. One that begins with a whole year says nothing of dates that end with it."""
    first = re.search("%-?([deymbBDYF])", pattern.replace("%%", ""))
    return _ORDER_BY_FIRST_PART.get(first[1]) if first else None
