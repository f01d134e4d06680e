import hashlib
from typing import Any, ClassVar
from uuid import uuid4

from django.db import models
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone

from config.access.actors import Actor
from config.access.scoping import Scoped

DEFAULT_CUSTOMER = "default"


class Customer(Scoped):
    id_prefix = "cus"
    owner_field = "id"

    name = models.CharField(max_length=200)
    external_id = models.CharField(
        max_length=200, unique=True, blank=True, help_text="Your own id for them. Rows in shared tables carry it."
    )
    timezone = models.CharField(max_length=64, default="UTC")
    served_at = models.DateTimeField(null=True, editable=False, help_text="When a worker last took its turn.")
    has_stamped_rows = models.BooleanField(default=False, editable=False)
    has_rows_outside = models.BooleanField(default=False, editable=False, help_text="Stamped, where none are erased.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def as_actor(self) -> Actor:
        return Actor(self.name, self.id)


class RetiredId(models.Model):
    """A deleted customer's external id, for as long as rows may carry it."""

    digest = models.CharField(primary_key=True, max_length=64)
    former_owner = models.CharField(max_length=32)
    has_rows_outside = models.BooleanField()

    def __str__(self) -> str:
        return self.former_owner

    @staticmethod
    def digest_of(external_id: str) -> str:
        """The id itself may be a name or an address, which must go with the customer."""
        return hashlib.sha256(external_id.encode()).hexdigest()


class Owned(Scoped):
    customer = models.ForeignKey(Customer, models.CASCADE, related_name="%(class)ss")

    class Meta:
        abstract = True


class Shareable(Owned):
    shared_rows: ClassVar[models.Q] = models.Q(shared=True)

    name = models.CharField(max_length=200)
    shared = models.BooleanField(default=False, help_text="Every customer can use it, and none can change it.")

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    @property
    def is_needed_by_others(self) -> bool:
        # Both relations come from the pipelines app, which this one may not import.
        pipelines, templates = (getattr(self, name, None) for name in ("pipelines", "templates"))
        in_pipelines = pipelines is not None and pipelines.exclude(customer=self.customer_id).exists()
        return in_pipelines or (templates is not None and templates.filter(shared=True).exists())


class ApiKey(Scoped):
    id_prefix = "key"

    name = models.CharField(max_length=200)
    customer = models.ForeignKey(Customer, models.CASCADE, null=True, blank=True, help_text="Empty for all customers.")
    scopes = models.JSONField()
    prefix = models.CharField(max_length=16, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, editable=False)
    last_used_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return self.name

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def works(self) -> bool:
        return not (self.revoked_at or self.is_expired)

    def can_mint_for(self, customer_id: str) -> bool:
        return self.works and self.customer_id in (None, customer_id) and {"read", "write"} <= set(self.scopes)


class EmbedToken(models.Model):
    """A token works only while its row is there. The row alone opens nothing, since the token is signed."""

    # No counter, which a restored database would run through again.
    id = models.UUIDField(primary_key=True, default=uuid4)
    customer = models.ForeignKey(Customer, models.CASCADE, related_name="embed_tokens")
    key = models.ForeignKey(ApiKey, models.CASCADE, related_name="+", help_text="The one that minted it.")
    user = models.CharField(max_length=200)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.user


class AuditEntry(Scoped):
    """Who did what. It outlives what it speaks of."""

    id_prefix = "aud"

    class Action(models.TextChoices):
        CREATED = "created"
        CHANGED = "changed"
        DELETED = "deleted"
        RAN = "ran"
        FIXED = "fixed"
        DOWNLOADED = "downloaded"
        LOG_IN = "log_in", "Logged in or out"
        OTHER = "other"

    class Via(models.TextChoices):
        PAGE = "page", "Pages"
        EMBED = "embed"
        API = "api", "API"
        PUSH = "push"
        ADMIN = "admin"
        COMMAND = "command"

    customer = models.ForeignKey(Customer, models.SET_NULL, null=True, related_name="audit_entries")
    actor = models.CharField(max_length=250)
    is_by_staff = models.BooleanField()
    via = models.CharField(max_length=7, choices=Via)
    address = models.CharField(max_length=45)
    action = models.CharField(max_length=10, choices=Action)
    subject_id = models.CharField(max_length=64, db_index=True)
    summary = models.TextField()

    class Meta:
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return self.summary


@receiver(pre_delete, sender=Customer)
def _forget_details(instance: Customer, **_: Any) -> None:
    instance.audit_entries.filter(is_by_staff=False).update(actor="a deleted customer", address="")
    instance.audit_entries.update(summary="The details went with the customer", subject_id=instance.pk)


@receiver(pre_delete, sender=Customer)
def _retire_external_id(instance: Customer, **_: Any) -> None:
    instance.lock()
    if instance.has_stamped_rows:
        RetiredId(RetiredId.digest_of(instance.external_id), instance.pk, instance.has_rows_outside).save()
