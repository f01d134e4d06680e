from django.db import models

from config.access.models import Customer, Owned
from config.access.scoping import Scoped
from notifications.news import EVENTS, News
from pipelines.models import Pipeline


class Subscription(Scoped):
    """Where the news of one pipeline, one customer or all goes."""

    id_prefix = "sub"
    owner_field = "owner_id"

    class Channel(models.TextChoices):
        EMAIL = "email"
        WEBHOOK = "webhook"
        SLACK = "slack"

    owner = models.ForeignKey(
        Customer, models.CASCADE, null=True, related_name="+", help_text="None for staff's, which no customer sees."
    )
    customer = models.ForeignKey(Customer, models.CASCADE, null=True, related_name="+", help_text="None for all.")
    pipeline = models.ForeignKey(Pipeline, models.CASCADE, null=True, related_name="+", help_text="None for all.")
    events = models.JSONField()
    channel = models.CharField(max_length=10, choices=Channel)
    recipient = models.CharField(max_length=260, help_text="The email address, or only the host of a web address.")
    sealed_secrets = models.TextField(editable=False)
    may_be_private = models.BooleanField(default=False, help_text="Staff saved the address while it was private.")

    def __str__(self) -> str:
        return f"{self.get_channel_display()} to {self.recipient}"

    @property
    def email(self) -> str | None:
        return self.recipient if self.channel == self.Channel.EMAIL else None

    @property
    def event_labels(self) -> list[str]:
        return [label for event, label in EVENTS.items() if event in self.events]


class Contact(Owned):
    """A person at a customer, who is asked to fix its rows."""

    id_prefix = "cnt"

    name = models.CharField(max_length=200)
    email = models.EmailField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["customer", "email"], name="contact_email")]

    def __str__(self) -> str:
        return self.email


class Notification(Scoped):
    """A row of the outbox. This row, and not the broker, is the truth about it."""

    id_prefix = "ntf"
    owner_field = "owner_id"

    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"
        SKIPPED = "skipped"

    owner = models.ForeignKey(Customer, models.CASCADE, null=True, related_name="+")
    subscription = models.ForeignKey(Subscription, models.CASCADE, null=True, related_name="notifications")
    contact = models.ForeignKey(Contact, models.CASCADE, null=True, related_name="notifications")
    pipeline = models.ForeignKey(Pipeline, models.CASCADE, null=True, related_name="+")
    event = models.CharField(max_length=40)
    content = models.JSONField()
    status = models.CharField(max_length=8, choices=Status, default=Status.PENDING)
    due_at = models.DateTimeField(help_text="Later than its creation where it is held back.")
    next_attempt_at = models.DateTimeField(null=True, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(help_text="Why the last attempt failed.")

    class Meta:
        indexes = [models.Index(fields=["pipeline", "due_at"]), models.Index(fields=["status"])]

    @property
    def news(self) -> News:
        return News.model_validate(self.content)

    @property
    def title(self) -> str:
        return self.news.title


class Trouble(models.Model):
    """A pipeline has not worked since it last failed or needed review."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="+")
    is_of_fetch = models.BooleanField(help_text="Its input could not be asked, as against a delivery not loading.")
    code = models.CharField(max_length=100)
    told_at = models.DateTimeField()
    untold = models.PositiveIntegerField(default=0, help_text="Fetches that have failed alike since then.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pipeline", "is_of_fetch"], name="trouble_kind")]

    def __str__(self) -> str:
        return self.code
