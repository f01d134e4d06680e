import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from dateutil import rrule

from pipelines.health.rhythm import due_after

START = datetime(2031, 1, 1)
# By name: the rule, its jitter in minutes, how many come, and the most hours that noticing a missed one may take.
FEEDS = {
    "hourly": ("FREQ=HOURLY", 20, 300, 5),
    "office hours": ("FREQ=HOURLY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=9,10,11,12,13,14,15,16", 20, 150, 70),
    "four a day": ("FREQ=HOURLY;INTERVAL=6", 10, 80, 30),
    "twice a day": ("FREQ=DAILY;BYHOUR=6,18", 30, 80, 30),
    "daily": ("FREQ=DAILY;BYHOUR=7", 45, 120, 5),
    "around midnight": ("FREQ=DAILY;BYHOUR=23;BYMINUTE=40", 40, 60, 5),
    "weekdays": ("FREQ=DAILY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=9", 120, 90, 6),
    "sunday to thursday": ("FREQ=DAILY;BYDAY=SU,MO,TU,WE,TH;BYHOUR=22", 30, 60, 5),
    "three a week": ("FREQ=WEEKLY;BYDAY=MO,WE,FR;BYHOUR=14", 60, 40, 12),
    "every third day": ("FREQ=DAILY;INTERVAL=3;BYHOUR=3", 10, 40, 60),
    "weekly": ("FREQ=WEEKLY;BYDAY=FR;BYHOUR=16", 90, 30, 28),
    "fortnightly": ("FREQ=WEEKLY;INTERVAL=2;BYDAY=TU;BYHOUR=10", 90, 20, 54),
    "twice a month": ("FREQ=MONTHLY;BYMONTHDAY=1,15;BYHOUR=8", 30, 24, 150),
    "monthly": ("FREQ=MONTHLY;BYMONTHDAY=-1;BYHOUR=18", 60, 24, 200),
    "first working day": ("FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=1;BYHOUR=10", 200, 24, 250),
    "second tuesday": ("FREQ=MONTHLY;BYDAY=2TU;BYHOUR=10", 60, 24, 300),
    "quarterly": ("FREQ=MONTHLY;INTERVAL=3;BYMONTHDAY=5;BYHOUR=10", 2000, 12, 450),
}


def arrivals_of(rule, jitter, count, zone):
    chance = random.Random(rule)
    slots = rrule.rrulestr(f"{rule};COUNT={count}", dtstart=START)
    return [
        (slot + timedelta(minutes=chance.uniform(0, jitter))).replace(tzinfo=zone).astimezone(UTC) for slot in slots
    ]


@pytest.mark.parametrize("sender", ["UTC", "Australia/Sydney"])
@pytest.mark.parametrize("name", FEEDS)
def test_a_feed_that_keeps_its_habit_is_never_late_and_one_that_stops_soon_is(name, sender):
    *habit, patience = FEEDS[name]
    arrivals = arrivals_of(*habit, ZoneInfo(sender))
    for known in range(1, len(arrivals)):
        due = due_after(arrivals[known - 1], arrivals[:known], ZoneInfo("UTC"))
        assert due is None or due.late_at > arrivals[known], (known, arrivals[known - 1], arrivals[known], due)
    assert due.late_at < arrivals[-1] + timedelta(hours=patience)


def test_a_few_uploads_at_odd_times_make_no_rhythm():
    for hours in ([0], [0, 1, 2, 3, 4, 5, 6, 24, 25], [0, 24, 48], [0, 24, 200, 230, 900, 2000]):
        arrivals = [START.replace(tzinfo=UTC) + timedelta(hours=each) for each in hours]
        assert due_after(arrivals[-1], arrivals, ZoneInfo("UTC")) is None


def test_feeds_that_come_at_random_are_seldom_late():
    chance, late, gaps = random.Random(1), 0, 0
    for mean_hours in (0.5, 5, 40, 200):
        arrivals = [START.replace(tzinfo=UTC)]
        for _ in range(250):
            due = due_after(arrivals[-1], arrivals, ZoneInfo("UTC"))
            arrivals.append(arrivals[-1] + timedelta(hours=chance.expovariate(1 / mean_hours)))
            late, gaps = late + bool(due and due.late_at < arrivals[-1]), gaps + 1
    assert late < gaps / 100


def test_one_outage_does_not_teach_patience():
    arrivals = arrivals_of("FREQ=DAILY;BYHOUR=7", 10, 30, UTC)
    del arrivals[15:20]
    assert due_after(arrivals[-1], arrivals, ZoneInfo("UTC")).late_at < arrivals[-1] + timedelta(hours=28)
