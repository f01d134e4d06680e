import shutil
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver

from config.access.models import Shareable
from connectors.kinds.base import Kind, Site, kinds
from connectors.secrets import unseal


class Connector(Shareable):
    id_prefix = "con"

    direction = models.CharField(max_length=6, choices=[("input", "Input"), ("output", "Output")])
    kind = models.CharField(max_length=40)
    config = models.JSONField(default=dict, blank=True)
    sealed_secrets = models.TextField(editable=False)
    may_reach_private = models.BooleanField(
        default=False, editable=False, help_text="Staff saved its address while that was private."
    )

    class Meta:
        ordering = ["name"]

    @property
    def kind_class(self) -> type[Kind[Any]]:
        return kinds[self.kind]

    @property
    def kind_label(self) -> str:
        return self.kind_class.label

    @property
    def site(self) -> Site:
        return Site(settings.DATA_DIR / "connectors" / self.id, self.may_reach_private)

    def open(self) -> Kind[Any]:
        config = self.kind_class.config_model.parse(self.config | unseal(self.sealed_secrets))
        return self.kind_class(config, self.site)


@receiver(post_delete, sender=Connector)
def _remove_folder(instance: Connector, **_: Any) -> None:
    folder = instance.site.folder
    transaction.on_commit(lambda: shutil.rmtree(folder, ignore_errors=True))
