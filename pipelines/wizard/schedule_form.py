"""The last screen's form."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms

from config.web.forms import DocumentForm
from pipelines.dialects.base import ErrorConfig
from pipelines.dialects.mapped import Destination, default_table_name
from pipelines.schedules import Schedule
from pipelines.wizard.screens import Wizard
from tdm.columns import unique_keys

MODES = {
    "append": ("Add every row", "Each delivery's rows are added to the table. Nothing is changed or deleted."),
    "upsert": (
        "Update or add",
        "A row whose key is already in the table updates it. Others are added. Nothing is deleted.",
    ),
    "replace": (
        "Replace everything",
        "Each delivery takes the place of all earlier rows. One with a bad row waits for review.",
    ),
}
FREQUENCIES = {"HOURLY": "Hourly", "DAILY": "Daily", "WEEKLY": "Weekly", "MONTHLY": "Monthly"}
_MOMENTS = {"startsOn": "First run", "endsOn": "Last run"}


class LocalTimeField(forms.DateTimeField):
    """Stays naive: its zone is another field of the form."""

    widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")

    def to_python(self, value: Any) -> datetime | None:
        moment = super().to_python(value)
        return moment.replace(tzinfo=None) if moment else None


class ScheduleForm(DocumentForm):
    def __init__(self, wizard: Wizard) -> None:
        super().__init__(wizard.data)
        self._stored = document = wizard.draft.document
        self.columns, fixed = wizard.tdm.parsed_columns(), wizard.setup.fixed
        output = wizard.resolver.connector(document["outputConnectorId"], "output", "")
        # A host that chose the output connector has not asked its user about tables either.
        chose_output = not output.shared and "outputConnectorId" not in fixed
        if "destination" not in fixed and (wizard.request.actor.is_staff or chose_output):
            wanted = {"table_name": True, "schema_name": output.kind != "sqlite", "customer_column": output.shared}
            self._add_destination([name for name in wanted if wanted[name]], default_table_name(wizard.tdm))
        if "errorConfig" not in fixed:
            self.add_options(ErrorConfig, "errorConfig.")
        if "scheduleConfig" not in fixed:
            self._add_schedule(wizard.draft.customer.timezone)
        if "developerMode" not in fixed and wizard.request.actor.is_staff:
            label = "Developer mode: only the first 100 good rows load, and nothing is deleted"
            self.fields["developerMode"] = forms.BooleanField(label=label, required=False)
        self.show(document | {"scheduleConfig": self._in_local_time(document.get("scheduleConfig", {}))})

    def _add_destination(self, fields: list[str], table_name: str) -> None:
        self.add_options(Destination, "destination.", only=fields)
        mapped = {mapping["target"] for mapping in self._stored["mappings"]}
        keys = [key for key in unique_keys(self.columns) if mapped.issuperset(key)]
        key = self._stored.get("destination", {}).get("keyFields") or (keys[0] if len(keys) == 1 else [])
        self.fields["destination.tableName"].initial = table_name
        self.fields["destination.mode"] = forms.ChoiceField(
            choices=[(mode, mode) for mode in MODES], initial="upsert" if key else "append"
        )
        self.fields["destination.keyFields"] = forms.MultipleChoiceField(
            label="A row is recognised by",
            choices=[(column.key, column.title) for column in self.columns if column.key in mapped],
            initial=key,
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )

    def _add_schedule(self, zone: str) -> None:
        frequencies = {"": "No schedule"} | FREQUENCIES
        if (own := self._stored.get("scheduleConfig", {}).get("frequency")) in ("ONCE", "CRON"):
            frequencies[own] = own.title()
        self.fields["scheduleConfig.frequency"] = forms.ChoiceField(
            label="Frequency", choices=frequencies.items(), required=False
        )
        self.add_options(Schedule, "scheduleConfig.", only=["interval", "timezone"])
        self.fields["scheduleConfig.timezone"].initial = zone
        self.fields["scheduleConfig.interval"].help_text = "Hours, days, weeks or months."
        if zone == "UTC" and own is None and not self.is_bound:
            self.fields["scheduleConfig.timezone"].widget.attrs["data-local-zone"] = True
        for name, label in _MOMENTS.items():
            self.fields[f"scheduleConfig.{name}"] = LocalTimeField(label=label, required=False)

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
        chosen = {name: document.get(name) for name in {field.partition(".")[0] for field in self.fields}}
        if "destination" in chosen and document["destination"]["mode"] != "upsert":
            document["destination"].pop("keyFields", None)
        if "scheduleConfig" in chosen:
            chosen["scheduleConfig"] = self._schedule(document.get("scheduleConfig", {}))
        return chosen

    def _schedule(self, given: dict[str, Any]) -> dict[str, Any] | None:
        stored = self._stored.get("scheduleConfig", {})
        changed = {
            name.removeprefix("scheduleConfig.") for name in self.changed_data if name.startswith("scheduleConfig.")
        }
        if "frequency" not in given or not changed:
            return stored if "frequency" in given else None
        zone = ZoneInfo(given.get("timezone", "UTC"))
        for name in given.keys() & _MOMENTS:
            # An untouched moment keeps the seconds that the field cannot show.
            given[name] = given[name].replace(tzinfo=zone) if changed & {name, "timezone"} else stored[name]
        cron = {"cron": stored["cron"]} if given["frequency"] == "CRON" else {}
        return Schedule.parse(given | cron, "scheduleConfig").as_json()

    def section(self, path: str) -> dict[str, forms.BoundField]:
        return {name.removeprefix(f"{path}."): self[name] for name in self.fields if name.startswith(f"{path}.")}
