"""What a request has created, changed and deleted, as the models themselves tell it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.contrib.auth.models import User
from django.db import models, transaction
from django.db.models.signals import m2m_changed, post_delete, post_save, pre_save

from config.access.models import AuditEntry, Customer
from config.access.scoping import Scoped
from config.access.tokens import Grant, minted

Action = AuditEntry.Action

# These are saved as a consequence of something else, which is recorded.
_BY_PRODUCTS = {"version", "execution", "provision", "notification"}
_UNRECORDED = {"draft", "auditentry"}
_BOOKKEEPING = {"last_login", "updated_at"}


@dataclass(frozen=True)
class Subject:
    """Only names, so that no setting, secret or cell can get into the log."""

    id: str = ""
    words: str = ""
    customer_id: str | None = None

    @classmethod
    def of(cls, item: models.Model) -> "Subject":
        pipeline = getattr(item, "pipeline", None) if hasattr(item, "number") else None
        words = f"{str(item).lower()} of “{pipeline}”" if pipeline else f"the {item._meta.verbose_name} “{item}”"
        return cls(str(item.pk), words, item.pk if isinstance(item, Customer) else getattr(item, "customer_id", None))


@dataclass(frozen=True)
class Change:
    action: str
    subject: Subject
    summary: str


_seen: ContextVar[list[Change] | None] = ContextVar("changes", default=None)


@contextmanager
def collected() -> Iterator[list[Change]]:
    token = _seen.set(changes := list[Change]())
    try:
        yield changes
    finally:
        _seen.reset(token)


def listen() -> None:
    # Model by model: a listener to all would make Django load every row that it deletes.
    for model in apps.get_models():
        if issubclass(model, Scoped | User) and model._meta.model_name not in _UNRECORDED:
            post_delete.connect(_deleted, model)
            if model._meta.model_name not in _BY_PRODUCTS:
                pre_save.connect(_saving, model)
                post_save.connect(_saved, model)
    m2m_changed.connect(_roles_changed, User.groups.through)
    minted.connect(_minted)


def _note(action: str, subject: Subject, summary: str) -> None:
    if (changes := _seen.get()) is not None:
        # A dry run, and the admin's rehearsal, are rolled back.
        transaction.on_commit(lambda: changes.append(Change(action, subject, summary)))


def _saving(instance: models.Model, update_fields: frozenset[str] | None, **_: Any) -> None:
    if _seen.get() is None or instance._state.adding or (update_fields and update_fields <= _BOOKKEEPING):
        return
    fields = [
        field
        for field in instance._meta.concrete_fields
        # Sealing gives other bytes each time.
        if field.name not in _BOOKKEEPING and not field.name.startswith("sealed_")
    ]
    stored = type(instance)._base_manager.filter(pk=instance.pk).values(*(field.attname for field in fields)).first()
    names = [
        str(each.verbose_name) for each in fields if stored and stored[each.attname] != getattr(instance, each.attname)
    ]
    subject = Subject.of(instance)
    summary = f"Changed {subject.words}: {', '.join(names)}" if names else f"Saved {subject.words}"
    _note(Action.CHANGED, subject, summary)


def _saved(instance: models.Model, created: bool, **_: Any) -> None:
    if created and _seen.get() is not None:
        _note(Action.CREATED, subject := Subject.of(instance), f"Created {subject.words}")


def _deleted(instance: models.Model, origin: Any, **_: Any) -> None:
    if _seen.get() is None or not (origin is instance or getattr(origin, "model", None) is type(instance)):
        return  # It went with its owner.
    # A customer's name goes with them.
    is_customer = isinstance(instance, Customer)
    subject = Subject(instance.pk, f"the customer {instance.pk}") if is_customer else Subject.of(instance)
    _note(Action.DELETED, subject, f"Deleted {subject.words}")


def _roles_changed(instance: models.Model, action: str, **_: Any) -> None:
    if isinstance(instance, User) and action.startswith("post_"):
        roles, subject = ", ".join(instance.groups.values_list("name", flat=True)), Subject.of(instance)
        _note(Action.CHANGED, subject, f"Set the role of {subject.words} to {roles or 'none'}")


def _minted(customer: Customer, grant: Grant, **_: Any) -> None:
    subject, holder = Subject.of(customer), f"“{grant.user}” of " if grant.user else ""
    _note(Action.CREATED, subject, f"Issued an embed token for {holder}{subject.words}")
