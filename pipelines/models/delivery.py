from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver

from config.access.models import Owned
from config.core.errors import HeadraceError
from config.web.storage import delete_after_commit
from connectors.models import Connector


class Delivery(Owned):
    """What arrived, unchanged."""

    id_prefix = "del"

    connector = models.ForeignKey(Connector, models.CASCADE, related_name="deliveries")
    number = models.PositiveIntegerField(help_text="Its place among the connector's deliveries.")
    file_name = models.CharField(max_length=255)
    stored_as = models.CharField(max_length=255)
    size = models.BigIntegerField()
    sha256 = models.CharField("SHA-256", max_length=64, db_index=True)
    created_by = models.CharField(max_length=250)
    fetched_at = models.DateTimeField(null=True, help_text="When the fetch that brought it began.")
    idempotency_key = models.CharField(max_length=255, blank=True, db_index=True)
    is_broadcast = models.BooleanField(default=True, help_text="It is for all of the connector's pipelines.")
    found_no_pipeline = models.BooleanField(default=False, help_text="A later pipeline's schedule takes it as new.")
    corrects = models.CharField(
        max_length=32, blank=True, help_text="The execution whose rejected rows it brings back."
    )
    cut_file = models.TextField(blank=True, help_text="The name of a file in it that seems to be cut off.")
    expired_at = models.DateTimeField(null=True, help_text="When its file and its rejected rows were removed.")

    class Meta:
        verbose_name_plural = "deliveries"
        default_related_name = "deliveries"
        constraints = [models.UniqueConstraint(fields=["connector", "number"], name="delivery_number")]
        indexes = [models.Index(fields=["expired_at", "created_at"])]

    def __str__(self) -> str:
        return self.file_name

    @property
    def expiry_notice(self) -> str:
        if not self.expired_at:
            return ""
        return f"The file has expired. It was removed on {self.expired_at:%Y-%m-%d}, with its rejected rows and edits."

    def require_kept(self) -> None:
        if self.expired_at:
            raise HeadraceError("file_expired", self.expiry_notice, "Deliver it again if you need it.")


@receiver(post_delete, sender=Delivery)
def _remove_file(instance: Delivery, **_: Any) -> None:
    delete_after_commit(instance.stored_as)
