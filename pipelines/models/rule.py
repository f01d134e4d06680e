from django.db import models

from config.access.models import Owned
from pipelines.models.pipeline import Pipeline


class Rule(Owned):
    """A fix that is kept for future deliveries: in a column of the file, one value becomes another."""

    id_prefix = "rul"

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="rules")
    column = models.TextField()
    old = models.TextField(help_text="Empty for an empty cell.")
    new = models.TextField()
    created_by = models.CharField(max_length=250)

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.column  # The audit log shows this, and holds no cell.
