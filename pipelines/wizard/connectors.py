"""Screen: where the data comes from, and where it goes."""

from typing import Any

from django import forms
from django.db import transaction
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from config.access.customers import owner_for
from config.web.forms import DocumentForm
from connectors.forms import ConnectorForm
from connectors.models import Connector
from connectors.views import kinds_for
from pipelines.dialects.base import Document
from pipelines.wizard import drafts, sampling
from pipelines.wizard.screens import Wizard, screen

_NEW = "new:"
_LABELS = {"input": "The data comes from", "output": "The rows go to"}
_SIMPLEST = {"input": "manual", "output": "sqlite"}


class ConnectorsForm(DocumentForm):
    def __init__(self, wizard: Wizard) -> None:
        super().__init__(wizard.data and wizard.data.copy())
        draft, self._actor = wizard.draft, wizard.request.actor
        fixed = wizard.setup.fixed
        if "name" not in fixed:
            self.add_options(Document, only=["name"])
            self.fields["name"].label = "Pipeline name"
        if self._actor.is_staff and not draft.pipeline_id and "templateId" not in fixed:
            self.add_customer(self._actor)
        self._name = (wizard.data or {}).get("name") or draft.document.get("name", "")
        self._directions = [direction for direction in _LABELS if f"{direction}ConnectorId" not in fixed]
        self._draft, self._creates = draft, wizard.setup.creates
        self.new_connectors: dict[str, ConnectorForm] = {}
        """Also those that this draft made earlier, whose settings can still be corrected."""
        for direction in self._directions:
            self._add_side(wizard, direction)
        self.show(draft.document | {"customerId": draft.customer_id})

    def _add_side(self, wizard: Wizard, direction: str) -> None:
        draft, name = wizard.draft, f"{direction}ConnectorId"
        usable = Connector.objects.visible_to(draft.customer.as_actor).filter(direction=direction)
        kinds = kinds_for(self._actor, direction) if direction in self._creates else []
        if only := (wizard.setup.input_kind if direction == "input" else None):
            # The template gives each pipeline a connector of its own, whatever else the host allows.
            own = usable.filter(kind=only, pk=draft.document.get(name)).exists()
            kinds = [kind for kind in kinds_for(self._actor, direction) if kind["name"] == only and not own]
            usable = usable.filter(kind=only).filter(Q(pk=draft.document.get(name)) if kinds or own else Q())
        existing = {found.id: f"{found} ({found.kind_label})" for found in usable}
        new = {_NEW + kind["name"]: f"New: {kind['label']}" for kind in kinds}
        # Staff mostly set up a new feed. An embedded user mostly takes what was prepared for them.
        takes_existing = not new or (existing and self._actor.is_embedded)
        initial = next(iter(existing), None) if takes_existing else _NEW + (only or _SIMPLEST[direction])
        field = self.fields[name] = forms.ChoiceField(
            label=_LABELS[direction], choices=(existing | new).items(), initial=initial
        )
        if not existing and not new:
            field.help_text = "There is no connector that you can use yet. Please ask for one to be set up."
        if wizard.is_refresh and self.data.get(name) not in existing | new:
            self.data[name] = initial  # type: ignore[index]  # It was another customer's.
        if (chosen := (self.data or draft.document).get(name, initial)) in new:
            blank = Connector(customer=draft.customer, direction=direction, kind=chosen.removeprefix(_NEW))
            field.help_text = blank.kind_class.description
            self.new_connectors[direction] = self._connector_form(blank)
        elif chosen in existing and chosen in draft.state.get("made_connectors", ()):
            made = usable.get(pk=chosen)
            if made.kind_class.config_model.model_fields and not made.pipelines.exists():
                self.new_connectors[direction] = self._connector_form(made)

    @property
    def sides(self) -> list[dict[str, Any]]:
        return [
            {
                "direction": direction,
                "field": self[f"{direction}ConnectorId"],
                "new": self.new_connectors.get(direction),
                "can_create": direction in self._creates
                and not (direction == "input" and self._draft.parsed_setup.input_kind),
            }
            for direction in self._directions
        ]

    def _connector_form(self, connector: Connector) -> ConnectorForm:
        prefix = f"{connector.direction}-{connector.pk or connector.kind}"
        connector.name = connector.name or f"{self._name.strip()[:150] or 'Pipeline'}: {connector.direction}"
        data = self.data if f"{prefix}-shown" in self.data else None
        return ConnectorForm(self._actor, connector, data, only_config=True, prefix=prefix)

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
            self._draft.state["made_connectors"] = [*{*self._draft.state.get("made_connectors", ()), saved.id}]
        return fields | {"name": name}


@screen("connectors")
def choose_connectors(wizard: Wizard) -> HttpResponse:
    draft, data = wizard.draft, wizard.data or {}
    if data.get("customerId", draft.customer_id) != draft.customer_id and not (draft.pipeline_id or wizard.setup.fixed):
        # What is stored belongs to the other customer. What is typed into the form stays.
        draft.customer, draft.document = owner_for(wizard.request.actor, data["customerId"]), {}
        drafts.update(draft, name=data.get("name") or None)
    form = ConnectorsForm(wizard)
    if (tested := form.new_connectors.get(data.get("test", ""))) is not None:
        tested.save_or_test()
        return render(wizard.request, "connectors/_test_result.html", {"form": tested})
    if wizard.is_refresh:
        for part in (form, *form.new_connectors.values()):
            part.errors.clear()
    elif form.is_valid():
        with form.reporting():
            if chosen := form.chosen():
                _drop_what_no_longer_fits(wizard, chosen)
                drafts.update(draft, **chosen)
                return wizard.onward()
    return wizard.render(form=form)


def _drop_what_no_longer_fits(wizard: Wizard, chosen: dict[str, Any]) -> None:
    """A request, or a destination's settings, belong to one kind of connector."""
    draft, usable = wizard.draft, Connector.objects.visible_to(wizard.draft.customer.as_actor)
    for name in drafts.CONNECTOR_FIELDS:
        if name not in chosen or chosen[name] == draft.document.get(name):
            continue
        old, new = usable.filter(pk=draft.document.get(name)).first(), usable.get(pk=chosen[name])
        is_same_kind = old is not None and old.kind == new.kind
        if new.direction == "output":
            is_alike = is_same_kind and old is not None and old.shared == new.shared
            if not is_alike and "destination" not in wizard.setup.fixed:
                draft.document.pop("destination", None)
            continue
        if not is_same_kind and "source" not in wizard.setup.fixed:
            draft.document.pop("source", None)
        if new.is_fetched:
            draft.state["source_is_unchecked"] = True
        if draft.state.get("fetched_by") or (draft.delivery_id and new.is_fetched):
            draft.state.pop("accepted", None)
            sampling.use_file(draft, None)
