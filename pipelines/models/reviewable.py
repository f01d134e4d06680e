from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import models
from django.db.models.signals import class_prepared, post_delete
from django.dispatch import receiver

from config.access.models import Owned
from config.access.ordered_json import OrderedJSONField
from config.web.storage import delete_after_commit, replace_file
from pipelines.engine import records
from pipelines.engine.report import Report


class Reviewable(Owned):
    """Something that took a whole file through the engine, and whose rejected rows a person can fix."""

    report = OrderedJSONField(null=True)
    pending_fixes = models.JSONField(default=dict, help_text="The hand edits for its next run.")

    class Meta:
        abstract = True

    @property
    def parsed_report(self) -> Report | None:
        return Report.model_validate(self.report) if self.report else None

    def record_path(self, name: str) -> str:
        return f"quarantine/{self.id}.{name}"

    def stored_records(self) -> list[str]:
        return [name for name in records.SCHEMAS if default_storage.exists(self.record_path(name))]

    def keep_records(self, folder: Path) -> None:
        """Store those that the engine left in the folder."""
        for name in records.SCHEMAS:
            if (folder / name).exists():
                with (folder / name).open("rb") as record:
                    replace_file(self.record_path(name), File(record))


def _remove_records(instance: Reviewable, **_: Any) -> None:
    delete_after_commit(*map(instance.record_path, records.SCHEMAS))


@receiver(class_prepared)
def _clean_up_after(sender: type[models.Model], **_: Any) -> None:
    if issubclass(sender, Reviewable):
        post_delete.connect(_remove_records, sender)
