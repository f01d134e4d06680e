from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils import timezone

from config.access import keys
from config.access.actors import SCOPES, Actor
from config.access.customers import CustomerDocument, save_customer
from config.access.models import DEFAULT_CUSTOMER, ApiKey, Customer
from config.access.roles import RIGHTS, role_of
from config.web.admin_base import AuditedAdmin, SavingAdmin

# A role's rights are fixed, so there is nothing to edit in a group.
admin.site.unregister([Group, User])


class _OneOfMany(forms.CheckboxSelectMultiple):
    input_type = "radio"


@admin.register(User)
class UserAdmin(AuditedAdmin, auth_admin.UserAdmin[User]):
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Access", {"fields": ["is_active", "groups", "is_superuser", "last_login"]}),
    ]
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "groups"]})]
    readonly_fields = ["last_login"]
    list_display = ["username", "role", "email", "is_active", "last_login"]
    list_filter = ["groups", "is_active"]

    def role(self, user: User) -> str | None:
        return role_of(user)

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return forms.ModelMultipleChoiceField(
            Group.objects.filter(name__in=RIGHTS).order_by("-name"),
            widget=_OneOfMany,
            required=request.path.endswith("/add/"),  # A superuser needs none.
            label="Role",
            help_text="A viewer only looks. An operator does all on the pages. An admin also manages users and keys.",
        )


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
class ApiKeyAdmin(AuditedAdmin):
    form = ApiKeyForm
    list_display = ["name", "prefix", "customer", "works", "created_at", "expires_at", "last_used_at"]
    list_filter = [("revoked_at", admin.EmptyFieldListFilter), "expires_at", "customer"]
    search_fields = ["name", "prefix", "customer__name"]
    readonly_fields = ["prefix", "revoked_at", "last_used_at"]
    actions = ["revoke"]

    @admin.display(boolean=True)
    def works(self, key: ApiKey) -> bool:
        return key.works

    @admin.action(description="Revoke selected API keys", permissions=["change"])
    def revoke(self, request: HttpRequest, chosen: QuerySet[ApiKey]) -> None:
        for key in (working := list(chosen.filter(revoked_at=None))):
            key.revoked_at = timezone.now()
            key.save(update_fields=["revoked_at"])
        self.message_user(request, f"Revoked: {len(working)}.")

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            obj.save()
        else:
            obj.secret = keys.issue(obj)

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        return self._show(request, obj, obj.secret)

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        if "_rotate" in request.POST:
            return self._show(request, obj, keys.issue(keys.successor_of(obj)), old=obj)
        if "_revoke" in request.POST:
            self.revoke(request, ApiKey.unscoped.filter(pk=obj.pk))
            return redirect("admin:access_apikey_changelist")
        return super().response_change(request, obj)

    def _show(self, request: HttpRequest, key: ApiKey, secret: str, old: ApiKey | None = None) -> HttpResponse:
        # Not as a message, which would put the key into a cookie or the session table.
        context = self.admin_site.each_context(request) | {"title": f"API key {key}", "secret": secret, "old": old}
        return TemplateResponse(request, "admin/new_api_key.html", context)
