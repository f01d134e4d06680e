from datetime import datetime

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from config.web.api.collections import Collection, ReadOnlyCollection, Resource, answer, documented, replies
from notifications.models import Contact, Notification, Subscription
from notifications.saving import (
    ContactDocument,
    SubscriptionDocument,
    same_subscriptions,
    save_contact,
    save_subscription,
)
from notifications.sending import send_test


class SubscriptionResource(Resource):
    channel: str
    recipient: str
    events: list[str]
    customer_id: str | None
    pipeline_id: str | None


class ContactResource(Resource):
    email: str
    name: str
    customer_id: str


class NotificationResource(Resource):
    event: str
    title: str
    status: str
    attempts: int
    error: str
    next_attempt_at: datetime | None
    subscription_id: str | None
    contact_id: str | None
    pipeline_id: str | None


@documented("subscription")
class Subscriptions(Collection[Subscription]):
    model = Subscription
    document = SubscriptionDocument
    resource = SubscriptionResource
    filters = {"customerId": "customer_id", "pipelineId": "pipeline_id"}

    def matches(
        self, document: SubscriptionDocument, rows: QuerySet[Subscription], customer_id: str
    ) -> QuerySet[Subscription]:
        return same_subscriptions(self.actor, document, rows)

    def save(self, document: SubscriptionDocument, item: Subscription | None) -> Subscription:
        return save_subscription(self.actor, document, item)

    def delete_item(self, item: Subscription) -> None:
        item.delete()

    @extend_schema(summary="Send a test notification", request=None, responses=replies(200, NotificationResource))
    @action(detail=True, methods=["post"])
    def test(self, request: Request, pk: str) -> Response:
        return answer(NotificationResource.model_validate(send_test(self.get_object())))


@documented("contact")
class Contacts(Collection[Contact]):
    model = Contact
    document = ContactDocument
    resource = ContactResource

    def matches(self, document: ContactDocument, rows: QuerySet[Contact], customer_id: str) -> QuerySet[Contact]:
        return rows.filter(customer=customer_id, email=document.email)

    def save(self, document: ContactDocument, item: Contact | None) -> Contact:
        return save_contact(self.actor, document, item)

    def delete_item(self, item: Contact) -> None:
        item.delete()


@documented("notification")
class Notifications(ReadOnlyCollection[Notification]):
    model = Notification
    resource = NotificationResource
    filters = {"subscriptionId": "subscription_id", "pipelineId": "pipeline_id", "status": "status"}
