"""When a feed's next delivery is due, by when the others came.

Time is counted only in the hours or days on which the feed is active, so that a night or a weekend is no gap.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count, islice, pairwise
from statistics import median_high
from typing import TypeVar
from zoneinfo import ZoneInfo

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
_LEAST_GRACE = timedelta(hours=3)
_GRACE_SHARE = 0.15
_MOST_DAYS = 30
_WORKING_DAYS = set(range(5))

IsActive = Callable[[datetime], bool]
SizeT = TypeVar("SizeT", int, timedelta)


@dataclass(frozen=True)
class Due:
    expected_at: datetime
    late_at: datetime


def due_after(moment: datetime, arrivals: Sequence[datetime], zone: ZoneInfo) -> Due | None:
    """None where the arrivals are too few or too irregular to expect another."""
    # By the wall clock, to which senders keep over a change of clocks.
    start, *local = (each.astimezone(zone).replace(tzinfo=None) for each in (moment, *sorted(arrivals)))
    if not local:
        return None
    shift = _shift(local)
    start, local = start + shift, [each + shift for each in local]
    if not (due := _by_hours(start, local) or _by_days(start, local)):
        return None
    return Due(*((each - shift).replace(tzinfo=zone).astimezone(UTC) for each in (due.expected_at, due.late_at)))


def _by_hours(start: datetime, arrivals: list[datetime]) -> Due | None:
    hours = sorted({_hour_of(each) for each in arrivals if each > arrivals[-1] - 28 * DAY})
    days = Counter(each.date() for each in hours)
    # A day or two of uploads is somebody setting it up.
    if len(days) < 3 or len(hours) < 4 * len(days):
        return None
    weekdays = {day.weekday() for day, busy in days.items() if 2 * busy > max(days.values())}
    times = {each.hour for each in hours}

    def is_active(hour: datetime) -> bool:
        return hour.weekday() in weekdays and hour.hour in times

    if not (gaps := _regular_gaps(hours, HOUR, is_active)):
        return None
    usual, longest = gaps
    expected_at, late_at = (_step(_hour_of(start), n, HOUR, is_active) + HOUR for n in (usual, 2 * longest + 1))
    return Due(expected_at, late_at)


def _by_days(start: datetime, arrivals: list[datetime]) -> Due | None:
    # Several files of one day are one delivery, which the first begins.
    firsts = {_day_of(each): each for each in reversed(arrivals)}
    days = sorted(firsts)[-_MOST_DAYS:]
    period = median_high([later - earlier for earlier, later in pairwise(days)] or [DAY])
    if len(days) < (3 if period > 25 * DAY else 4 if period > 5 * DAY else 5):
        return None
    weekdays = _active_weekdays(days) if period <= 7 * DAY else set(range(7))

    def is_active(day: datetime) -> bool:
        return day.weekday() in weekdays

    if not (gaps := _regular_gaps(days, DAY, is_active)):
        return None
    usual, longest = gaps
    if 28 * DAY <= period <= 31 * DAY:
        longest = max(longest, 31)
    times = sorted(firsts[day] - day for day in days)
    expected_at, last_day = (_step(_day_of(start), n, DAY, is_active) for n in (usual, longest))
    grace = max(_LEAST_GRACE, period * _GRACE_SHARE, (_high(times) - times[0]) / 2)
    return Due(expected_at + median_high(times), last_day + _high(times) + grace)


def _shift(arrivals: list[datetime]) -> timedelta:
    """What moves the feed's quietest time to midnight, so that 23:55 and 00:05 fall on one day."""
    hours = sorted({each.hour for each in arrivals[-_MOST_DAYS:]})
    quiet_from, quiet_to = max(pairwise([*hours, hours[0] + 24]), key=lambda pair: pair[1] - pair[0])
    return HOUR * ((12 - (quiet_from + 1 + quiet_to) // 2) % 24 - 12)


def _active_weekdays(days: list[datetime]) -> set[int]:
    seen = Counter(day.weekday() for day in days)
    # A gap of more than a week is an outage, and says nothing of weekdays.
    spans = ((earlier, (later - earlier).days) for earlier, later in pairwise(days))
    chances = seen + Counter((day + DAY * n).weekday() for day, gap in spans if gap <= 7 for n in range(1, gap))
    regular = {weekday for weekday in seen if seen[weekday] > chances[weekday] / 2}
    if sum(seen[weekday] for weekday in regular) >= 0.8 * len(days):
        return regular
    return _WORKING_DAYS if _WORKING_DAYS.issuperset(seen) else set(range(7))


def _regular_gaps(slots: list[datetime], unit: timedelta, is_active: IsActive) -> tuple[int, int] | None:
    """The usual and the longest that is normal, in active units."""
    every = (slots[0] + unit * number for number in range((slots[-1] - slots[0]) // unit + 1))
    active = list(filter(is_active, every))
    places = sorted({bisect_left(active, slot + unit) for slot in slots})
    gaps = sorted(later - earlier for earlier, later in pairwise(places))
    if not gaps:
        return None
    usual, longest = median_high(gaps), _high(gaps)
    if len(gaps) >= 6 and gaps[0] == gaps[-2]:  # Like clockwork, but for one outage.
        return usual, usual
    if longest <= 1.5 * usual + 1 and sum(abs(gap - usual) <= usual / 4 for gap in gaps) >= 0.75 * len(gaps):
        return usual, longest
    # It comes when it likes. With much history, a silence far beyond any other still means something.
    return (usual, 3 * longest) if len(gaps) >= 10 else None


def _high(ascending: Sequence[SizeT]) -> SizeT:
    """Among enough others, one outage is not taken for normal."""
    return ascending[-2 if len(ascending) >= 8 else -1]


def _step(slot: datetime, steps: int, unit: timedelta, is_active: IsActive) -> datetime:
    later = (slot + unit * number for number in count(1))
    return next(islice(filter(is_active, later), steps - 1, None))


def _hour_of(moment: datetime) -> datetime:
    return moment.replace(minute=0, second=0, microsecond=0)


def _day_of(moment: datetime) -> datetime:
    return _hour_of(moment).replace(hour=0)
