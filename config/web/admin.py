from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone

from config.access import keys
from config.access.actors import SCOPES, Actor
from config.access.customers import CustomerDocument, save_customer
from config.access.models import DEFAULT_CUSTOMER, ApiKey, Customer
from config.web.admin_base import SavingAdmin


@admin.register(Customer)
class CustomerAdmin(SavingAdmin):
    list_display = ["name", "id", "external_id", "timezone", "created_at"]
    list_filter = ["created_at", "timezone"]
    search_fields = ["name", "id", "external_id"]

    def save_values(self, actor: Actor, values: dict[str, Any], item: Customer | None) -> Customer:
        return save_customer(
            actor, CustomerDocument.parse(values | {"external_id": values["external_id"] or None}), item
        )

    def has_delete_permission(self, request: HttpRequest, obj: Customer | None = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.id == DEFAULT_CUSTOMER)


class ApiKeyForm(forms.ModelForm[ApiKey]):
    scopes = forms.MultipleChoiceField(
        choices=[(scope, scope) for scope in SCOPES], initial=SCOPES, widget=forms.CheckboxSelectMultiple
    )


@admin.register(ApiKey)
class ApiKeyAdmin(admin.ModelAdmin[ApiKey]):
    form = ApiKeyForm
    list_display = ["name", "prefix", "customer", "works", "expires_at", "last_used_at"]
    list_filter = [("revoked_at", admin.EmptyFieldListFilter), "expires_at", "customer"]
    search_fields = ["name", "prefix", "customer__name"]
    readonly_fields = ["prefix", "revoked_at", "last_used_at"]
    actions = ["revoke"]

    @admin.display(boolean=True)
    def works(self, key: ApiKey) -> bool:
        return not (key.revoked_at or key.is_expired)

    @admin.action(description="Revoke selected API keys", permissions=["change"])
    def revoke(self, request: HttpRequest, chosen: QuerySet[ApiKey]) -> None:
        revoked = chosen.filter(revoked_at=None).update(revoked_at=timezone.now())
        self.message_user(request, f"Revoked: {revoked}.")

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            obj.save()
        else:
            obj.secret = keys.issue(obj)

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        # Not as a message, which would put the key into a cookie or the session table.
        context = self.admin_site.each_context(request) | {"title": f"API key {obj}", "secret": obj.secret}
        return TemplateResponse(request, "admin/new_api_key.html", context)
