from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from config.access.actors import Actor
from config.web.admin_base import PartAdmin, RecordAdmin, SavingAdmin, admin_actor
from config.web.json_field import BoundedJSONField
from pipelines.executions.queueing import pause, resume
from pipelines.models import Delivery, Execution, Pipeline, Template, Version
from pipelines.saving import DIALECTS, save_pipeline
from pipelines.templating.enforcing import TemplateDocument
from pipelines.templating.saving import save_template


class PipelineForm(forms.ModelForm[Pipeline]):
    dialect = forms.ChoiceField(choices=Version.Dialect.choices)
    document = BoundedJSONField(help_text="As the API takes it. Saving a change makes a new version.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if version := self.instance.current_version:
            self.initial.update(dialect=version.dialect, document=version.document)


@admin.register(Pipeline)
class PipelineAdmin(SavingAdmin):
    form = PipelineForm
    readonly_fields = ["name", "customer", "status", "current_version", "next_run_at", "pinned_formats", "stale_reason"]
    fields = ["dialect", "document", *readonly_fields]
    list_display = ["name", "customer", "status", "input_connector", "output_connector", "next_run_at"]
    list_filter = ["status", ("stale_reason", admin.EmptyFieldListFilter), "customer"]
    search_fields = ["name", "id", "customer__name"]
    actions = ["pause_chosen", "resume_chosen"]

    def view_on_site(self, pipeline: Pipeline) -> str:
        return reverse("pipeline", args=[pipeline.pk])

    def save_values(self, actor: Actor, values: dict[str, Any], item: Pipeline | None) -> Pipeline:
        return save_pipeline(actor, DIALECTS[values["dialect"]].parse(values["document"]), item)

    @admin.action(description="Pause selected pipelines", permissions=["change"])
    def pause_chosen(self, request: HttpRequest, chosen: QuerySet[Pipeline]) -> None:
        for pipeline in chosen:
            pause(pipeline)

    @admin.action(description="Resume selected pipelines", permissions=["change"])
    def resume_chosen(self, request: HttpRequest, chosen: QuerySet[Pipeline]) -> None:
        for pipeline in chosen:
            resume(admin_actor(request), pipeline)


@admin.register(Template)
class TemplateAdmin(SavingAdmin):
    fields = ["name", "customer", "shared", "fixed"]
    list_display = ["name", "customer", "shared", "tdm", "output_connector"]
    list_filter = ["shared", "customer"]
    search_fields = ["name", "id", "customer__name"]

    def save_values(self, actor: Actor, values: dict[str, Any], item: Template | None) -> Template:
        own = {"name": values["name"], "shared": values["shared"], "customerId": values["customer"].pk}
        fixed = values["fixed"] or {}
        return save_template(actor, TemplateDocument.parse(fixed | own if isinstance(fixed, dict) else fixed), item)


@admin.register(Version)
class VersionAdmin(PartAdmin):
    list_display = ["__str__", "pipeline", "customer", "dialect", "created_by", "created_at"]
    list_filter = ["dialect", "created_at", "customer"]
    search_fields = ["id", "pipeline__name", "created_by"]


@admin.register(Delivery)
class DeliveryAdmin(RecordAdmin):
    list_display = ["file_name", "connector", "customer", "number", "size", "created_at"]
    list_filter = ["created_at", "customer"]
    search_fields = ["id", "file_name", "sha256", "connector__name"]


@admin.register(Execution)
class ExecutionAdmin(RecordAdmin):
    list_display = ["__str__", "pipeline", "customer", "status", "trigger", "created_at", "finished_at"]
    list_filter = ["status", "trigger", "created_at", "customer"]
    search_fields = ["id", "pipeline__name", "delivery__file_name", "message"]

    def view_on_site(self, execution: Execution) -> str:
        return reverse("execution", args=[execution.pk])
