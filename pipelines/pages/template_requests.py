"""The template page's fields that depend on a kind of connector, and the variables that they use."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from django import forms

from config.core.errors import Invalid
from config.core.options import Options
from config.web.fields import NamedValuesField
from config.web.forms import SettingsForm
from connectors.kinds.base import kinds
from connectors.models import Connector
from pipelines.variables import Variable

OPEN = ("", "Chosen in the wizard")
_FIXES, _NO_PAGES = "sourceIsFixed", "none"
_VARIABLES = {
    "value": ("Constants", "region = emea"),
    "expression": ("Expressions", "today = datetime.date.today().strftime('%Y-%m-%d')"),
}


class RequestsForm(SettingsForm):
    """It holds the fields of every kind, and shows those of the chosen ones."""

    stored: dict[str, Any]

    def add_requests(self, outputs: Iterable[Connector]) -> None:
        self._requests = {name: kind.request_model for name, kind in kinds.items() if kind.request_model}
        self._outputs = {output.id: model for output in outputs if (model := output.kind_class.output_model)}
        self.fields[_FIXES] = forms.ChoiceField(
            label="What is fetched", choices=[OPEN, ("yes", "Fixed here")], required=False
        )
        self.initial[_FIXES] = "yes" * ("source" in self.stored)
        self.only_when([_FIXES], "inputKind", *self._requests)
        self.only_when(self._add_each("source", "inputKind", self._requests), _FIXES, "yes")
        self._add_each("destination.options", "outputConnectorId", self._outputs)
        self._ask_about_paging()
        for part, (label, example) in _VARIABLES.items():
            field = self.fields[f"variables.{part}"] = NamedValuesField(label=label, required=False)
            field.widget.attrs["placeholder"] = example
            field.help_text = "One on each line. With any, the wizard adds no other variables." * (part == "value")
            given = {each["name"]: each[part] for each in self.stored.get("variables", ()) if part in each}
            self.initial[f"variables.{part}"] = given or None

    def _add_each(self, path: str, switch: str, models: Mapping[str, type[Options]]) -> list[str]:
        choices, added = defaultdict(list), []
        for choice, model in models.items():
            choices[model].append(choice)
        for model in choices:
            prefix = f"{path}.{model.__name__}"
            names = self.add_options(model, f"{prefix}.")
            self.paths |= {name: path + self.path_of(name).removeprefix(prefix) for name in names}
            self.only_when(names, switch, *choices[model])
            added += names
        return added

    def _ask_about_paging(self) -> None:
        # No default, which would quietly load the first page alone.
        for name in [name for name in self.fields if self.path_of(name) == "source.paging.type"]:
            switch: Any = self.fields[name]
            switch.required, switch.choices = True, [("", ""), (_NO_PAGES, "It has no pages"), *switch.choices[1:]]
            if self.stored.get("inputKind") in self.conditions[name]["inputKind"] and "source" in self.stored:
                switch.initial = _NO_PAGES

    def source(self) -> dict[str, Any] | None:
        stored: dict[str, Any] | None = None if "inputKind" in self.changed_data else self.stored.get("source")
        if not self.applies(_FIXES):
            return stored
        if not self.cleaned_data[_FIXES]:
            return None
        given: dict[str, Any] = self.document().get("source", {})
        if given.get("paging") == {"type": _NO_PAGES}:
            del given["paging"]
        model = self._requests[self.cleaned_data["inputKind"]]
        return stored if stored is not None and _means_the_same(model, given, stored, "source") else given

    def output_options(self) -> dict[str, Any] | None:
        stored: dict[str, Any] | None = self.stored.get("destination", {}).get("options")
        stored = None if "outputConnectorId" in self.changed_data else stored
        if not (model := self._outputs.get(self.cleaned_data["outputConnectorId"])):
            return stored
        given: dict[str, Any] = self.document().get("destination", {}).get("options", {})
        return stored if _means_the_same(model, given, stored or {}, "destination.options") else given

    def variables(self) -> list[dict[str, Any]] | None:
        stored: list[dict[str, Any]] | None = self.stored.get("variables")
        names = [f"variables.{part}" for part in _VARIABLES]
        if all((self.cleaned_data[name] or None) == self.initial[name] for name in names):
            return stored
        given = [
            {"name": name, part: text}
            for part in _VARIABLES
            for name, texts in self.cleaned_data[f"variables.{part}"].items()
            for text in (texts if isinstance(texts, list) else [texts])
        ]
        for variable in given:
            try:
                Variable.parse(variable)
            except Invalid as error:  # A place in the list would not say which line it is.
                name, part = variable["name"], list(variable)[1]
                raise Invalid.at(f"variables.{part}.{name}", error.faults[0].message) from None
        return given or None


def _means_the_same(model: type[Options], given: dict[str, Any], stored: dict[str, Any], path: str) -> bool:
    """Then it stays as it was written, since any change gives each of the template's pipelines a new version."""
    parsed = model.parse(given, path)
    with suppress(Invalid):
        return parsed == model.parse(stored)
    return False
