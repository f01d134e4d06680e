"""Reading the audit log: a page, and a REST list with the same filters."""

from datetime import UTC, date, datetime, time
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from pydantic import Field

from config.access.actors import Actor
from config.access.models import AuditEntry, Customer
from config.core.options import Options
from config.web.api.collections import ReadOnlyCollection, Resource, documented
from config.web.pages import PageRequest, page, paged

_FIELDS = {"customerId": "customer_id", "subjectId": "subject_id", "actor": "actor", "action": "action", "via": "via"}


class _Search(Options):
    q: str = ""
    since: date = date.min
    until: date = date.max


def _entries(actor: Actor, query: QueryDict) -> QuerySet[AuditEntry]:
    actor.require_staff("read the audit log")
    given = {name: value for name, value in query.dict().items() if value}
    search = _Search.parse({name: given[name] for name in _Search.model_fields if name in given})
    days = datetime.combine(search.since, time.min, UTC), datetime.combine(search.until, time.max, UTC)
    entries = AuditEntry.objects.visible_to(actor).filter(
        created_at__range=days, **{field: given[name] for name, field in _FIELDS.items() if name in given}
    )
    return entries.filter(Q(summary__icontains=search.q) | Q(actor__icontains=search.q)) if search.q else entries


@page
def audit_log(request: PageRequest) -> HttpResponse:
    entries = _entries(request.actor, request.GET).select_related("customer").order_by("-created_at", "-id")
    choices = [
        ("action", "Action", AuditEntry.Action.choices),
        ("via", "Through", AuditEntry.Via.choices),
        ("customerId", "Customer", Customer.objects.visible_to(request.actor).values_list("id", "name")),
    ]
    filters = [(name, label, options, request.GET.get(name)) for name, label, options in choices]
    return render(request, "audit/list.html", {"page": paged(request, entries), "filters": filters})


class AuditEntryResource(Resource):
    actor: str
    via: AuditEntry.Via
    address: str = Field(description="The caller's IP address.")
    action: AuditEntry.Action
    summary: str
    subject_id: str
    customer_id: str | None


@documented("audit entry", "audit entries")
class AuditEntries(ReadOnlyCollection[AuditEntry]):
    model = AuditEntry
    resource = AuditEntryResource
    filters = _FIELDS | {name: name for name in _Search.model_fields}

    def get_queryset(self) -> QuerySet[AuditEntry]:
        if getattr(self, "swagger_fake_view", False):
            return super().get_queryset()
        return _entries(self.actor, self.request.query_params)

    def filtered(self) -> QuerySet[Any]:
        return self.get_queryset()
