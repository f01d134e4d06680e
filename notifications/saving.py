"""The one way in which subscriptions and contacts are saved."""

from ipaddress import ip_address
from typing import Annotated, Literal

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import QuerySet
from httpx2 import URL, InvalidURL
from pydantic import AfterValidator, Field, SecretStr, StringConstraints

from config.access.actors import Actor
from config.access.customers import owner_for
from config.core import addresses
from config.core.errors import HeadraceError, Invalid
from config.core.options import Name, Options
from connectors.kinds.http.config import HttpConfig, endpoint_of
from connectors.secrets import seal, unseal
from notifications.models import Contact, Subscription
from notifications.news import ALERTS, EVENTS
from pipelines.models import Pipeline

_MOST_FOR_A_CUSTOMER = 50


def _one_address(text: str) -> str:
    try:
        validate_email(text)
    except ValidationError:
        raise ValueError("Write one email address, such as ada@example.com") from None
    return text


def _known_event(name: str) -> str:
    if name not in EVENTS:
        raise ValueError(f"The events are {', '.join(EVENTS)}")
    return name


Email = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200), AfterValidator(_one_address)]
Event = Annotated[str, AfterValidator(_known_event), Field(json_schema_extra={"enum": [*EVENTS]})]


class SubscriptionDocument(Options):
    channel: Literal["email", "webhook", "slack"] = Field(title="Send by")
    email: Email | None = Field(None, title="Email address")
    url: SecretStr | None = Field(None, title="Address", description="It is a secret: only its host is shown again.")
    secret: SecretStr | None = Field(
        None,
        title="Signing secret",
        description="The receiver verifies each notification with it. A new address needs it anew.",
        min_length=20,
        max_length=500,
        json_schema_extra={"generated": True},
    )
    events: list[Event] = Field(["failed", "needs_review", "recovered", *ALERTS], title="Events", min_length=1)
    customer_id: str | None = Field(None, description="By default all that the caller can see.")
    pipeline_id: str | None = None


class ContactDocument(Options):
    email: Email = Field(title="Email address")
    name: Name | Literal[""] = Field("", title="Name")
    customer_id: str | None = None


def save_subscription(actor: Actor, document: SubscriptionDocument, item: Subscription | None = None) -> Subscription:
    if item is None:
        item = Subscription(owner_id=actor.customer_id, channel=document.channel)
        _require_room(actor, Subscription)
    if item.channel != document.channel:
        raise Invalid.at("channel", "This cannot change. Create another subscription.")
    wanted = {"email": {"email"}, "webhook": {"url", "secret"}, "slack": {"url"}}[item.channel]
    for name in {"email", "url", "secret"} - wanted:
        if getattr(document, name):
            raise Invalid.at(name, f'The channel "{item.channel}" has no use for this.')
    _set_scope(actor, item, document)
    if "url" in wanted:
        _set_address(actor, item, document)
    elif document.email:
        item.recipient = document.email
    else:
        raise Invalid.at("email", "This is required.")
    item.events = list(dict.fromkeys(document.events))
    item.save()
    return item


def same_subscriptions(
    actor: Actor, document: SubscriptionDocument, rows: QuerySet[Subscription]
) -> QuerySet[Subscription]:
    """Those that tell the same address about the same thing."""
    wanted = Subscription(owner_id=actor.customer_id)
    _set_scope(actor, wanted, document)
    owner_for(actor, wanted.customer_id).lock()  # Sealed addresses are compared here, so none may come meanwhile.
    rows = rows.filter(
        owner=actor.customer_id, channel=document.channel, customer=wanted.customer, pipeline=wanted.pipeline
    )
    if not document.url:
        return rows.filter(recipient=document.email)
    url = document.url.get_secret_value().strip()
    return rows.filter(pk__in=[row.pk for row in rows if unseal(row.sealed_secrets).get("url") == url])


@transaction.atomic
def save_contact(actor: Actor, document: ContactDocument, contact: Contact | None = None) -> Contact:
    customer = owner_for(actor, document.customer_id, contact)
    customer.lock()
    if contact is None:
        _require_room(actor, Contact)
        if Contact.unscoped.filter(customer=customer, email__iexact=document.email).exists():
            raise Invalid.at("email", "This is a contact of the customer already.")
        contact = Contact(customer=customer, email=document.email)
    if contact.email != document.email:
        raise Invalid.at("email", "This cannot change, as links were sent to it. Delete the contact, and add another.")
    contact.name = document.name
    contact.save()
    return contact


def _require_room(actor: Actor, model: type[Subscription | Contact]) -> None:
    if not actor.is_staff and model.objects.visible_to(actor).count() >= _MOST_FOR_A_CUSTOMER:
        cause = f"A customer can have at most {_MOST_FOR_A_CUSTOMER} {model._meta.verbose_name_plural}."
        raise HeadraceError("too_many", cause, "Delete one first.")


def _set_scope(actor: Actor, item: Subscription, document: SubscriptionDocument) -> None:
    customer_id, item.pipeline = document.customer_id or item.owner_id, None
    if document.pipeline_id:
        pipelines = Pipeline.objects.visible_to(actor).filter(pk=document.pipeline_id)
        item.pipeline = (pipelines.filter(customer=customer_id) if customer_id else pipelines).first()
        if item.pipeline is None:
            whose = "This customer has" if customer_id else "There is"
            raise Invalid.at("pipelineId", f'{whose} no pipeline "{document.pipeline_id}".')
        customer_id = item.pipeline.customer_id
    item.customer = owner_for(actor, customer_id) if customer_id else None
    if item.owner_id not in (None, customer_id):
        raise Invalid.at("customerId", "A customer's own subscription cannot be moved to another.")


def _set_address(actor: Actor, item: Subscription, document: SubscriptionDocument) -> None:
    # A new address never inherits the secret.
    secrets = {"url": document.url.get_secret_value().strip()} if document.url else unseal(item.sealed_secrets)
    if document.secret:
        secrets["secret"] = document.secret.get_secret_value()
    for name in ("url", "secret") if item.channel == Subscription.Channel.WEBHOOK else ("url",):
        if name not in secrets:
            raise Invalid.at(name, "This is required.")
    if document.url:
        try:
            url = HttpConfig.parse({"baseUrl": secrets["url"]}).base_url
            URL(url)
        except (Invalid, InvalidURL):
            raise Invalid.at("url", "Write a whole address, without a user: https://example.com/hook") from None
        item.recipient, _ = endpoint_of(url)
        try:
            found = addresses.reachable_addresses(item.recipient, allow_private=actor.is_staff)
        except HeadraceError as error:
            raise Invalid.at("url", str(error)) from None
        item.may_be_private = any(addresses.is_private(ip_address(address)) for address in found)
    item.sealed_secrets = seal(secrets)
