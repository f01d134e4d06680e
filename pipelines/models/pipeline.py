from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

from django.db import models
from django.utils import timezone

from config.access.models import Owned
from config.access.ordered_json import OrderedJSONField
from config.core.destinations import REMOVING_MODES
from connectors.models import Connector
from pipelines.dialects.base import Guards
from pipelines.engine.definition import Definition
from pipelines.engine.steps.load import LoadOptions
from pipelines.engine.steps.read import ReadOptions
from pipelines.models.template import Template
from pipelines.schedules import Schedule
from pipelines.variables import NEVER, Variable, resolve, uses_last_success
from tdm.models import Tdm


class Pipeline(Owned):
    id_prefix = "pip"

    class Status(models.TextChoices):
        DRAFT = "draft"
        ACTIVE = "active"
        PAUSED = "paused"

    name = models.CharField(max_length=200)
    status = models.CharField(max_length=6, choices=Status, default=Status.DRAFT)
    input_connector = models.ForeignKey(Connector, models.RESTRICT, related_name="fed_pipelines")
    output_connector = models.ForeignKey(Connector, models.RESTRICT, related_name="+")
    connectors = models.ManyToManyField(Connector, related_name="pipelines", help_text="All that its version names.")
    tdm = models.ForeignKey(Tdm, models.RESTRICT, null=True, related_name="pipelines", verbose_name="target data model")
    template = models.ForeignKey(Template, models.RESTRICT, null=True, related_name="pipelines")
    developer_mode = models.BooleanField(default=False)
    current_version = models.OneToOneField("Version", models.SET_NULL, null=True, related_name="+")
    stale_reason = models.TextField(help_text="Why it could not follow the last change of its model or template.")
    schedule = models.JSONField(null=True)
    next_run_at = models.DateTimeField(null=True, db_index=True)
    repaired_places = models.JSONField(default=dict, help_text="By part and name, the version before its first repair.")
    pinned_formats = models.JSONField(default=dict, help_text="By column, how its dates or numbers are written.")
    last_success = models.DateTimeField(null=True, help_text="When the last fetch that was loaded began.")
    started_over_at = models.DateTimeField(null=True, help_text="What it had loaded by then, it may append again.")
    ledgers_read_at = models.DateTimeField(
        default=timezone.now, help_text="Until then, its destinations had no load that it does not know of."
    )
    missed_deliveries = models.ManyToManyField("Delivery", related_name="+", help_text="What arrived during a pause.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def version(self) -> "Version":
        assert self.current_version, "A pipeline is saved together with its first version."
        return self.current_version

    @property
    def is_paused(self) -> bool:
        return self.status == self.Status.PAUSED

    @property
    def time_zone(self) -> ZoneInfo:
        given = (self.version.document.get("scheduleConfig") or {}).get("timezone")
        return ZoneInfo(given or self.customer.timezone)

    @property
    def parsed_schedule(self) -> Schedule | None:
        return Schedule.model_validate(self.schedule) if self.schedule else None

    @property
    def is_due(self) -> bool:
        return self.next_run_at is not None and self.next_run_at <= timezone.now()

    def pass_slot(self, now: datetime) -> None:
        """And all others that were missed."""
        self.next_run_at = self.parsed_schedule.next_after(now) if self.parsed_schedule else None
        self.save(update_fields=["next_run_at"])

    def variables_at(self, now: datetime, version: "Version | None" = None) -> dict[str, str]:
        return resolve((version or self.version).variables, now.astimezone(self.time_zone), self.last_success or NEVER)


class Version(Owned):
    id_prefix = "ver"

    class Dialect(models.TextChoices):
        MAPPED = "mapped", "Mapped onto a model"
        IMPORT = "import", "Import JSON"
        YAML = "yaml", "YAML"

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    dialect = models.CharField(max_length=10, choices=Dialect)
    document = OrderedJSONField()
    definition = OrderedJSONField()
    created_by = models.CharField(max_length=250)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pipeline", "number"], name="version_number")]

    def __str__(self) -> str:
        return f"Version {self.number}"

    @cached_property
    def parsed_definition(self) -> Definition:
        return Definition.model_validate(self.definition)

    @cached_property
    def variables(self) -> list[Variable]:
        return [Variable.model_validate(variable) for variable in self.document.get("variables", ())]

    @property
    def guards(self) -> Guards:
        return Guards.model_validate(self.document.get("guards") or {})

    @property
    def reads(self) -> dict[str, ReadOptions]:
        """By step. The first takes the delivery, and the others read all that their inputs hold at the time."""
        return self.parsed_definition.options_of(ReadOptions)

    @property
    def first_read(self) -> ReadOptions:
        return next(iter(self.reads.values()))

    @property
    def sheets(self) -> list[str | None]:
        """While these stay the same, so do the rows that hand edits refer to."""
        return [read.file.sheet for read in self.reads.values()]

    @property
    def loads(self) -> list[LoadOptions]:
        return list(self.parsed_definition.options_of(LoadOptions).values())

    @property
    def is_incremental(self) -> bool:
        """Its input is asked only for the rows since the last fetch."""
        request = self.first_read.request or {}
        return bool(request.get("cursorColumn")) or uses_last_success(request, self.variables)

    @property
    def removes_rows(self) -> bool:
        return any(load.mode in REMOVING_MODES and not load.is_stage for load in self.loads)
