"""Moving every stored secret to the first encryption key. A field holds secrets if its name begins with `sealed_`."""

import time
from typing import Any

from django.apps import apps
from django.db.models import QuerySet
from django.utils import timezone

from config.core.errors import HeadraceError
from connectors.secrets import is_current, seal, unseal


def rotate() -> tuple[int, list[str]]:
    """How many were encrypted anew, and which could not be read."""
    rotated, unreadable = 0, []
    for model in apps.get_models():
        for field in (field.name for field in model._meta.concrete_fields if field.name.startswith("sealed_")):
            for pk in list(model._base_manager.values_list("pk", flat=True)):
                try:
                    rotated += _reseal(model._base_manager.filter(pk=pk), field)
                except HeadraceError as error:
                    if error.code != "secrets_unreadable":
                        raise
                    unreadable.append(f"the {model._meta.verbose_name} {pk}")
    return rotated, unreadable


def _reseal(row: QuerySet[Any], field: str) -> bool:
    while (sealed := row.values_list(field, flat=True).first()) and not is_current(sealed):
        unchanged = row.filter(**{field: sealed})
        if hasattr(row.model, "renewing_until"):
            # A worker that is renewing a token would take our write for a person's, and drop the new token.
            unchanged = unchanged.exclude(renewing_until__gt=timezone.now())
        if unchanged.update(**{field: seal(unseal(sealed))}):
            return True
        time.sleep(0.1)
    return False
