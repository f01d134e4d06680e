"""Customers, and what may belong to whom."""

from django.db import transaction
from pydantic import Field

from config.access.actors import Actor
from config.access.models import DEFAULT_CUSTOMER, Customer, Owned, RetiredId, Shareable
from config.core.errors import Conflict, Invalid
from config.core.options import Name, Options, TimeZone


class CustomerDocument(Options):
    name: Name = Field(title="Name")
    external_id: Name | None = Field(
        None, title="External id", description="Your own id for them, which their rows in shared tables carry."
    )
    timezone: TimeZone = Field("UTC", title="Time zone")
    takes_over_rows: bool = Field(
        False,
        title="Take over the rows of a deleted customer with this external id",
        description="Only if it is the same customer, or if you have removed those rows.",
    )


@transaction.atomic
def save_customer(actor: Actor, document: CustomerDocument, customer: Customer | None = None) -> Customer:
    actor.require_staff("create or change customers")
    if customer:
        customer.lock()  # A load may have begun to stamp rows since it was read.
    customer = customer or Customer(id=Customer.new_id())
    customer.name, customer.timezone = document.name, document.timezone
    before, customer.external_id = customer.external_id, document.external_id or customer.id
    if before not in ("", customer.external_id) and customer.has_stamped_rows:
        raise Invalid.at("externalId", "This cannot change: the customer's rows in shared tables carry it.")
    if Customer.unscoped.filter(external_id=customer.external_id).exclude(pk=customer.pk).exists():
        raise Invalid.at("externalId", "Another customer has this external id.")
    if retired := retired_id(customer.external_id):
        _require_takeover(retired, document)
        customer.has_stamped_rows = customer.has_rows_outside = True
        retired.delete()
    customer.save()
    return customer


def retired_id(external_id: str) -> RetiredId | None:
    return RetiredId.objects.filter(digest=RetiredId.digest_of(external_id)).first()


def _require_takeover(retired: RetiredId, document: CustomerDocument) -> None:
    if not retired.has_rows_outside:
        raise Invalid.at("externalId", "The rows of a deleted customer with this id are being erased. Try again later.")
    if not document.takes_over_rows:
        raise Invalid.at(
            "externalId",
            "A deleted customer had this id, and their rows in your shared tables would become this one's."
            " Choose another id, or confirm that the rows are taken over (takesOverRows).",
        )


def delete_customer(actor: Actor, customer: Customer) -> None:
    actor.require_staff("delete customers")
    if customer.id == DEFAULT_CUSTOMER:
        raise Conflict("built_in", "The default customer is your own company, and cannot be deleted.")
    customer.delete()


def owner_for(actor: Actor, customer_id: str | None, existing: Owned | None = None) -> Customer:
    if existing:
        if customer_id not in (None, existing.customer_id):
            raise Invalid.at("customerId", "This cannot be moved to another customer.")
        return existing.customer
    customer = (
        Customer.objects.editable_by(actor).filter(pk=customer_id or actor.customer_id or DEFAULT_CUSTOMER).first()
    )
    if customer is None:
        raise Invalid.at("customerId", f'There is no customer "{customer_id}".')
    return customer


def set_shared(actor: Actor, item: Shareable, shared: bool) -> None:
    if shared != item.shared:
        actor.require_staff("share with all customers")
    if shared and item.customer_id != DEFAULT_CUSTOMER:
        raise Invalid.at("shared", "Only what belongs to the default customer can be shared.")
    if item.shared and not shared and item.is_needed_by_others:
        raise Invalid.at("shared", "Other customers' pipelines or a shared template use this, so it must stay shared.")
    item.shared = shared
