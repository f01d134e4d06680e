"""The payload of `/v1/sdk/import-pipeline`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from typing import Any, Literal
from zoneinfo import ZoneInfo

from django.utils import timezone
from pydantic import Field

from config.core.destinations import Identifier, Mode, TableName
from config.core.errors import Fault, Invalid
from config.core.options import Name, Options
from config.core.registry import unknown_name
from connectors.formats.base import ReadOptions
from pipelines.dialects.base import DEFAULT_CUSTOMER_COLUMN, Document, Resolver, Translation
from pipelines.dialects.import_rules import QUALITY_RULES, TRANSFORM_RULES, VALIDATE_RULES, Rule, Translator
from pipelines.engine.definition import Chain, Definition
from pipelines.engine.schema import SourceName
from pipelines.engine.steps.load import LoadOptions
from pipelines.engine.steps.reconcile import ReconcileOptions
from pipelines.schedules import Frequency, Schedule

STEP_LABELS = {
    "source": "Source",
    "transform": "Transform",
    "validate": "Validate",
    "quality": "Quality",
    "load": "Load",
    "reconcile": "Reconcile",
}


class ImportSource(Options):
    connection_id: str
    type: Literal["file"]
    config: ReadOptions | None = None


class ImportDestination(Options):
    connection_id: str
    type: Literal["database"] = "database"
    vendor: str | None = Field(None, description="Not needed: the connector knows.")
    schema_name: Identifier | None = None


class ImportStep(Options):
    type: str = Field(json_schema_extra={"enum": [*STEP_LABELS]})
    name: Name | None = None
    config: dict[str, Any] = {}


class ImportSchedule(Options):
    is_enabled: bool = False
    frequency: Frequency | None = None
    interval: int = 1
    cron_expression: str | None = None
    start_date: datetime | date | None = None
    start_time: time | None = None

    def as_schedule(self, zone: str) -> Schedule | None:
        if not self.is_enabled:
            return None
        starts_on = None
        if self.start_date or self.start_time:
            day = self.start_date or timezone.now().astimezone(ZoneInfo(zone))
            own_time = day.timetz() if isinstance(day, datetime) else time()
            starts_on = datetime.combine(day, self.start_time or own_time)
            starts_on = starts_on if starts_on.tzinfo else starts_on.replace(tzinfo=ZoneInfo(zone))
        fields = {"frequency": self.frequency, "interval": self.interval, "cron": self.cron_expression}
        return Schedule.parse(fields | {"startsOn": starts_on, "timezone": zone})


class _FieldMapping(Options):
    source: SourceName
    target: SourceName


class _Rules(Options):
    rules: list[Rule] = []


class _Transform(_Rules):
    field_mappings: list[_FieldMapping] = []


class _Source(Options):
    connection_id: str | None = None


class _Load(_Source):
    table_name: TableName
    schema_name: Identifier | None = None
    vendor: str | None = None
    mode: Mode | None = None
    key_fields: list[str] = []
    customer_column: Identifier | None = None


class _Reconcile(ReconcileOptions):
    mapping_source: Literal["default"] = "default"
    screen_map_enabled: bool = True


class ImportPayload(Document):
    dialect = "import"

    description: str | None = None
    category: str | None = None
    tags: list[str] = []
    source: ImportSource
    destination: ImportDestination
    steps: list[ImportStep] = Field(max_length=200)
    schedule: ImportSchedule | None = None

    @property
    def shown_steps(self) -> list[ImportStep]:
        generated = (
            [] if self.steps and self.steps[0].type == "source" else [ImportStep(type="source", name="Read the file")]
        )
        return generated + self.steps

    def translate(self, resolver: Resolver) -> Translation:
        return _Translator(self, resolver).translation()


class _Translator:
    """Collects every fault, so that a payload can be mended in one go."""

    def __init__(self, payload: ImportPayload, resolver: Resolver) -> None:
        self._payload, self._resolver = payload, resolver
        self._chain = Chain()
        self._faults: list[Fault] = []

    def translation(self) -> Translation:
        payload, resolver = self._payload, self._resolver
        with self._at("source"):
            source = resolver.connector(payload.source.connection_id, "input", "connectionId")
        with self._at("destination"):
            output = resolver.connector(payload.destination.connection_id, "output", "connectionId")
        with self._at("schedule"):
            schedule = payload.schedule.as_schedule(resolver.customer.timezone) if payload.schedule else None
        self._chain.add(
            "Read the file", "read", {"connector": payload.source.connection_id, "file": payload.source.config or {}}
        )
        for index, step in enumerate(payload.steps):
            if step.type not in STEP_LABELS:
                self._faults.append(
                    Fault(f"steps[{index}].type", unknown_name("step type", step.type, list(STEP_LABELS)))
                )
                continue
            self._path, self._name = f"steps[{index}].config", f"{index + 1}. {step.name or STEP_LABELS[step.type]}"
            self._earlier = [earlier.type for earlier in payload.steps[:index]]
            with self._at(self._path):
                getattr(self, f"_{step.type}")(step.config)
        if all(step.type != "load" for step in payload.steps):
            self._faults.append(Fault("steps", 'A pipeline needs a "load" step.'))
        if self._faults:
            raise Invalid(*self._faults)
        definition = Definition.parse({"steps": self._chain.steps, "errorThreshold": payload.error_threshold}, "steps")
        return Translation(definition, payload.as_written(), source, output, schedule)

    @contextmanager
    def _at(self, path: str) -> Iterator[None]:
        try:
            yield
        except Invalid as error:
            self._faults += error.under(path).faults

    def _source(self, config: dict[str, Any]) -> None:
        if self._earlier or _Source.parse(config).connection_id not in (None, self._payload.source.connection_id):
            raise Invalid.at("", "A pipeline has one source: the first step, on the payload's own connection.")

    def _transform(self, config: dict[str, Any]) -> None:
        transform = _Transform.parse(config)
        targets = [mapping.target for mapping in transform.field_mappings]
        for index, target in enumerate(targets):
            if target in targets[:index]:
                self._faults.append(
                    Fault(f"{self._path}.fieldMappings[{index}].target", f'Two fields are mapped onto "{target}".')
                )
        if targets:
            mappings = [mapping.as_json() for mapping in transform.field_mappings]
            self._chain.add(self._name, "map", {"mappings": mappings, "keepUnmapped": True})
        self._rules(transform.rules, TRANSFORM_RULES)

    def _validate(self, config: dict[str, Any]) -> None:
        self._rules(_Rules.parse(config).rules, VALIDATE_RULES)

    def _quality(self, config: dict[str, Any]) -> None:
        self._rules(_Rules.parse(config).rules, QUALITY_RULES)

    def _rules(self, rules: list[Rule], known: dict[str, Translator]) -> None:
        for index, rule in enumerate(rules):
            with self._at(f"{self._path}.rules[{index}]"):
                self._chain.add(f"{self._name}, rule {index + 1} ({rule.rule} {rule.field})", *rule.translate(known))

    def _load(self, config: dict[str, Any]) -> None:
        load, inherited = _Load.parse(config), self._payload.destination
        if load.connection_id:
            self._resolver.connector(load.connection_id, "output", "connectionId")
        connector_id = load.connection_id or inherited.connection_id
        shared = getattr(self._resolver.connectors.get(connector_id), "shared", False)
        if shared and not self._resolver.actor.is_staff:
            raise Invalid.at("tableName", "On a shared output connector, only staff choose the table and the mode.")
        if load.customer_column and not shared:
            raise Invalid.at("customerColumn", "This applies only to a shared output connector.")
        options = {
            "connector": connector_id,
            "schemaName": load.schema_name or inherited.schema_name,
            "tableName": load.table_name,
            "mode": load.mode or ("upsert" if load.key_fields else "append"),
            "keyFields": load.key_fields,
            "customerColumn": (load.customer_column or DEFAULT_CUSTOMER_COLUMN) if shared else None,
        }
        self._chain.add(self._name, "load", LoadOptions.parse(options))

    def _reconcile(self, config: dict[str, Any]) -> None:
        options = _Reconcile.parse(config).model_dump(include=set(ReconcileOptions.model_fields))
        if "load" not in self._earlier:
            raise Invalid.at("", 'There is nothing to reconcile before a "load" step.')
        self._chain.add(self._name, "reconcile", options)
