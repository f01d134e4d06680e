import json
from typing import Any

from django.db import models


class OrderedJSONField(models.JSONField):
    """Kept as text, so no query can look into it. PostgreSQL's jsonb sorts keys, and some keys are columns in order."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps(value)
