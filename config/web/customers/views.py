from typing import Any

from django.contrib import messages
from django.db.models import Count, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from config.access import tokens
from config.access.customers import CustomerDocument, retired_id, save_customer
from config.access.models import Customer
from config.core.words import counted
from config.web.forms import DocumentForm
from config.web.pages import PageRequest, editable, page, paged


@page
def customer_list(request: PageRequest) -> HttpResponse:
    customers = Customer.objects.visible_to(request.actor).filter(name__icontains=request.GET.get("q", ""))
    listed = customers.annotate(pipeline_count=Count("pipelines")).order_by("name", "id")
    return render(request, "customers/list.html", {"page": paged(request, listed)})


@page
def customer_form(request: PageRequest, pk: str | None = None) -> HttpResponse:
    customer = editable(request, Customer, pk) if pk else None
    form = DocumentForm(request.POST or None)
    takeover = ["takes_over_rows"] if retired_id(request.POST.get("externalId", "").strip()) else []
    form.add_options(CustomerDocument, only=["name", "external_id", "timezone", *takeover])
    if customer:
        form.show(CustomerDocument.model_validate(customer, from_attributes=True).as_json())
    if form.is_valid():
        with form.reporting():
            saved = save_customer(request.actor, CustomerDocument.parse(form.document()), customer)
            messages.success(request, f"{saved} is saved.")
            # Among many, a new one would be on some later page.
            return redirect(reverse("customers", query={} if customer else {"q": saved.name}))
    context = {"form": form, "customer": customer, "page": customer and paged(request, _token_holders(customer))}
    return render(request, "customers/form.html", context)


def _token_holders(customer: Customer) -> QuerySet[Any]:
    of_unrevoked_keys = tokens.unexpired(customer).filter(key__revoked_at=None)
    return of_unrevoked_keys.values_list("user", flat=True).distinct().order_by("user")


@page
@require_POST
def revoke_tokens(request: PageRequest, pk: str) -> HttpResponse:
    count = tokens.revoke(editable(request, Customer, pk), request.POST.get("user"))
    messages.success(request, f"Revoked {counted(count, 'embed token')}.")
    return redirect("customer", pk)
