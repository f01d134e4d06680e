"""The admin saves through the same functions as the pages and the API."""

import json
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.utils import unquote
from django.db import models, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from config.access.actors import Actor
from config.access.roles import actor_for_user
from config.core.errors import HeadraceError
from config.web.api.parsers import storable_object
from config.web.json_field import BoundedJSONField


def admin_actor(request: HttpRequest) -> Actor:
    return actor_for_user(request.user)


class _Indented(json.JSONEncoder):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.indent = 2


class AuditedAdmin(admin.ModelAdmin[Any]):
    """The audit log stands in for Django's own, in which a customer's names would outlive the customer."""

    formfield_overrides = {models.JSONField: {"form_class": BoundedJSONField}}

    def _leave_to_audit_log(self, *args: Any, **kwargs: Any) -> Any:
        return None

    log_addition = log_change = log_deletions = _leave_to_audit_log

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        return redirect(reverse("audit", query={"subjectId": unquote(object_id)}))


class SavingAdmin(AuditedAdmin):
    def save_values(self, actor: Actor, values: dict[str, Any], item: Any) -> Any:
        raise NotImplementedError

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        model_admin = self

        class Rehearsed(super().get_form(request, obj, change, **kwargs)):  # type: ignore[misc]
            def __init__(self, *args: Any, **kwargs: Any) -> None:
                super().__init__(*args, **kwargs)
                for field in self.fields.values():
                    if isinstance(field, forms.JSONField) and isinstance(field.widget, forms.Textarea):
                        field.encoder = _Indented
                        field.widget.attrs |= {"class": "vLargeTextField", "rows": 16}

            def clean(self) -> None:
                if not self.errors:
                    try:
                        with transaction.atomic():
                            model_admin._save(request, self)
                            transaction.set_rollback(True)
                    except HeadraceError as error:
                        raise forms.ValidationError(str(error)) from None

        return Rehearsed

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.pk = self._save(request, form).pk

    def _save(self, request: HttpRequest, form: Any) -> Any:
        # The form has already written into its instance, and the saving functions compare with what is stored.
        stored = self.model.unscoped.filter(pk=form.instance.pk).first()
        return self.save_values(admin_actor(request), storable_object(form.cleaned_data), stored)


class RecordAdmin(AuditedAdmin):
    """For history, which is looked at and never edited."""

    ordering = ["-created_at"]

    def has_add_permission(self, request: HttpRequest, *args: Any) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class PartAdmin(RecordAdmin):
    """For history that its owner cannot do without, and that is deleted only together with it."""

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        view = request.resolver_match.url_name if request.resolver_match else ""
        is_own_page = (view or "").startswith(f"{self.opts.app_label}_{self.opts.model_name}_")
        return not is_own_page and super().has_delete_permission(request, obj)
