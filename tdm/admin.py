from typing import Any

from django.contrib import admin
from django.urls import reverse

from config.access.actors import Actor
from config.web.admin_base import SavingAdmin
from tdm.models import Tdm
from tdm.saving import TdmDocument, save_tdm


@admin.register(Tdm)
class TdmAdmin(SavingAdmin):
    fields = ["name", "customer", "shared", "columns"]
    list_display = ["name", "customer", "shared", "created_at"]
    list_filter = ["shared", "customer"]
    search_fields = ["name", "id", "customer__name"]

    def view_on_site(self, tdm: Tdm) -> str:
        return reverse("tdm", args=[tdm.pk])

    def save_values(self, actor: Actor, values: dict[str, Any], item: Tdm | None) -> Tdm:
        document = {name: values[name] for name in ("name", "shared", "columns")} | {
            "customerId": values["customer"].pk
        }
        return save_tdm(actor, TdmDocument.parse(document), item)
