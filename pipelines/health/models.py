"""None of these holds a cell's value, and all go with their pipeline."""

from django.db import models

from config.access.models import Customer, Owned
from pipelines.models import Execution, Pipeline


class Alert(Owned):
    """Something odd about a pipeline's deliveries. It stops no load."""

    id_prefix = "alr"

    class Kind(models.TextChoices):
        LATE = "late"
        UNUSUAL_SIZE = "unusual_size", "Unusual size"
        EMPTY_COLUMN = "empty_column", "Empty column"

    class Status(models.TextChoices):
        OPEN = "open"
        RESOLVED = "resolved"
        DISMISSED = "dismissed"

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="alerts")
    execution = models.ForeignKey(Execution, models.CASCADE, null=True, related_name="alerts")
    kind = models.CharField(max_length=12, choices=Kind)
    status = models.CharField(max_length=9, choices=Status, default=Status.OPEN)
    message = models.TextField()
    details = models.JSONField()
    closed_at = models.DateTimeField(null=True)
    dismissed_by = models.CharField(max_length=250)

    class Meta:
        indexes = [models.Index(fields=["status", "customer", "kind"])]

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.pipeline}"


class Reading(models.Model):
    """A delivery to a pipeline in a few numbers, since thousands of reports are slow to read."""

    customer = models.ForeignKey(Customer, models.CASCADE, related_name="+", db_index=False)
    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="readings", db_index=False)
    delivery_id = models.CharField(max_length=32)
    arrived_at = models.DateTimeField()
    day = models.DateField(help_text="Of its arrival, in UTC.")
    rows = models.BigIntegerField(default=0)
    error_rate = models.FloatField(default=0, help_text="As it arrived, before any fix.")
    filled = models.JSONField(null=True, help_text="What each load took. None until it has loaded.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pipeline", "arrived_at", "delivery_id"], name="reading_once")]
        # The charts are drawn from these alone.
        indexes = [
            models.Index(fields=["day", "rows", "error_rate"]),
            models.Index(fields=["customer", "day", "rows", "error_rate", "arrived_at"]),
        ]

    def __str__(self) -> str:
        return self.delivery_id


class Leftover(models.Model):
    """An execution loaded, and left rejected rows that can still be fixed."""

    execution = models.OneToOneField(Execution, models.CASCADE, primary_key=True, related_name="leftover")
    customer = models.ForeignKey(Customer, models.CASCADE, related_name="+")
    rows = models.BigIntegerField()

    def __str__(self) -> str:
        return str(self.pk)


class Watch(models.Model):
    """When to ask next whether a pipeline's delivery is late."""

    pipeline = models.OneToOneField(Pipeline, models.CASCADE, primary_key=True, related_name="watch")
    check_at = models.DateTimeField(null=True, help_text="None while nothing is expected.")
    version_id = models.CharField(max_length=32, help_text="Another may have another schedule.")
    is_paused = models.BooleanField(default=False)
    rested_until = models.DateTimeField(null=True, help_text="When its last pause or developer mode ended.")
    is_resting = models.BooleanField(default=False, help_text="It is paused, or in developer mode.")
    alerted_for = models.DateTimeField(null=True, help_text="The start of the last gap that raised an alert.")

    def __str__(self) -> str:
        return str(self.pk)
