from django.db import models
from django.utils import timezone

TICK = "pipelines.tasks.tick"


class Pulse(models.Model):
    """When a periodic task last ran to its end, which takes the scheduler, the broker and a worker."""

    task = models.CharField(primary_key=True, max_length=200)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.task

    @staticmethod
    def note(task: str) -> None:
        Pulse.objects.bulk_create(
            [Pulse(task, timezone.now())], update_conflicts=True, unique_fields=["task"], update_fields=["at"]
        )

    @classmethod
    def seconds_since(cls, task: str) -> float | None:
        last = cls.objects.filter(task=task).first()
        return (timezone.now() - last.at).total_seconds() if last else None
