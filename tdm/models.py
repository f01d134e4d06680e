from django.db import models
from pydantic import TypeAdapter

from config.access.models import Shareable
from tdm.columns import Column

_COLUMNS = TypeAdapter(list[Column])


class Tdm(Shareable):
    id_prefix = "tdm"

    columns = models.JSONField()

    class Meta:
        verbose_name = "target data model"
        ordering = ["name"]

    def parsed_columns(self) -> list[Column]:
        return _COLUMNS.validate_python(self.columns)
