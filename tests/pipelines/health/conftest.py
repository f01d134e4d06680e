import itertools
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from pipelines.executions.ticking import tick
from pipelines.health.tasks import look_for_late_deliveries

COLUMNS = [{"key": "id", "type": "integer"}, {"key": "email"}, {"key": "note"}]
MONDAY = datetime(2031, 3, 3, 9, tzinfo=UTC)
BAD = "id,email,note\n1,a@example.com,\nx,b@example.com,\n"
_ids = itertools.count()


def people(rows, email="someone@example.com"):
    return "id,email,note\n" + "".join(f"{next(_ids)},{email},\n" for _ in range(rows))


def alerts(api, **filters):
    return [(each["kind"], each["status"]) for each in reversed(api.get("/v1/alerts", **filters)["results"])]


class Clock:
    def __init__(self):
        self.moment = MONDAY

    def now(self):
        self.moment += timedelta(microseconds=1)
        return self.moment

    def go(self, **after_monday):
        """The scheduler does its chores on getting there."""
        self.moment = MONDAY + timedelta(**after_monday)
        tick()
        look_for_late_deliveries()


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(timezone, "now", (clock := Clock()).now)
    return clock
