from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from config.access.models import Customer
from config.core.destinations import KEYED_MODES
from config.web.forms import LinesField
from config.web.pages import PageRequest, editable, page, paged
from connectors.models import Connector
from connectors.views import kinds_for
from pipelines.dialects.base import ErrorConfig
from pipelines.dialects.mapped import Destination
from pipelines.models import Template
from pipelines.pages.template_requests import OPEN, RequestsForm
from pipelines.templating.enforcing import TemplateDocument
from pipelines.templating.saving import delete_template, document_of, save_template
from pipelines.wizard.destination_form import ABSENT_ROWS, MODES
from pipelines.wizard.guards_field import GuardsField
from pipelines.wizard.schedule_form import FREQUENCIES, REGULAR, cron_field
from tdm.models import Tdm

_BY_KIND = ("source", "variables.", "destination.options.")
_MODE_FIELDS = ("destination.mode", "destination.absentRows")


class TemplateForm(RequestsForm):
    def __init__(self, request: PageRequest, template: Template | None) -> None:
        super().__init__(request.POST or None)
        self.stored = document_of(template) if template else {}
        self.add_options(TemplateDocument, only=["name", "shared", "pipeline_name"])
        if not template:
            self.add_customer(request.actor)
        outputs = Connector.objects.visible_to(request.actor).filter(direction="output").select_related("customer")
        tdms = Tdm.objects.visible_to(request.actor).select_related("customer")
        inputs = kinds_for(request.actor, "input")
        self._choose("inputKind", "Input", [(kind["name"], kind["label"]) for kind in inputs])
        for name, label, items in (
            ("outputConnectorId", "Output connector", outputs),
            ("tdmId", "Target data model", tdms),
        ):
            self._choose(
                name, label, [(item.id, f"{item} ({'shared' if item.shared else item.customer})") for item in items]
            )
        self.add_options(Destination, "destination.", only=["table_name", "schema_name", "customer_column"])
        self._choose("destination.mode", "Load mode", [(mode, words[0]) for mode, words in MODES.items()])
        self.fields["destination.keyFields"] = LinesField(
            label="Key columns", required=False, help_text="To update rows by."
        )
        self.only_when(["destination.keyFields"], "destination.mode", "", *KEYED_MODES)
        window = self.add_options(Destination, "destination.", only=["window_column"])
        self.fields["destination.windowColumn"].required = True
        self.only_when(window, "destination.mode", "replace_window")
        self.fields["destination.absentRows"] = forms.ChoiceField(
            label="Rows that a delivery lacks", choices=ABSENT_ROWS, initial="mark"
        )
        self.only_when(["destination.absentRows"], "destination.mode", "sync")
        self.add_options(ErrorConfig, "errorConfig.")
        self.fields["errorConfig.errorThreshold"].initial = None
        self.fields["guards"] = GuardsField(OPEN)
        own = self.stored.get("scheduleConfig", {}).get("frequency")
        # A single run's moment would be past for the template's later pipelines.
        frequencies = [(name, label) for name, label in FREQUENCIES.items() if name != "ONCE" or name == own]
        self._choose("scheduleConfig.frequency", "Schedule", frequencies)
        self.fields["scheduleConfig.interval"] = forms.IntegerField(
            label="Every", required=False, help_text="Hours, days, weeks or months."
        )
        self.fields["scheduleConfig.cron"] = cron_field()
        self.only_when(["scheduleConfig.interval"], "scheduleConfig.frequency", *REGULAR)
        self.only_when(["scheduleConfig.cron"], "scheduleConfig.frequency", "CRON")
        self.fields["developerMode"] = forms.BooleanField(
            label="Developer mode", required=False, help_text="Only 100 rows of each delivery load."
        )
        self.add_requests(outputs)
        self.show(self.stored)

    def _choose(self, name: str, label: str, choices: list[tuple[str, str]]) -> None:
        self.fields[name] = forms.ChoiceField(label=label, choices=[OPEN, *choices], required=False)

    def template_document(self) -> TemplateDocument:
        """What the API set and this form does not show is kept."""
        given: dict[str, Any] = self.document(without=[name for name in self.fields if name.startswith(_BY_KIND)])
        shown = {name.partition(".")[0] for name in self.fields}
        if "scheduleConfig" in given:
            given["scheduleConfig"] = self._unshown("scheduleConfig") | given["scheduleConfig"]
        unshown = self._unshown("destination")
        unshown.pop("options", None)
        if any(name in self.changed_data and self.applies(name) for name in _MODE_FIELDS):
            unshown = {name: value for name, value in unshown.items() if name == "columnValues"}
        if (options := self.output_options()) is not None:
            unshown["options"] = options
        if destination := unshown | given.get("destination", {}):
            given["destination"] = destination
        asked = {"source": self.source(), "variables": self.variables()}
        given |= {name: value for name, value in asked.items() if value is not None}
        if not given["developerMode"] and self.stored.get("developerMode") is not False:
            del given["developerMode"]
        return TemplateDocument.parse({name: value for name, value in self.stored.items() if name not in shown} | given)

    def _unshown(self, part: str) -> dict[str, Any]:
        return {name: value for name, value in self.stored.get(part, {}).items() if f"{part}.{name}" not in self.fields}

    @property
    def sections(self) -> dict[str, dict[str, Any]]:
        return {
            "Template": self.group("name", "customerId", "shared"),
            "Fixed for each pipeline": self.group(
                "pipelineName", "tdmId", "errorConfig", "guards", "scheduleConfig", "developerMode"
            ),
            "Fixed input": self.group("inputKind", "source"),
            "Fixed output": self.group("outputConnectorId", "destination"),
            "Fixed variables": self.group("variables"),
        }


@page
def template_list(request: PageRequest) -> HttpResponse:
    found = Template.objects.editable_by(request.actor).filter(name__icontains=request.GET.get("q", ""))
    counted = found.select_related("customer", "tdm").annotate(pipeline_count=Count("pipelines")).order_by("name", "id")
    return render(request, "templates/list.html", {"page": paged(request, counted)})


@page
def template_form(request: PageRequest, pk: str | None = None) -> HttpResponse:
    template = editable(request, Template, pk) if pk else None
    form = TemplateForm(request, template)
    if form.is_valid():
        with form.reporting():
            saved = save_template(request.actor, form.template_document(), template)
            messages.success(request, f"{saved} is saved.")
            return redirect("template", saved.pk)
    stale = template.pipelines.exclude(stale_reason="") if template else ()
    customers = Customer.objects.editable_by(request.actor)
    if template and not template.shared:
        customers = customers.filter(pk=template.customer_id)
    return render(
        request, "templates/form.html", {"form": form, "template": template, "stale": stale, "customers": customers}
    )


@page
@require_POST
def template_delete(request: PageRequest, pk: str) -> HttpResponse:
    delete_template(editable(request, Template, pk))
    messages.success(request, "The template is deleted.")
    return redirect("templates")
