"""A contact's link. It opens one execution and those that carry its rows on, and no other page."""

from datetime import timedelta

from django.conf import settings
from django.core import signing
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from config.access.actors import Actor
from config.core.errors import Forbidden, HeadraceError
from config.web.embedding import HOST_ORIGIN_HEADER, bearer
from notifications.models import Contact
from pipelines.models import Execution

PREFIX = "hrl_"
LIFETIME = timedelta(days=7)
_SALT = "headrace.fix-link"
_OPENING = "fix-link-open"
# Each takes an execution's id. A page that is added later stays shut until it is named here.
_PAGES = {
    "execution",
    *(f"execution-{name}" for name in ("fix", "retry", "load-fixed", "discard", "cancel", "rejected")),
}


def address_for(contact: Contact, execution_id: str) -> str:
    if not settings.PUBLIC_URL:
        raise HeadraceError("no_public_url", "Headrace does not know its own address.", "Set HEADRACE_URL.")
    # After the #, it reaches no server's log and no Referer header.
    return f"{settings.PUBLIC_URL}{reverse('fix-link')}#{PREFIX}{signing.dumps([contact.id, execution_id], salt=_SALT)}"


def opened_by(request: HttpRequest) -> tuple[Contact, QuerySet[Execution]]:
    try:
        contact_id, execution_id = signing.loads(bearer(request).removeprefix(PREFIX), salt=_SALT, max_age=LIFETIME)
        contact = Contact.unscoped.get(pk=contact_id)
        first = Execution.unscoped.get(pk=execution_id, customer=contact.customer_id)
    except signing.SignatureExpired:
        raise Forbidden("link_expired", "This link has expired.", "Send the corrected file, or ask support.") from None
    except (signing.BadSignature, UnicodeError):
        raise Forbidden("link_invalid", "This link is not complete.", "Copy all of it from the email.") from None
    except (Contact.DoesNotExist, Execution.DoesNotExist):
        raise Forbidden("link_withdrawn", "This link is no longer valid.") from None
    line = Execution.unscoped.filter(pipeline=first.pipeline_id, delivery=first.delivery_id, number__gte=first.number)
    return contact, line if first.delivery_id else line.filter(pk=first.pk)


def actor_for_link(request: HttpRequest) -> Actor:
    contact, executions = opened_by(request)
    asked = request.resolver_match
    assert asked
    if asked.url_name != _OPENING and not (
        asked.url_name in _PAGES and executions.filter(pk=asked.kwargs["pk"]).exists()
    ):
        raise Forbidden("link_confined", "This link opens only the delivery that the email was about.")
    rights = frozenset({"read", "fix"})
    return Actor(f"contact {contact.email}", contact.customer_id, rights, origin=request.headers[HOST_ORIGIN_HEADER])
