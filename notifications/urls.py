from django.urls import include, path
from rest_framework.routers import SimpleRouter

from notifications import views
from notifications.api import Contacts, Notifications, Subscriptions
from notifications.models import Contact, Subscription

router = SimpleRouter(trailing_slash=False)
for collection in (Subscriptions, Contacts, Notifications):
    name = collection.__name__.lower()
    router.register(name, collection, basename=f"api-{name}")

urlpatterns = [
    path("v1/", include(router.urls)),
    path("fix", views.link_shell, name="fix-link"),
    path("fix/open", views.open_link, name="fix-link-open"),
    path("notifications", views.subscription_list, name="notifications"),
    path("notifications/outbox", views.outbox, name="outbox"),
    path("notifications/contacts", views.contact_list, name="contacts"),
    path("notifications/contacts/new", views.contact_form, name="contact-new"),
    path(
        "notifications/contacts/<slug:pk>/delete",
        views.delete,
        {"model": Contact, "then": "contacts"},
        name="contact-delete",
    ),
    path("notifications/new", views.subscription_form, name="subscription-new"),
    path("notifications/<slug:pk>", views.subscription_form, name="subscription"),
    path("notifications/<slug:pk>/test", views.subscription_test, name="subscription-test"),
    path(
        "notifications/<slug:pk>/delete",
        views.delete,
        {"model": Subscription, "then": "notifications"},
        name="subscription-delete",
    ),
]
