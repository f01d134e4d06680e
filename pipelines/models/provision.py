from django.db import models

from config.access.models import Owned
from pipelines.models.pipeline import Pipeline


class Provision(Owned):
    """A request to create a pipeline's target tables ahead of its first load."""

    id_prefix = "prv"

    class Status(models.TextChoices):
        IN_PROGRESS = "IN_PROGRESS"
        COMPLETED = "COMPLETED"
        FAILED = "FAILED"

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="provisions")
    mappings = models.JSONField()
    status = models.CharField(max_length=11, choices=Status, default=Status.IN_PROGRESS, db_index=True)
    results = models.JSONField(default=list, help_text="For each mapping that is done, in order.")
    attempts = models.PositiveSmallIntegerField(default=0)
    heartbeat_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.id
