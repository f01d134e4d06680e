"""Screen: where the data comes from, and where it goes."""

from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpResponse

from config.access.customers import owner_for
from config.web.forms import DocumentForm
from connectors.forms import ConnectorForm
from connectors.models import Connector
from connectors.views import kinds_for
from pipelines.dialects.base import Document
from pipelines.wizard import drafts
from pipelines.wizard.screens import Wizard, screen

_NEW = "new:"
_LABELS = {"input": "The data comes from", "output": "The rows go to"}
_SIMPLEST = {"input": "manual", "output": "sqlite"}


class ConnectorsForm(DocumentForm):
    def __init__(self, wizard: Wizard) -> None:
        super().__init__(wizard.data)
        draft, self._actor = wizard.draft, wizard.request.actor
        self.add_options(Document, only=["name"])
        self.fields["name"].label = "Pipeline name"
        if self._actor.is_staff and not draft.pipeline_id:
            self.add_customer(self._actor)
        self.new_connectors: dict[str, ConnectorForm] = {}
        usable = Connector.objects.visible_to(draft.customer.as_actor)
        for direction, label in _LABELS.items():
            name = f"{direction}ConnectorId"
            existing = [(found.id, f"{found} ({found.kind_label})") for found in usable.filter(direction=direction)]
            new = [(_NEW + kind["name"], f"New: {kind['label']}") for kind in kinds_for(direction)]
            field = self.fields[name] = forms.ChoiceField(
                label=label, choices=existing + new, initial=_NEW + _SIMPLEST[direction]
            )
            chosen = (wizard.data or draft.document).get(name, field.initial)
            if chosen in dict(new):
                blank = Connector(customer=draft.customer, direction=direction, kind=chosen.removeprefix(_NEW))
                field.help_text = blank.kind_class.description
                self.new_connectors[direction] = self._connector_form(blank)
        self.show(draft.document | {"customerId": draft.customer_id})

    @property
    def sides(self) -> list[tuple[forms.BoundField, ConnectorForm | None]]:
        return [(self[f"{direction}ConnectorId"], self.new_connectors.get(direction)) for direction in _LABELS]

    def _connector_form(self, blank: Connector) -> ConnectorForm:
        prefix = f"{blank.direction}-{blank.kind}"
        data = self.data.dict() | {f"{prefix}-name": self._name_for(blank)} if f"{prefix}-shown" in self.data else None  # type: ignore[attr-defined]
        form = ConnectorForm(self._actor, blank, data, prefix=prefix)
        form.fields["name"].widget = forms.HiddenInput()
        form.fields.pop("shared", None)
        return form

    def _name_for(self, blank: Connector) -> str:
        return f"{self.data.get('name', '').strip()[:150] or 'Pipeline'}: {blank.direction}"

    @transaction.atomic
    def chosen(self) -> dict[str, Any] | None:
        """The screen's part of the document, with new connectors saved. None if one of them has a fault."""
        name = Document.parse({"name": self.cleaned_data["name"]}).name
        fields = {f"{direction}ConnectorId": self.cleaned_data[f"{direction}ConnectorId"] for direction in _LABELS}
        for direction, form in self.new_connectors.items():
            if (saved := form.save_or_test()) is None:
                transaction.set_rollback(True)
                return None
            fields[f"{direction}ConnectorId"] = saved.id
        return fields | {"name": name}


@screen("connectors")
def choose_connectors(wizard: Wizard) -> HttpResponse:
    draft, data = wizard.draft, wizard.data or {}
    if data.get("customerId", draft.customer_id) != draft.customer_id and not draft.pipeline_id:
        # What was chosen belongs to the other customer.
        draft.customer, draft.document = owner_for(wizard.request.actor, data["customerId"]), {}
        drafts.update(draft, name=data.get("name") or None)
        return wizard.again()
    form = ConnectorsForm(wizard)
    if (tested := form.new_connectors.get(data.get("test", ""))) is not None:
        tested.save_or_test()
        return wizard.render("_connector_test", form=tested)
    if wizard.is_refresh:
        for part in (form, *form.new_connectors.values()):
            part.errors.clear()
    elif form.is_valid():
        with form.reporting():
            if chosen := form.chosen():
                drafts.update(draft, **chosen)
                return wizard.onward()
    return wizard.render(form=form)
