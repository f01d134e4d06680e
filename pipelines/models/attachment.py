from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver

from config.web.storage import delete_after_commit
from pipelines.models.execution import Execution


class Attachment(models.Model):
    """What an execution read beside its delivery, such as a table to look values up in."""

    execution = models.ForeignKey(Execution, models.CASCADE, related_name="attachments")
    step = models.TextField()
    file_name = models.CharField(max_length=255)
    stored_as = models.CharField(max_length=255)
    size = models.BigIntegerField()
    sha256 = models.CharField("SHA-256", max_length=64)

    def __str__(self) -> str:
        return self.file_name


@receiver(post_delete, sender=Attachment)
def _remove_file(instance: Attachment, **_: Any) -> None:
    delete_after_commit(instance.stored_as)
