"""Saving the same thing twice without making two."""

from django.db.models import QuerySet

from config.access.models import Customer
from config.access.scoping import ModelT
from config.core.errors import Conflict


def the_one(matches: QuerySet[ModelT], owner: Customer) -> ModelT | None:
    """Locked until the transaction ends. Where there is none, other callers wait as long, and then find the new one."""
    if not matches.exists():
        owner.lock()
    found = list(matches.select_for_update(no_key=True)[:2])
    if len(found) > 1:
        cause = f'Several {matches.model._meta.verbose_name_plural} match "{found[0]}".'
        raise Conflict("name_taken", cause, "Rename or delete all but one.")
    return next(iter(found), None)
