"""What a request or a command has created, changed and deleted, as the models themselves tell it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.contrib.auth.models import User
from django.db import models
from django.db.models.signals import m2m_changed, post_delete, post_save, pre_save

from config.access.models import ApiKey, AuditEntry, Customer
from config.access.scoping import Scoped
from config.access.tokens import minted, revoked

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

    def as_fields(self) -> dict[str, Any]:
        about = {"subject_id": self.subject.id, "customer_id": self.subject.customer_id}
        return {"action": self.action, "summary": self.summary} | about


Recorder = Callable[[Change], None]
_of_request: ContextVar[Recorder | None] = ContextVar("recorder", default=None)


@contextmanager
def told_to(record: Recorder) -> Iterator[None]:
    token = _of_request.set(record)
    try:
        yield
    finally:
        _of_request.reset(token)


def record_command(change: Change) -> None:
    AuditEntry.unscoped.create(actor="command", is_by_staff=True, via=AuditEntry.Via.COMMAND, **change.as_fields())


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
    revoked.connect(_revoked)


def _is_recorded(instance: models.Model) -> bool:
    # Outside a request, only a command saves a user or a key. All else is a worker's own business.
    return _of_request.get() is not None or isinstance(instance, User | ApiKey)


def _note(action: str, subject: Subject, summary: str) -> None:
    (_of_request.get() or record_command)(Change(action, subject, summary))


def _saving(instance: models.Model, update_fields: frozenset[str] | None, **_: Any) -> None:
    if not _is_recorded(instance) or instance._state.adding or (update_fields and update_fields <= _BOOKKEEPING):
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
    if created and _is_recorded(instance):
        _note(Action.CREATED, subject := Subject.of(instance), f"Created {subject.words}")


def _deleted(instance: models.Model, origin: Any, **_: Any) -> None:
    if not _is_recorded(instance) or not (origin is instance or getattr(origin, "model", None) is type(instance)):
        return  # It went with its owner.
    # A customer's name goes with them.
    is_customer = isinstance(instance, Customer)
    subject = Subject(instance.pk, f"the customer {instance.pk}") if is_customer else Subject.of(instance)
    _note(Action.DELETED, subject, f"Deleted {subject.words}")


def _roles_changed(instance: models.Model, action: str, **_: Any) -> None:
    if isinstance(instance, User) and action.startswith("post_"):
        roles, subject = ", ".join(instance.groups.values_list("name", flat=True)), Subject.of(instance)
        _note(Action.CHANGED, subject, f"Set the role of {subject.words} to {roles or 'none'}")


def _minted(customer: Customer, user: str | None, **_: Any) -> None:
    _note(Action.CREATED, subject := Subject.of(customer), f"Issued an embed token for {_holder(subject, user)}")


def _revoked(customer: Customer, user: str | None, **_: Any) -> None:
    _note(Action.DELETED, subject := Subject.of(customer), f"Revoked the embed tokens of {_holder(subject, user)}")


def _holder(customer: Subject, user: str | None) -> str:
    return f"“{user}” of {customer.words}" if user else customer.words
