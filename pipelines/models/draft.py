from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver

from config.access.ordered_json import OrderedJSONField
from config.web.storage import delete_after_commit
from pipelines.models.delivery import Delivery
from pipelines.models.pipeline import Pipeline
from pipelines.models.reviewable import Reviewable
from pipelines.wizard.setup import Setup


class Draft(Reviewable):
    """A wizard in progress."""

    id_prefix = "dra"

    pipeline = models.ForeignKey(
        Pipeline, models.CASCADE, null=True, related_name="drafts", help_text="The one it edits."
    )
    document = OrderedJSONField(default=dict, help_text="As much of the pipeline as is chosen.")
    state = OrderedJSONField(default=dict, help_text="What the screens remember beside the document.")
    upload = models.JSONField(null=True, help_text="The file that was uploaded as its sample.")
    delivery = models.ForeignKey(
        Delivery, models.SET_NULL, null=True, related_name="+", help_text="Or the delivery that is."
    )
    setup = models.JSONField(default=dict, help_text="What its host fixed and allowed.")
    checking = models.JSONField(default=dict, help_text="The last run of the mapping over all of the file.")
    created_by = models.CharField(max_length=250)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return str(self.document.get("name") or "New pipeline")

    @property
    def parsed_setup(self) -> Setup:
        return Setup.model_validate(self.setup)

    @property
    def like_pipelines(self) -> list[Pipeline]:
        """A few that take uploads for the same purpose, which a person who comes back may be about to set up again."""
        if self.pipeline_id or not self.document.get("tdmId"):
            return []
        alike = self.customer.pipelines.filter(tdm=self.document["tdmId"], template=self.document.get("templateId"))
        return list(alike.filter(input_connector__kind="manual").order_by("-created_at")[:3])

    @property
    def sample_path(self) -> str:
        return f"samples/{self.id}.arrows"


@receiver(post_delete, sender=Draft)
def _remove_files(instance: Draft, **_: Any) -> None:
    delete_after_commit(instance.sample_path, instance.upload["stored_as"] if instance.upload else "")
