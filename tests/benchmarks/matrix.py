"""Runs each case of a group at three sizes, and holds the figures against the bars."""

import os
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from tests.benchmarks.processes import Usage

SIZES = os.environ.get("SIZES", "small,usual,large").split(",")
SMALL_ROWS, MOST_GROWTH, MOST_MEGABYTES = 1_000, 12, 1024
GROUPS = {}


def group(function):
    """It takes the bench and an ExitStack for its servers, and yields cases."""
    GROUPS[function.__name__] = function
    return function


@dataclass
class Figure:
    usage: Usage
    beside: dict[str, float]
    """The seconds of each peer or floor."""


@dataclass
class Case:
    name: str
    usual: int
    run: Callable[[int], Figure]
    """Takes the number of rows, and asserts that they arrived."""
    streams: bool = True
    """False where the docs say that the input is held in memory."""
    like: tuple[str, float] | None = None
    """An earlier case, and how many times as long this one may take. Not at the small size, which is all overhead."""
    small_within: float | None = None
    """In seconds."""

    @property
    def sizes(self):
        if not self.usual:
            return {"usual": 0}
        sizes = {"small": min(SMALL_ROWS, self.usual // 10), "usual": self.usual, "large": 10 * self.usual}
        return {size: sizes[size] for size in SIZES}


def lacking(registry, covered):
    """A case that fails, for each entry that has none."""

    def fail(rows):
        raise AssertionError("The matrix has no case for this. Add one to its group's table.")

    return [Case(name, 0, fail) for name in registry if name not in covered]


class Report:
    def __init__(self):
        self.figures, self.missed, self.failed = {}, [], []

    def run(self, bench, group, wanted):
        print(f"\n{group:54}{'rows':>9}{'time':>10}{'CPU':>9}{'peak':>9}{'rise':>6}  times as long as", flush=True)
        with ExitStack() as servers:
            for case in GROUPS[group](bench, servers):
                if wanted in case.name:
                    self._run_case(group, case)

    def _run_case(self, group, case):
        for size, rows in case.sizes.items():
            title = f"{group}: {case.name}" + (f", {rows:,} rows" if rows else "")
            try:
                figure = case.run(rows)
            except (Exception, pytest.skip.Exception) as error:  # One case must not cost the rest of a long run.
                traceback.print_exc(limit=-2)
                self.failed.append(f"{title}: {error!r}"[:300])
                return
            usage = self.figures[group, case.name, size] = figure.usage
            ratios = ", ".join(f"{usage.seconds / seconds:.2f}x {name}" for name, seconds in figure.beside.items())
            measures = f"{usage.seconds:8.3f} s{usage.cpu:7.3f} s{usage.megabytes:6} MB{usage.grown:+6}"
            print(f"  {case.name:52}{f'{rows:,}' if rows else '':>9}{measures}  {ratios}", flush=True)
            self.missed += [f"{title}: {miss}" for miss in self._misses(group, case, size, usage)]

    def _misses(self, group, case, size, usage):
        def times(name, size):
            other = self.figures.get((group, name, size))
            return usage.seconds / other.seconds if other else 0

        if size == "large" and (growth := times(case.name, "usual")) > MOST_GROWTH:
            yield f"{growth:.1f} times the time of a tenth of the input, against {MOST_GROWTH}"
        if case.streams and usage.megabytes >= MOST_MEGABYTES:
            yield f"{usage.megabytes} MB, against {MOST_MEGABYTES}"
        if size != "small" and case.like and (ratio := times(case.like[0], size)) > case.like[1]:
            yield f'{ratio:.1f} times the time of "{case.like[0]}", against {case.like[1]}'
        if size == "small" and case.small_within and usage.seconds >= case.small_within:
            yield f"{usage.seconds:.2f} s, against {case.small_within}"

    def close(self):
        """The exit status. Only a case that failed makes it 1, since times depend on the machine."""
        if self.figures or self.failed:
            for title, lines in (("Bars missed", self.missed), ("Cases that failed", self.failed)):
                print(f"\n{title}: {len(lines) or 'none'}", *lines, sep="\n  ")
        return int(bool(self.failed))
