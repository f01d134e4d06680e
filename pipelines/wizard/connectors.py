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
        fixed = wizard.setup.fixed
        if "name" not in fixed:
            self.add_options(Document, only=["name"])
            self.fields["name"].label = "Pipeline name"
        if self._actor.is_staff and not draft.pipeline_id and "templateId" not in fixed:
            self.add_customer(self._actor)
        self._name = (wizard.data or {}).get("name") or draft.document.get("name", "")
        self._directions = [direction for direction in _LABELS if f"{direction}ConnectorId" not in fixed]
        self._creates = wizard.setup.creates
        self.new_connectors: dict[str, ConnectorForm] = {}
        for direction in self._directions:
            self._add_side(wizard, direction)
        self.show(draft.document | {"customerId": draft.customer_id})

    def _add_side(self, wizard: Wizard, direction: str) -> None:
        draft, name = wizard.draft, f"{direction}ConnectorId"
        usable = Connector.objects.visible_to(draft.customer.as_actor).filter(direction=direction)
        existing = {found.id: f"{found} ({found.kind_label})" for found in usable}
        kinds = kinds_for(direction) if direction in self._creates else []
        new = {_NEW + kind["name"]: f"New: {kind['label']}" for kind in kinds}
        # Staff mostly set up a new feed. An embedded user mostly takes what was prepared for them.
        initial = (
            next(iter(existing), None)
            if not new or (existing and self._actor.is_embedded)
            else _NEW + _SIMPLEST[direction]
        )
        field = self.fields[name] = forms.ChoiceField(
            label=_LABELS[direction], choices=(existing | new).items(), initial=initial
        )
        if not existing and not new:
            field.help_text = "There is no connector that you can use yet. Please ask for one to be set up."
        if (chosen := (wizard.data or draft.document).get(name, initial)) in new:
            blank = Connector(customer=draft.customer, direction=direction, kind=chosen.removeprefix(_NEW))
            field.help_text = blank.kind_class.description
            self.new_connectors[direction] = self._connector_form(blank)

    @property
    def sides(self) -> list[dict[str, Any]]:
        return [
            {
                "direction": direction,
                "field": self[f"{direction}ConnectorId"],
                "new": self.new_connectors.get(direction),
                "can_create": direction in self._creates,
            }
            for direction in self._directions
        ]

    def _connector_form(self, blank: Connector) -> ConnectorForm:
        prefix = f"{blank.direction}-{blank.kind}"
        data = self.data.dict() | {f"{prefix}-name": self._name_for(blank)} if f"{prefix}-shown" in self.data else None  # type: ignore[attr-defined]
        form = ConnectorForm(self._actor, blank, data, prefix=prefix)
        form.fields["name"].widget = forms.HiddenInput()
        form.fields.pop("shared", None)
        for name, field in form.fields.items():
            if isinstance(field.widget, forms.PasswordInput):
                # The server never sends it back, so the page keeps it. htmx cannot find an id that has a dot.
                field.widget.attrs |= {"hx-preserve": "true", "id": f"{prefix}-{name}".replace(".", "-")}
        return form

    def _name_for(self, blank: Connector) -> str:
        return f"{self._name.strip()[:150] or 'Pipeline'}: {blank.direction}"

    @transaction.atomic
    def chosen(self) -> dict[str, Any] | None:
        """The screen's part of the document, with new connectors saved. None if one of them has a fault."""
        name = Document.parse({"name": self._name}).name
        fields = {
            f"{direction}ConnectorId": self.cleaned_data[f"{direction}ConnectorId"] for direction in self._directions
        }
        for direction, form in self.new_connectors.items():
            if (saved := form.save_or_test()) is None:
                transaction.set_rollback(True)
                return None
            fields[f"{direction}ConnectorId"] = saved.id
        return fields | {"name": name}


@screen("connectors")
def choose_connectors(wizard: Wizard) -> HttpResponse:
    draft, data = wizard.draft, wizard.data or {}
    if data.get("customerId", draft.customer_id) != draft.customer_id and not (draft.pipeline_id or wizard.setup.fixed):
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
