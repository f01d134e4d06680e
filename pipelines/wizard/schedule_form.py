"""The last screen's form."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms

from config.web.fields import CODE
from pipelines.dialects.base import ErrorConfig, Guards
from pipelines.schedules import Schedule
from pipelines.wizard.destination_form import DestinationForm
from pipelines.wizard.guards_field import GuardsField
from pipelines.wizard.screens import Wizard

REGULAR = {"HOURLY": "Hourly", "DAILY": "Daily", "WEEKLY": "Weekly", "MONTHLY": "Monthly"}
FREQUENCIES = REGULAR | {"ONCE": "Once", "CRON": "By a cron expression"}
_FREQUENCY = "scheduleConfig.frequency"
_PARTS = ("errorConfig", "scheduleConfig", "developerMode")
_MOMENTS = {"startsOn": "First run", "endsOn": "Last run"}


def proposed_schedule(zone: str) -> dict[str, str]:
    return {"frequency": "HOURLY", "timezone": zone}


def cron_field() -> forms.Field:
    return forms.CharField(
        label="Cron expression",
        help_text="Minute, hour, day, month and weekday.",
        widget=forms.TextInput({"placeholder": "30 6 * * 1-5", **CODE}),
    )


class LocalTimeField(forms.DateTimeField):
    """Stays naive: its zone is another field of the form."""

    widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")

    def to_python(self, value: Any) -> datetime | None:
        moment = super().to_python(value)
        return moment.replace(tzinfo=None) if moment else None


class ScheduleForm(DestinationForm):
    def __init__(self, wizard: Wizard) -> None:
        super().__init__(wizard)
        self._stored = document = wizard.draft.document
        fixed = wizard.setup.fixed
        if "errorConfig" not in fixed:
            self.add_options(ErrorConfig, "errorConfig.")
        if "guards" not in fixed:
            self.fields["guards"] = GuardsField()
        if "scheduleConfig" not in fixed:
            self._add_schedule(wizard.draft.customer.timezone)
        if "developerMode" not in fixed and wizard.request.actor.is_staff:
            label = "Developer mode: only the first 100 good rows load, and nothing is deleted"
            self.fields["developerMode"] = forms.BooleanField(label=label, required=False)
        self.show(document | {"scheduleConfig": self._in_local_time(document.get("scheduleConfig", {}))})

    def _add_schedule(self, zone: str) -> None:
        self.fields[_FREQUENCY] = forms.ChoiceField(
            label="Frequency", choices=({"": "No schedule"} | FREQUENCIES).items(), required=False
        )
        self.fields["scheduleConfig.cron"] = cron_field()
        self.add_options(Schedule, "scheduleConfig.", only=["interval", "timezone"])
        self.fields["scheduleConfig.timezone"].initial = zone
        self.fields["scheduleConfig.interval"].help_text = "Hours, days, weeks or months."
        is_chosen = self._stored.get("scheduleConfig") not in (None, proposed_schedule(zone))
        if zone == "UTC" and not is_chosen and not self.is_bound:
            self.fields["scheduleConfig.timezone"].widget.attrs["data-local-zone"] = True
        for name, label in _MOMENTS.items():
            self.fields[f"scheduleConfig.{name}"] = LocalTimeField(label=label, required=False)
        self.only_when(["scheduleConfig.interval"], _FREQUENCY, *REGULAR)
        self.only_when(["scheduleConfig.cron"], _FREQUENCY, "CRON")
        self.only_when(["scheduleConfig.endsOn"], _FREQUENCY, *REGULAR, "CRON")
        self.only_when(["scheduleConfig.startsOn", "scheduleConfig.timezone"], _FREQUENCY, *FREQUENCIES)

    @staticmethod
    def _in_local_time(schedule: dict[str, Any]) -> dict[str, Any]:
        zone = ZoneInfo(schedule.get("timezone", "UTC"))
        moments = {name: datetime.fromisoformat(schedule[name]) for name in _MOMENTS if name in schedule}
        # As the field shows them, or an untouched one would count as changed.
        return schedule | {
            name: moment.astimezone(zone).replace(tzinfo=None, second=0, microsecond=0)
            for name, moment in moments.items()
        }

    def chosen(self) -> dict[str, Any]:
        """The screen's part of the document."""
        document = self.document()
        chosen = {name: document.get(name) for name in _PARTS if any(field.startswith(name) for field in self.fields)}
        if guards := document.get("guards"):
            chosen["guards"] = None if guards == Guards().as_json() else guards
        if self.has_destination:
            chosen["destination"] = self.destination()
        if "scheduleConfig" in chosen:
            chosen["scheduleConfig"] = self._schedule(document.get("scheduleConfig", {}))
        return chosen

    def _schedule(self, given: dict[str, Any]) -> dict[str, Any] | None:
        stored = self._stored.get("scheduleConfig", {})
        own = (name for name in self.changed_data if name.startswith("scheduleConfig.") and self.applies(name))
        changed = {name.removeprefix("scheduleConfig.") for name in own}
        if "frequency" not in given or not changed:
            return stored if "frequency" in given else None
        zone = ZoneInfo(given.get("timezone", "UTC"))
        for name in given.keys() & _MOMENTS:
            # An untouched moment keeps the seconds that the field cannot show.
            given[name] = given[name].replace(tzinfo=zone) if changed & {name, "timezone"} else stored[name]
        return Schedule.parse(given, "scheduleConfig").as_json()

    def section(self, path: str) -> dict[str, forms.BoundField]:
        return {name.removeprefix(f"{path}."): self[name] for name in self.fields if name.startswith(f"{path}.")}
