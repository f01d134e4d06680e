"""JSON whose keys stay in their order. PostgreSQL's jsonb sorts them, and some keys are columns or choices."""

import json
from typing import Any

from django.db import models
from django.db.models.fields.json import HasKey


class _Parsed(models.Transform):
    template = "%(expressions)s"
    output_field = models.JSONField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="(%(expressions)s)::jsonb")


class OrderedJSONField(models.JSONField):
    """Kept as text, which a query parses to look into it."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps(value)

    def get_transform(self, name: str) -> Any:
        transform: Any = super().get_transform(name)
        return lambda column: transform(_Parsed(column))


@OrderedJSONField.register_lookup
class _HasKey(HasKey):
    def __init__(self, column: Any, key: str) -> None:
        super().__init__(_Parsed(column), key)
