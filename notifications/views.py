"""The staff's pages, and the page behind a contact's link."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from config.access.actors import Actor
from config.access.models import Customer
from config.web.forms import DocumentForm
from config.web.pages import PageRequest, editable, embeddable, page, paged
from notifications import links
from notifications.models import Contact, Notification, Subscription
from notifications.news import EVENTS
from notifications.saving import ContactDocument, SubscriptionDocument, save_contact, save_subscription
from notifications.sending import send_test
from pipelines.models import Pipeline

_SETTINGS = {"HEADRACE_SMTP_URL": "MAIL_SERVER", "HEADRACE_URL": "PUBLIC_URL"}


@page
def subscription_list(request: PageRequest) -> HttpResponse:
    subscriptions = Subscription.objects.visible_to(request.actor).select_related("customer", "pipeline")
    return _listing(request, "subscriptions", paged(request, subscriptions.order_by("-created_at")))


@page
def contact_list(request: PageRequest) -> HttpResponse:
    contacts = Contact.objects.visible_to(request.actor).select_related("customer")
    return _listing(request, "contacts", paged(request, contacts.order_by("customer__name", "email")))


@page
def outbox(request: PageRequest) -> HttpResponse:
    notifications = Notification.objects.visible_to(request.actor).select_related("subscription", "contact")
    return _listing(request, "outbox", paged(request, notifications.order_by("-created_at")))


def _listing(request: PageRequest, name: str, rows: object) -> HttpResponse:
    unset = [variable for variable, setting in _SETTINGS.items() if not getattr(settings, setting)]
    return render(request, f"notifications/{name}.html", {"page": rows, "unset": unset, "tab": name})


@page
def subscription_form(request: PageRequest, pk: str | None = None) -> HttpResponse:
    item = editable(request, Subscription, pk) if pk else None
    form = _subscription_form(request, item)
    if form.is_valid():
        with form.reporting():
            document = form.document()
            kind, _, id = document.pop("about", "").partition(" ")
            saved = save_subscription(
                request.actor, SubscriptionDocument.parse(document | ({kind: id} if id else {})), item
            )
            messages.success(request, f"{saved} is saved.")
            return redirect("notifications")
    return render(request, "notifications/subscription.html", {"form": form, "subscription": item})


def _subscription_form(request: PageRequest, item: Subscription | None) -> DocumentForm:
    form = DocumentForm(request.POST or None)
    form.fields["channel"] = forms.ChoiceField(
        label="Send by",
        choices=Subscription.Channel.choices,
        initial=Subscription.Channel.EMAIL,
        disabled=bool(item),
        widget=forms.Select({"class": "switch"}),
    )
    form.add_options(SubscriptionDocument, only=("email", "url", "secret"))
    form.only_when(["email"], "channel", "email")
    form.only_when(["url"], "channel", "webhook", "slack")
    form.only_when(["secret"], "channel", "webhook")
    form.fields["about"] = forms.ChoiceField(label="About", choices=_scopes(request.actor), required=False)
    form.fields["events"] = forms.MultipleChoiceField(
        label="Events",
        choices=list(EVENTS.items()),
        initial=SubscriptionDocument.model_fields["events"].default,
        widget=forms.CheckboxSelectMultiple,
    )
    if item:
        about = f"pipelineId {item.pipeline_id}" if item.pipeline_id else f"customerId {item.customer_id}"
        form.show({"channel": item.channel, "email": item.email, "events": item.events, "about": about})
        for name in ("url", "secret"):
            form.fields[name].widget.attrs["placeholder"] = "Unchanged"
    return form


def _scopes(actor: Actor) -> list[tuple[str, str | list[tuple[str, str]]]]:
    customers = Customer.objects.visible_to(actor).values_list("id", "name")
    pipelines = Pipeline.objects.visible_to(actor).order_by("customer__name", "name")
    named = pipelines.values_list("id", "customer__name", "name")
    return [
        ("", "All customers"),
        ("One customer", [(f"customerId {id}", name) for id, name in customers]),
        ("One pipeline", [(f"pipelineId {id}", f"{customer}: {name}") for id, customer, name in named]),
    ]


@page
@require_POST
def subscription_test(request: PageRequest, pk: str) -> HttpResponse:
    subscription = editable(request, Subscription, pk)
    if error := send_test(subscription).error:
        messages.error(request, f"The test was not sent. {error}")
    else:
        messages.success(request, f"A test was sent to {subscription.recipient}.")
    return redirect("notifications")


@page
def contact_form(request: PageRequest) -> HttpResponse:
    form = DocumentForm(request.POST or None)
    form.add_customer(request.actor)
    form.add_options(ContactDocument, only=("email",))
    form.fields["name"] = forms.CharField(label="Name", required=False)
    if form.is_valid():
        with form.reporting():
            messages.success(
                request, f"{save_contact(request.actor, ContactDocument.parse(form.document()))} is saved."
            )
            return redirect("contacts")
    return render(request, "notifications/contact.html", {"form": form})


@page
@require_POST
def delete(request: PageRequest, pk: str, model: type[Subscription], then: str) -> HttpResponse:
    editable(request, model, pk).delete()
    return redirect(then)


def link_shell(request: HttpRequest) -> HttpResponse:
    """It holds no data: its script sends the link's token with each request."""
    return render(request, "notifications/link.html")


@embeddable("fix")
@require_POST
def open_link(request: PageRequest) -> HttpResponse:
    _, executions = links.opened_by(request)
    newest = executions.latest("number")
    has_question = newest.report and (newest.report.get("questions") or newest.report.get("repair"))
    return redirect("execution" if has_question else "execution-fix", newest.pk)
