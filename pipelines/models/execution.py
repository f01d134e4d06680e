from typing import Any

from django.db import models

from config.access.ordered_json import OrderedJSONField
from pipelines.engine.report import Counts
from pipelines.models.delivery import Delivery
from pipelines.models.pipeline import Pipeline, Version
from pipelines.models.reviewable import Reviewable


class Execution(Reviewable):
    """One delivery through one version. This row, and not the broker, is the truth about it."""

    id_prefix = "exe"

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        NEEDS_REVIEW = "needs_review", "Needs review"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Trigger(models.TextChoices):
        UPLOAD = "upload"
        SCHEDULE = "schedule"
        REQUEST = "request"
        RESUME = "resume"
        RETRY = "retry"
        FIX = "fix"
        PUSH = "push"
        ARRIVAL = "arrival"

    UNFINISHED = (Status.QUEUED, Status.RUNNING)

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="executions")
    version = models.ForeignKey(Version, models.CASCADE, related_name="executions")
    delivery = models.ForeignKey(
        Delivery, models.RESTRICT, null=True, related_name="executions", help_text="None if nothing new had arrived."
    )
    number = models.PositiveIntegerField(help_text="Its place in the pipeline's queue.")
    trigger = models.CharField(max_length=10, choices=Trigger)
    created_by = models.CharField(max_length=250)
    status = models.CharField(max_length=12, choices=Status, default=Status.QUEUED)
    message = models.TextField()
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, related_name="children", help_text="It loads this one's rejected rows."
    )
    fixes = models.JSONField(default=dict, help_text="The hand edits that it runs with.")
    rules = models.JSONField(default=list, help_text="The pipeline's, as it ran with them, and the cells they changed.")
    correction = models.ForeignKey(
        Delivery, models.SET_NULL, null=True, related_name="corrected", help_text="The file that its edits came from."
    )
    good_rows_only = models.BooleanField(default=False, help_text="A person waived the error threshold.")
    developer_mode = models.BooleanField(default=False)
    trial_rows = models.JSONField(null=True, help_text="Those that it loaded in developer mode, until a full load has.")
    answers = models.JSONField(default=dict, help_text="By column, the spelling that a person chose.")
    confirmed = models.JSONField(default=list, help_text="The codes of the guards that a person has overruled.")
    fetches = models.BooleanField(default=False, help_text="It has yet to ask the input for what is new.")
    variables = OrderedJSONField(default=dict, help_text="The pipeline's, as they were resolved for it.")
    resolved_at = models.DateTimeField(null=True, help_text="What its variables take for now.")
    notes = models.JSONField(default=list, help_text="What the input had to say, in sentences.")
    screen_map = OrderedJSONField(null=True, help_text="The mapping file that came with it.")
    attempts = models.PositiveSmallIntegerField(default=0)
    deaths = models.PositiveSmallIntegerField(default=0, help_text="The attempts whose worker fell silent.")
    retries = models.PositiveSmallIntegerField(default=0, help_text="Those that met a fault which may pass.")
    not_before = models.DateTimeField(null=True)
    is_committing = models.BooleanField(default=False, help_text="From here on, only the ledger knows if it loaded.")
    rows_so_far = models.BigIntegerField(default=0)
    share_done = models.FloatField(default=0)
    started_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pipeline", "number"], name="execution_number")]
        indexes = [
            models.Index(fields=["status", "pipeline", "number"]),
            models.Index(fields=["status", "created_at"]),
            models.Index(fields=["customer", "created_at"]),
        ]

    def __str__(self) -> str:
        return f"Execution {self.number}"

    @property
    def is_unfinished(self) -> bool:
        return self.status in self.UNFINISHED

    @property
    def counts(self) -> Counts:
        return Counts.model_validate(self.report["counts"]) if self.report else Counts(rows_read=self.rows_so_far)

    @property
    def rules_that_changed_cells(self) -> list[dict[str, Any]]:
        return [rule for rule in self.rules if rule["cells"]]

    @property
    def seconds(self) -> float | None:
        return (self.finished_at - self.started_at).total_seconds() if self.finished_at and self.started_at else None

    @property
    def root(self) -> "Execution":
        """The execution that read the delivery first, of whose rejected rows this one may be the latest try."""
        return self.parent.root if self.parent else self

    @property
    def subject(self) -> str:
        """Of one that has no delivery."""
        return "Nothing new" if self.status == self.Status.SUCCEEDED else "Fetch"

    @property
    def is_nothing_new(self) -> bool:
        """Also with a delivery, if all of that was appended before."""
        return (self.report or {}).get("code") == "nothing_new"

    @property
    def can_fetch_again(self) -> bool:
        return self.fetches and not self.delivery_id and not self.is_unfinished

    @property
    def load_id(self) -> str:
        """Its key in a destination's ledger. Retries share it: one that follows a lost commit must not load again."""
        return f"{self.version_id if self.developer_mode else self.pipeline_id}/{self.parent_id or self.delivery_id}"

    @property
    def is_expired(self) -> bool:
        return bool(self.delivery and self.delivery.expired_at)

    def require_kept(self) -> None:
        if self.delivery:
            self.delivery.require_kept()

    @property
    def is_fixable(self) -> bool:
        if not self.counts.rows_rejected or self.is_expired:
            return False
        if self.status == self.Status.SUCCEEDED:
            # With several loads, a rejected row may have reached the first, and would be appended to it again.
            return not self.developer_mode and sum(not load.is_stage for load in self.version.loads) == 1
        return self.status == self.Status.NEEDS_REVIEW


IDLE = models.Q(delivery=None, status=Execution.Status.SUCCEEDED, trigger=Execution.Trigger.SCHEDULE)
"""Scheduled runs that found nothing new. Those of one week would bury a weekly delivery."""
