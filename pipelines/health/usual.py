"""What is usual for a feed's deliveries, and what is not."""

from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import Any

RECENT = 20
_FEWEST_FOR_SIZE = 5
_FEWEST_FOR_COLUMNS = 3
_FEWEST_ROWS_OFF = 5
_LEAST_SHARE_FILLED = 0.25
_MOST_CHANCE = 0.001

Filled = Mapping[str, Mapping[str, Any]]
"""By load, its `rows`, and for each of its `columns` the rows that have a value."""


def usual_size_if_far_off(rows: int, recent: Sequence[int], is_incremental: bool) -> int | None:
    """Far off is beyond half or double the median, and well beyond how far the feed strays by itself."""
    if len(recent) < _FEWEST_FOR_SIZE:
        return None
    usual = median_low(recent)

    def factor(size: int) -> float:
        return max(size, usual, 1) / max(min(size, usual), 0.5)

    second, widest = sorted(map(factor, recent))[-2:]
    # A first full load, or one cut-off file, must not make the next one look normal.
    spread = second if widest > max(2, second**3) else widest
    limit = max(2, spread * min(spread, 5))
    if is_incremental:  # A quiet hour brings next to nothing, and the first fetch after an outage a lot.
        limit = max(limit, 10) if rows > usual else float("inf")
    return usual if factor(rows) > limit and abs(rows - usual) >= _FEWEST_ROWS_OFF else None


def emptied_columns(now: Filled, recent: Sequence[Filled]) -> list[str]:
    """Those with no value at all, where the deliveries before (the newest first) had values."""
    found = (
        column
        for load, taken in now.items()
        for column, count in taken["columns"].items()
        if not count and _is_usually_filled(_history(recent, load, column), taken["rows"])
    )
    return list(dict.fromkeys(found))


def filled_columns(now: Filled) -> set[str]:
    return {column for taken in now.values() for column, count in taken["columns"].items() if count}


def _history(recent: Sequence[Filled], load: str, column: str) -> list[tuple[int, int]]:
    loads = (each[load] for each in recent if load in each)
    return [(each["columns"][column], each["rows"]) for each in loads if column in each["columns"] and each["rows"]]


def _is_usually_filled(history: list[tuple[int, int]], rows_now: int) -> bool:
    if len(history) < _FEWEST_FOR_COLUMNS:
        return False
    filled, rows = map(sum, zip(*history, strict=True))
    share = filled / (rows + 1)  # A few full rows do not prove that it is never blank.
    if share < _LEAST_SHARE_FILLED:
        return False

    def is_no_accident(blank_rows: int) -> bool:
        return bool((1 - share) ** blank_rows < _MOST_CHANCE)

    was_empty = [not count and is_no_accident(size) for count, size in history]
    # One that stays empty has had its alert.
    return is_no_accident(rows_now) and not was_empty[0] and sum(was_empty) <= len(history) // 4
