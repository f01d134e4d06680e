"""Models that are reached through an actor."""

import secrets
from typing import Any, ClassVar, Self, TypeVar

from django.db import models

from config.access.actors import Actor

ModelT = TypeVar("ModelT", bound="Scoped")


class ScopedManager(models.Manager[ModelT]):
    """Forgetting the actor raises, rather than returning every customer's rows."""

    def get_queryset(self) -> models.QuerySet[ModelT]:
        raise RuntimeError(f"No actor given. Start from {self.model.__name__}.objects.visible_to(actor).")

    def visible_to(self, actor: Actor) -> models.QuerySet[ModelT]:
        return self._narrowed(actor, self.model.shared_rows)

    def editable_by(self, actor: Actor) -> models.QuerySet[ModelT]:
        return self._narrowed(actor, models.Q())

    def _narrowed(self, actor: Actor, also: models.Q) -> models.QuerySet[ModelT]:
        rows = super().get_queryset()
        return rows if actor.is_staff else rows.filter(models.Q(**{self.model.owner_field: actor.customer_id}) | also)


class Scoped(models.Model):
    id_prefix: ClassVar[str]
    owner_field: ClassVar[str] = "customer_id"
    shared_rows: ClassVar[models.Q] = models.Q()

    id = models.CharField(primary_key=True, max_length=32, editable=False)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    # First, so that it is the default: for the admin, the worker and Django itself.
    unscoped: ClassVar[models.Manager[Self]] = models.Manager()
    objects: ClassVar[ScopedManager[Self]] = ScopedManager()

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        self.id = self.id or self.new_id()
        super().save(**options)

    @classmethod
    def new_id(cls) -> str:
        return f"{cls.id_prefix}_{secrets.token_hex(10)}"

    def lock(self) -> None:
        """Take turns with others who change this row, until the transaction ends, and see what they did."""
        self.refresh_from_db(from_queryset=type(self).unscoped.select_for_update(no_key=True))
