from django.db import models

from connectors.models import Connector
from pipelines.models.pipeline import Pipeline


class Mark(models.Model):
    """How far a pipeline has read an input: a cursor, or a file or message that it has taken."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="marks")
    connector = models.ForeignKey(Connector, models.CASCADE, related_name="+")
    developer_mode = models.BooleanField(help_text="It was left in developer mode, and goes with that.")
    digest = models.CharField(max_length=64, help_text="Of the key, which can be too long for an index.")
    pair = models.TextField(help_text="The key and the value as JSON, which can hold any file's name.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["pipeline", "connector", "developer_mode", "digest"], name="mark_key")
        ]

    def __str__(self) -> str:
        return self.pair
