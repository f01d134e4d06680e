from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from config.access.actors import Actor
from config.web.admin_base import SavingAdmin
from connectors.kinds.base import kinds
from connectors.models import Connector
from connectors.nesting import merged
from connectors.saving import ConnectorDocument, save_connector

_NAMES = ("alias", "path_prefix")


class ConnectorForm(forms.ModelForm[Connector]):
    kind = forms.ChoiceField(choices=[(name, kind.label) for name, kind in kinds.items()])
    secrets = forms.JSONField(
        required=False,
        widget=forms.PasswordInput,
        help_text='As JSON, such as {"password": "..."} or {"auth.token": "..."}. '
        "Never shown again. Leave it empty to keep them.",
    )


@admin.register(Connector)
class ConnectorAdmin(SavingAdmin):
    form = ConnectorForm
    fields = ["name", "customer", "direction", "kind", "config", "secrets", "shared", *_NAMES, "private_endpoints"]
    readonly_fields = ["private_endpoints"]
    list_display = ["name", "customer", "direction", "kind", "shared", "created_at"]
    list_filter = ["direction", "kind", "shared", "customer"]
    search_fields = ["name", "id", "customer__name"]

    def save_values(self, actor: Actor, values: dict[str, Any], item: Connector | None) -> Connector:
        config, secrets = values["config"] or {}, values["secrets"] or {}
        document = {name: values[name] for name in ("name", "direction", "kind", "shared", *_NAMES)} | {
            "customerId": values["customer"].pk,
            "config": merged(config, secrets) if isinstance(config, dict) and isinstance(secrets, dict) else None,
        }
        return save_connector(actor, ConnectorDocument.parse(document), item)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        # No foreign key protects a connector that only one of a pipeline's steps names.
        *found, protected = super().get_deleted_objects(objs, request)
        users = [f"Pipeline: {pipeline}" for connector in objs for pipeline in connector.pipelines.all()]
        return *found, protected or users
