"""Which of a file's new columns is one that it has lost, by their names and their values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import polars as pl
from rapidfuzz import fuzz

from tdm.matching.shapes import NUMERIC, Shape, sample_cells, shape_of
from tdm.matching.spelling import squashed, words_of
from tdm.matching.suggest import Target, suggest_mappings

_MOST = 0.6
_CLEAR_LEAD = 0.15
_SAME_NAME = 0.9
_CLOSE_NAME = 0.8
"""Below this lie the names that narrow one, as "Manager email" does "Email"."""
_SUBJECTS = {"client", "contact", "customer", "employee", "member", "person", "record", "user"}
"""Words for the row itself. "Customer email" is the row's own, unlike "Manager email"."""
_ROWS_FOR_NAMES = 100
_FEWEST_VALUES, _FEWEST_NUMBERS = 3, 10
# Two unrelated columns of these shapes may well hold the same values, and one column others from day to day.
_FIGURES = NUMERIC | {Shape.DATE, Shape.CLOCK, Shape.YES_NO}
_TELLING = {Shape.EMAIL, Shape.LINK, Shape.PHONE, Shape.STREET}
_KINDRED = (NUMERIC | {Shape.PHONE}, {Shape.FULL_NAME, Shape.PROSE, Shape.STREET, Shape.WORDS}, {Shape.CODE})


@dataclass(frozen=True)
class Match:
    column: str
    header: str
    score: float
    reason: str


class Values:
    def __init__(self, cells: pl.Series) -> None:
        self.filled = cells.str.strip_chars().replace("", None).drop_nulls()
        self.distinct = self.filled.unique(maintain_order=True)

    @cached_property
    def shape(self) -> Shape:
        return shape_of(sample_cells([[cell] for cell in self.filled.head(_ROWS_FOR_NAMES)], 0))

    @property
    def examples(self) -> list[str]:
        return self.distinct.head(3).str.slice(0, 60).to_list()

    def looks_like(self, other: "Values") -> bool:
        return self.shape is other.shape or any({self.shape, other.shape} <= shapes for shapes in _KINDRED)

    def is_built_like(self, other: "Values") -> bool:
        """Many numbers or codes, of one shape and about one length."""
        both = (self, other)
        if self.shape is not other.shape or self.shape not in NUMERIC | {Shape.CODE}:
            return False
        ours, theirs = (median(each.distinct.str.len_chars()) for each in both)
        return all(len(each.distinct) >= _FEWEST_NUMBERS for each in both) and bool(abs(ours - theirs) <= 1)

    @property
    def fewest_shared(self) -> int:
        """That it takes to say anything."""
        return _FEWEST_NUMBERS if self.shape in _FIGURES else _FEWEST_VALUES

    def shared_with(self, other: "Values") -> int:
        return int(self.distinct.is_in(other.distinct.implode()).sum())

    def shares_most_with(self, other: "Values") -> bool:
        """Of the shorter one, since a feed grows."""
        return self.shared_with(other) >= max(self.fewest_shared, _MOST * min(len(self.distinct), len(other.distinct)))

    @property
    def tells_rows_apart(self) -> bool:
        return len(self.distinct) >= _MOST * len(self.filled)


class Comparison:
    """Of the first rows of two deliveries. `before` has no columns where no earlier one is kept."""

    def __init__(self, before: pl.DataFrame, now: pl.DataFrame) -> None:
        self._before, self._now = before, now
        self.old = {column.name: Values(column) for column in before}
        self.new = {column.name: Values(column) for column in now}

    def matches(self, lost: Mapping[str, Sequence[Target]], headers: Sequence[str]) -> dict[str, Match]:
        """Only those that have no near rival. `lost` has, by column, the names and types that it went by."""
        left = [match for column in lost for match in self._matches_of(column, lost[column], headers)]
        found: dict[str, Match] = {}
        while left:
            best = max(left, key=lambda match: match.score)
            rivals = [match for match in left if best.column == match.column or best.header == match.header]
            if sum(match.score > best.score - _CLEAR_LEAD for match in rivals) == 1:
                found[best.column] = best
            left = [match for match in left if match not in rivals]
        return found

    def are_swapped(self, one: str, other: str) -> bool:
        """Whether each has what the other had, and not what it had itself."""
        crossed, straight = [(one, other), (other, one)], [(one, one), (other, other)]
        agreements = [self._agreement(*pair) or 0 for pair in (*crossed, *straight)]
        if max(agreements) >= _MOST:
            return min(agreements[:2]) >= _MOST and max(agreements[2:]) < min(agreements[:2]) - _CLEAR_LEAD
        shared = [self.old[old].shared_with(self.new[new]) for old, new in (*crossed, *straight)]
        if min(shared[:2]) >= self.old[one].fewest_shared + 4 * max(shared[2:]):
            return True
        if not self.old[one].looks_like(self.old[other]):
            return all(self.old[old].shape is self.new[new].shape for old, new in crossed)
        return _order(self._before, one, other) * _order(self._now, one, other) < 0

    def _matches_of(self, column: str, targets: Sequence[Target], headers: Sequence[str]) -> Iterator[Match]:
        rows = self._now.select(self._now[header] for header in headers).head(_ROWS_FOR_NAMES).rows()
        if targets[0].type in ("email", "phone"):  # A wider name for it, which does not make it somebody else's.
            targets = [*targets, Target("Contact", "Contact", targets[0].type)]
        suggested = [each for target in targets for each in suggest_mappings([target], headers, rows)]
        for header in headers:
            name = max([_misspelling(column, header), *(s.confidence for s in suggested if s.source == header)])
            if verdict := self._judged(column, header, name):
                yield Match(column, header, verdict[0] + name, verdict[1])

    def _judged(self, column: str, header: str, name: float) -> tuple[float, str] | None:
        old, new = self.old.get(column), self.new[header]
        if old is None or old.filled.is_empty() or (new.filled.is_empty() and name >= _SAME_NAME):
            return (0, "its name and the kind of its values suit") if name >= _CLOSE_NAME else None
        if new.filled.is_empty():
            return None
        agreement = self._agreement(column, header)
        if agreement is not None and agreement >= _MOST:
            return 1 + agreement, "the same rows have the same values in it"
        if agreement is not None and old.shape not in _FIGURES and name < _SAME_NAME:
            return None
        is_in_its_place = self._before.get_column_index(column) == self._now.get_column_index(header)
        if old.shares_most_with(new) and agreement is None:
            are_ids = old.tells_rows_apart and old.shape is Shape.DIGITS
            if name or are_ids or (old.shape not in _FIGURES and (old.tells_rows_apart or is_in_its_place)):
                return 0.5, "it has mostly the same values"
        if not old.looks_like(new):
            return None
        if name >= _CLOSE_NAME:
            return 0, "its name suits, and its values look alike"
        # A feed that appends brings other values each time. These hints count only where no column has more for it.
        ours, theirs = set(words_of(column)), set(words_of(header))
        only_says_whose = ours ^ theirs <= _SUBJECTS and (ours < theirs or theirs < ours)
        if ours & theirs and not only_says_whose:  # As "Order date" and "Ship date".
            return None
        if name or ours & theirs:
            return -0.5, "its name is related, and its values look alike"
        if agreement is None and old.shape is new.shape and old.shape in _TELLING:
            return -0.5, "no other new column has values of that kind"
        if agreement is None and is_in_its_place and old.is_built_like(new):
            return -0.5, "it stands in its place, and its values look alike"
        return None

    def _agreement(self, column: str, header: str) -> float | None:
        """The share of equal cells in rows that came both times, beyond chance. None if that says nothing."""
        if self._same_rows is None:
            return None
        old, new = (
            frame[name][rows].str.strip_chars().fill_null("")
            for frame, name, rows in zip((self._before, self._now), (column, header), self._same_rows, strict=True)
        )
        chance = int(old.rename("cell").unique_counts().sort()[-1]) / len(old)
        return None if chance > 0.9 else (int((old == new).sum()) / len(old) - chance) / (1 - chance)

    @cached_property
    def _same_rows(self) -> tuple[pl.Series, pl.Series] | None:
        """Their places in both, by the first column that is a key in both, and that is more than a row's number."""
        for name in (name for name in self.old if name in self.new):
            keys = [frame[name].rename("key") for frame in (self._before, self._now)]
            if all(key.drop_nulls().n_unique() == len(key) for key in keys):
                old, new = (key.to_frame().with_row_index("place") for key in keys)
                both = old.join(new, on="key", suffix="_now")
                if both.height >= _FEWEST_VALUES and not self._only_counts(name, both):
                    return both["place"], both["place_now"]
        return None

    def _only_counts(self, key: str, both: pl.DataFrame) -> bool:
        """Rows that it pairs have nothing else in common."""
        others = [name for name in self.old if name in self.new and name != key]
        equal = (self._before[name][both["place"]] == self._now[name][both["place_now"]] for name in others)
        return bool(others) and all(cells.sum() < _MOST * both.height for cells in equal)


def _order(rows: pl.DataFrame, one: str, other: str) -> int:
    """1 if the first amount is often the larger and never the smaller, as gross is beside net. -1 for the reverse."""
    first, second = (rows[name].str.replace(",", ".").cast(pl.Float64, strict=False).abs() for name in (one, other))
    above, below = int((first > second).sum()), int((first < second).sum())
    return 0 if min(above, below) or max(above, below) < _FEWEST_NUMBERS else 1 if above else -1


def _misspelling(name: str, header: str) -> float:
    """How alike they are, if a slip of the keys is all that parts them. Another number is none."""
    likeness = fuzz.ratio(squashed(name), squashed(header)) / 100
    return likeness if likeness >= _SAME_NAME and re.findall(r"\d+", name) == re.findall(r"\d+", header) else 0
