from django.db import models

from pipelines.models.execution import Execution
from pipelines.models.pipeline import Pipeline


class TakenFile(models.Model):
    """A file whose rows an execution set out to load: its delivery, or one of several that it read as one table."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="taken_files")
    execution = models.ForeignKey(
        Execution,
        models.CASCADE,
        null=True,
        related_name="taken_files",
        help_text="None where only a destination's ledger knows of it, as after a restore.",
    )
    load_id = models.CharField(max_length=80)
    name = models.TextField()
    size = models.BigIntegerField()
    sha256 = models.CharField("SHA-256", max_length=64)
    stored_as = models.CharField(max_length=255, help_text="The file, or the archive that it is in.")
    is_packed = models.BooleanField(default=False, help_text="It is in an archive of files that are read as one.")
    passed_rows = models.PositiveIntegerField(default=0, help_text="It has grown, and was appended up to this row.")
    places = models.JSONField(default=list, help_text="A digest of each table, file or address that it went to.")
    fetched_at = models.DateTimeField(null=True, help_text="None if it was brought.")
    taken_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["pipeline", "sha256"]), models.Index(fields=["pipeline", "taken_at"])]

    def __str__(self) -> str:
        return self.name
