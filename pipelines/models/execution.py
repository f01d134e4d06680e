from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver

from config.access.models import Owned
from config.web.storage import delete_after_commit
from pipelines.engine import records
from pipelines.engine.report import Counts, Report
from pipelines.models.delivery import Delivery
from pipelines.models.pipeline import Pipeline, Version


class Execution(Owned):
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

    UNFINISHED = (Status.QUEUED, Status.RUNNING)

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="executions")
    version = models.ForeignKey(Version, models.CASCADE, related_name="executions")
    delivery = models.ForeignKey(
        Delivery, models.RESTRICT, null=True, related_name="executions", help_text="None if nothing new had arrived."
    )
    number = models.PositiveIntegerField(help_text="Its place in the pipeline's queue.")
    trigger = models.CharField(max_length=10, choices=Trigger)
    created_by = models.CharField(max_length=250)
    status = models.CharField(max_length=12, choices=Status, default=Status.QUEUED, db_index=True)
    message = models.TextField()
    report = models.JSONField(null=True)
    answers = models.JSONField(default=dict, help_text="By column, the spelling that a person chose.")
    older_confirmed = models.BooleanField(default=False, help_text="It may load even after a newer delivery.")
    attempts = models.PositiveSmallIntegerField(default=0)
    rows_so_far = models.BigIntegerField(default=0)
    share_done = models.FloatField(default=0)
    started_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pipeline", "number"], name="execution_number")]

    def __str__(self) -> str:
        return f"Execution {self.number}"

    @property
    def is_unfinished(self) -> bool:
        return self.status in self.UNFINISHED

    @property
    def parsed_report(self) -> Report | None:
        return Report.model_validate(self.report) if self.report else None

    @property
    def counts(self) -> Counts:
        return Counts.model_validate(self.report["counts"]) if self.report else Counts(rows_read=self.rows_so_far)

    @property
    def seconds(self) -> float | None:
        return (self.finished_at - self.started_at).total_seconds() if self.finished_at and self.started_at else None

    @property
    def load_id(self) -> str:
        """Its key in a destination's ledger. Retries share it: one that follows a lost commit must not load again."""
        return f"{self.pipeline_id}/{self.delivery_id}"

    def record_path(self, name: str) -> str:
        return f"quarantine/{self.id}.{name}"


@receiver(post_delete, sender=Execution)
def _remove_records(instance: Execution, **_: Any) -> None:
    delete_after_commit(*map(instance.record_path, records.SCHEMAS))
