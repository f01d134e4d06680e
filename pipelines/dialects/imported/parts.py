"""The objects of an import payload."""

import re
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from django.utils import timezone
from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from config.core.destinations import Identifier, TableName
from config.core.errors import Invalid
from config.core.options import Name, Options, TimeZone
from pipelines.engine.load_settings import LoadSettings
from pipelines.engine.schema import SourceName
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.reconcile import ReconcileOptions
from pipelines.schedules import Frequency, Schedule

STEP_LABELS = {
    "source": "Source",
    "transform": "Transform",
    "validate": "Validate",
    "quality": "Quality",
    "db_lookup": "DB Lookup",
    "stage": "Stage",
    "load": "Load",
    "reconcile": "Reconcile",
}
OWN_STEPS = {
    f"headrace_{name}": name
    for name, step in steps.items()
    if 1 in step.input_counts and not step.follows_a_load and "connector" not in step.options_model.model_fields
}
"""By type, the engine's steps that work on the rows so far and on nothing else."""


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


SourceType = Annotated[Literal["api", "database", "file", "s3"], BeforeValidator(_lower)]
Names = Annotated[list[SourceName], BeforeValidator(_listed)]


def _two_digit_hour(value: Any) -> Any:
    return f"0{value}" if isinstance(value, str) and re.match("[0-9]:", value) else value


def _choices(starts: str, ends: str, *others: str) -> AliasChoices:
    return AliasChoices(*(start + end for start in starts.split() for end in ends.split()), *others)


class Part(Options):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """Programs and forms write null or "" for what is not set."""
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None and value != ""}


class ImportSource(Part):
    connection_id: str = Field(description="A connector's id or alias.")
    type: SourceType
    config: dict[str, Any] | None = Field(None, description="What is asked of it, and how its files are read.")


class ImportDestination(Part):
    connection_id: str = Field(description="A connector's id or alias.")
    type: Annotated[Literal["database"], BeforeValidator(_lower)] = "database"
    vendor: str | None = Field(None, description="Not needed: the connector knows.")
    schema_name: Identifier | None = None


class ImportStep(Part):
    type: str = Field(json_schema_extra={"enum": [*STEP_LABELS, *OWN_STEPS]})
    name: Name | None = None
    config: dict[str, Any] = {}

    @property
    def title(self) -> str:
        return self.name or STEP_LABELS.get(self.type) or steps[OWN_STEPS[self.type]].label


class ImportSchedule(Part):
    is_enabled: bool = False
    frequency: Frequency | None = None
    interval: int = 1
    cron_expression: str | None = Field(None, validation_alias=AliasChoices("cronExpression", "cron"))
    start_date: datetime | date | None = None
    start_time: Annotated[time | None, BeforeValidator(_two_digit_hour)] = None
    timezone: TimeZone | None = Field(None, description="By default the customer's.")

    def as_schedule(self, zone: str) -> Schedule | None:
        if not self.is_enabled:
            return None
        frequency = self.frequency or ("CRON" if self.cron_expression else None)
        if frequency is None:
            raise Invalid.at("frequency", "This is required.")
        if frequency == "CRON" and not self.cron_expression:
            raise Invalid.at("cronExpression", "This is required.")
        zone, cron = self.timezone or zone, self.cron_expression if frequency == "CRON" else None
        fields = {"frequency": frequency, "interval": self.interval, "startsOn": self._start(ZoneInfo(zone))}
        try:
            return Schedule.parse(fields | {"cron": cron, "timezone": zone})
        except Invalid as error:
            raise Invalid.at("", " ".join(fault.message for fault in error.faults)) from None

    def _start(self, zone: ZoneInfo) -> datetime | None:
        now = timezone.now().astimezone(zone)
        if not self.start_date and not self.start_time:
            return now if self.frequency == "ONCE" else None
        day = self.start_date or now.date()
        start = datetime.combine(day, self.start_time or (day.timetz() if isinstance(day, datetime) else time()))
        start = start if start.tzinfo else start.replace(tzinfo=zone)
        return (
            start + timedelta(days=1) if not self.start_date and start < now and self.frequency != "HOURLY" else start
        )


class FieldMapping(Options):
    source: SourceName
    target: SourceName


class RulesConfig(Part):
    rules: list[dict[str, Any]] = Field([], max_length=2000)


class TransformConfig(RulesConfig):
    field_mappings: list[FieldMapping] = []


class SourceConfig(Part):
    """Beside what is asked of the connector."""

    connection_id: str | None = None
    conn_type: SourceType | None = Field(None, validation_alias=AliasChoices("connType", "type"))
    join_on: Names | dict[SourceName, SourceName] | None = None
    """Fields of both, or each of the pipeline's with the source's."""
    join_type: Literal["left", "inner", "right", "full"] | None = None


class LookupConfig(Part):
    """The spec describes the last three and does not name them, so the likely names all work."""

    connection_id: str
    schema_name: Identifier | None = None
    table_name: Identifier = Field(validation_alias=AliasChoices("tableName", "lookupTable"))
    source_field: SourceName = Field(validation_alias=_choices("source match local pipeline input", "Field Key Column"))
    lookup_field: Identifier = Field(validation_alias=_choices("lookup join target foreign", "Field Key Column"))
    select_fields: Names = Field(
        [], validation_alias=_choices("select return lookup pull output enrich", "Fields Columns", "fields", "columns")
    )


class StageConfig(Part):
    connection_id: str | None = None
    schema_name: Identifier | None = None
    table_name: TableName = Field(validation_alias=AliasChoices("tableName", "viewName"))
    vendor: str | None = None


class LoadConfig(LoadSettings):
    connection_id: str | None = None
    schema_name: Annotated[Identifier | None, BeforeValidator(lambda name: name or None)] = None
    table_name: TableName
    vendor: str | None = None


class ReconcileConfig(Part, ReconcileOptions):
    mapping_source: Literal["default", "custom"] = "default"
    screen_map_enabled: bool = True
