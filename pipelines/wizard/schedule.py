"""Screen: the table, the error threshold and the schedule. It saves the pipeline."""

import math
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from config.core.errors import HeadraceError
from config.web.forms import DocumentForm
from pipelines.dialects.base import ErrorConfig, Resolver
from pipelines.dialects.mapped import Destination, MappedPipeline, default_table_name
from pipelines.schedules import Schedule
from pipelines.wizard import drafts, sampling
from pipelines.wizard.file import tdm_of
from pipelines.wizard.mapping import preview_of
from pipelines.wizard.screens import Wizard, screen
from tdm.columns import unique_keys

MODES = {
    "append": ("Add every row", "Each delivery's rows are added to the table. Nothing is changed or deleted."),
    "upsert": (
        "Update or add",
        "A row whose key is already in the table updates it. Others are added. Nothing is deleted.",
    ),
}
_FREQUENCIES = {"": "No schedule", "HOURLY": "Hourly", "DAILY": "Daily", "WEEKLY": "Weekly", "MONTHLY": "Monthly"}
_MOMENTS = {"startsOn": "First run", "endsOn": "Last run"}
_RUNS_SHOWN = 3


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
        tdm = tdm_of(wizard)
        self.columns = tdm.parsed_columns()
        output = Resolver(wizard.request.actor, wizard.draft.customer).connector(
            document["outputConnectorId"], "output", ""
        )
        self.chooses_destination = wizard.request.actor.is_staff or not output.shared
        if self.chooses_destination:
            wanted = {"table_name": True, "schema_name": output.kind != "sqlite", "customer_column": output.shared}
            self._add_destination([name for name in wanted if wanted[name]], default_table_name(tdm))
        self.add_options(ErrorConfig, "errorConfig.")
        self._add_schedule(wizard.draft.customer.timezone)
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
        frequencies = dict(_FREQUENCIES)
        if (own := self._stored.get("scheduleConfig", {}).get("frequency")) in ("ONCE", "CRON"):
            frequencies[own] = own.title()
        self.fields["scheduleConfig.frequency"] = forms.ChoiceField(
            label="Frequency", choices=frequencies.items(), required=False
        )
        self.add_options(Schedule, "scheduleConfig.", only=["interval", "timezone"])
        self.fields["scheduleConfig.timezone"].initial = zone
        for name, label in _MOMENTS.items():
            self.fields[f"scheduleConfig.{name}"] = LocalTimeField(label=label, required=False)

    @staticmethod
    def _in_local_time(schedule: dict[str, Any]) -> dict[str, Any]:
        zone = ZoneInfo(schedule.get("timezone", "UTC"))
        moments = {name: datetime.fromisoformat(schedule[name]) for name in _MOMENTS if name in schedule}
        return schedule | {name: moment.astimezone(zone).replace(tzinfo=None) for name, moment in moments.items()}

    def chosen(self) -> dict[str, Any]:
        """The screen's part of the document."""
        document, stored = self.document(), self._stored.get("scheduleConfig", {})
        schedule = document.get("scheduleConfig", {})
        if not any(name.startswith("scheduleConfig.") for name in self.changed_data):
            schedule = stored
        elif "frequency" in schedule:
            zone = ZoneInfo(schedule.get("timezone", "UTC"))
            for name in schedule.keys() & _MOMENTS:
                untouched = not {f"scheduleConfig.{name}", "scheduleConfig.timezone"} & set(self.changed_data)
                schedule[name] = stored[name] if untouched else schedule[name].replace(tzinfo=zone).isoformat()
            if schedule["frequency"] == "CRON":
                schedule["cron"] = stored["cron"]
            schedule = Schedule.parse(schedule, "scheduleConfig").as_json()
        chosen = {
            "errorConfig": document.get("errorConfig"),
            "scheduleConfig": schedule if "frequency" in schedule else None,
        }
        if self.chooses_destination:
            chosen["destination"] = {
                name: value
                for name, value in document["destination"].items()
                if name != "keyFields" or document["destination"]["mode"] != "append"
            }
        return chosen

    def section(self, path: str) -> dict[str, forms.BoundField]:
        return {name.removeprefix(f"{path}."): self[name] for name in self.fields if name.startswith(f"{path}.")}


@screen("schedule")
def choose_schedule(wizard: Wizard) -> HttpResponse:
    draft, form = wizard.draft, ScheduleForm(wizard)
    if form.is_valid():
        with form.reporting():
            chosen = form.chosen()
            MappedPipeline.parse(
                {name: value for name, value in (draft.document | chosen).items() if value is not None}
            )
            drafts.update(draft, **chosen)
            if not wizard.is_refresh:
                pipeline, execution = drafts.finish(wizard.request.actor, draft, load_sample="load" in wizard.data)
                return redirect("execution", execution.pk) if execution else redirect("pipeline", pipeline.pk)
    document = MappedPipeline.parse(draft.document)
    return wizard.render(
        "_schedule_update" if wizard.is_refresh else "schedule",
        form=form,
        modes=MODES,
        destination=form.section("destination"),
        threshold=form["errorConfig.errorThreshold"],
        schedule=form.section("scheduleConfig"),
        next_runs=document.schedule_config.upcoming(timezone.now(), _RUNS_SHOWN) if document.schedule_config else [],
        file=sampling.file_of(draft) if drafts.can_load_sample(draft) else None,
        outlook=_outlook(wizard, form, document.error_threshold),
    )


def _outlook(wizard: Wizard, form: ScheduleForm, threshold: float) -> dict[str, Any] | None:
    """What the threshold would mean for the sample."""
    with suppress(HeadraceError):
        sample = sampling.sample_of(wizard.draft)
        if sample and (result := preview_of(wizard.draft, form.columns, sample)) and result.report.counts.rows_read:
            report, mapped = result.report, {mapping["target"] for mapping in wizard.draft.document["mappings"]}
            cells = report.counts.rows_read * sum(
                column.key in mapped or column.default is not None for column in form.columns
            )
            return {
                "report": report,
                "good_rows": report.counts.rows_read - report.counts.rows_rejected,
                "tolerated_cells": max(0, math.ceil(Fraction(str(threshold)) * cells / 100) - 1),
                "enough": min(100, math.floor(report.error_rate) + 1),
            }
    return None
