"""When a pipeline is due. Slots are counted from the start, so they neither drift nor pile up after downtime."""

import itertools
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from dateutil.relativedelta import relativedelta
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from config.core.errors import Invalid
from config.core.options import Options, TimeZone

# By frequency: its unit, the longest that the unit lasts, and the most of it that fit into a year.
_UNITS = {
    "HOURLY": ("hour", timedelta(hours=1), 365 * 24),
    "DAILY": ("day", timedelta(days=1), 365),
    "WEEKLY": ("week", timedelta(weeks=1), 52),
    "MONTHLY": ("month", timedelta(days=31), 12),
}
# Time to finish a form that was filled in with "now".
_GRACE = timedelta(minutes=5)


def _in_utc(moment: datetime, info: ValidationInfo) -> datetime:
    if not 1970 <= moment.year < 9000:
        raise ValueError("The year is out of range.")
    # A time without an offset is meant in the schedule's zone, which is why that field comes first.
    zone = moment.tzinfo or ZoneInfo((info.data or {}).get("timezone", "UTC"))
    return moment.replace(tzinfo=zone).astimezone(UTC)


def _upper(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


Moment = Annotated[datetime, AfterValidator(_in_utc)]
Frequency = Annotated[Literal["HOURLY", "DAILY", "WEEKLY", "MONTHLY", "ONCE", "CRON"], BeforeValidator(_upper)]


class Schedule(Options):
    frequency: Frequency
    interval: int = Field(1, ge=1, title="Every")
    timezone: TimeZone = Field("UTC", title="Time zone", description="Runs keep their local time over clock changes.")
    starts_on: Moment | None = Field(None, description="The first run. Without it, one interval after saving.")
    ends_on: Moment | None = None
    cron: str | None = Field(None, max_length=200, description="Five fields, for the frequency CRON.")

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.frequency in _UNITS and self.interval > _UNITS[self.frequency][2]:
            raise ValueError("Runs can be at most a year apart. Choose a smaller interval.")
        if self.starts_on and self.ends_on and self.ends_on < self.starts_on:
            raise ValueError("The end is before the start.")
        if self.frequency == "ONCE" and not self.starts_on:
            raise ValueError("A single run needs a start.")
        if (self.frequency == "CRON") != bool(self.cron):
            raise ValueError("A cron expression and the frequency CRON go together.")
        if self.cron:
            try:
                if len(self.cron.split()) != 5:
                    raise CronSimError("It needs five fields")
                CronSim(self.cron, datetime.now(UTC))
            except CronSimError as error:
                raise ValueError(f"This is no cron expression: {error}.") from None
        return self

    def refuse_past(self, now: datetime, path: str) -> None:
        for name, moment in (("startsOn", self.starts_on), ("endsOn", self.ends_on)):
            if moment and moment < now - _GRACE:
                raise Invalid.at(f"{path}.{name}", "This is in the past.")

    def anchored(self, now: datetime) -> Self:
        return self if self.starts_on else self.model_copy(update={"starts_on": now.replace(microsecond=0)})

    def first_run(self, now: datetime) -> datetime | None:
        """For a schedule that is being saved. A start that has only just passed still counts."""
        just_passed = self.starts_on and now - _GRACE <= self.starts_on <= now and not self.cron
        return self.starts_on if just_passed else self.anchored(now).next_after(now)

    def next_after(self, moment: datetime) -> datetime | None:
        """For a schedule that has a start."""
        assert self.starts_on
        if self.cron:
            since = max(moment, self.starts_on - timedelta(seconds=1)).astimezone(ZoneInfo(self.timezone))
            slot = next((local.astimezone(UTC) for local in CronSim(self.cron, since)), None)
        elif self.frequency == "ONCE":
            slot = self.starts_on if self.starts_on > moment else None
        else:
            surely_past = max(0, (moment - self.starts_on) // (_UNITS[self.frequency][1] * self.interval) - 1)
            slot = next(slot for slot in map(self._slot, itertools.count(surely_past)) if slot > moment)
        return slot if slot and (self.ends_on is None or slot <= self.ends_on) else None

    def upcoming(self, now: datetime, count: int) -> list[datetime]:
        schedule, runs = self.anchored(now), [now]
        while len(runs) <= count and (slot := schedule.next_after(runs[-1])):
            runs.append(slot)
        return runs[1:]

    def __str__(self) -> str:
        if self.frequency not in _UNITS:
            return f"Cron {self.cron} ({self.timezone})" if self.cron else "Once"
        unit = _UNITS[self.frequency][0]
        return f"Every {unit}" if self.interval == 1 else f"Every {self.interval} {unit}s"

    def _slot(self, number: int) -> datetime:
        assert self.starts_on
        if self.frequency == "HOURLY" or not number:
            return self.starts_on + timedelta(hours=number * self.interval)
        # From the start each time: the 31st becomes the last day of a short month, and is the 31st again after it.
        span: dict[str, Any] = {f"{_UNITS[self.frequency][0]}s": number * self.interval}
        return (self.starts_on.astimezone(ZoneInfo(self.timezone)) + relativedelta(**span)).astimezone(UTC)
