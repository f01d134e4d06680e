"""What a pipeline asks of its input: any kind's request, or an operation of a described API."""

from typing import Any

from django import forms

from config.web.fields import LinesField
from config.web.forms import SettingsForm
from connectors.models import Connector
from connectors.openapi.operations import Operation, Parameter
from connectors.openapi.proposals import WHOLE_REPLY, propose
from connectors.openapi.requirements import SECTIONS, is_sent_anyway
from connectors.openapi.schemas import as_list

_PAGING = "source.paging"
_FOR_ANY_PAGING = ("sendIn", "sizeParameter", "size", "hasMorePath")


class RequestForm(SettingsForm):
    def __init__(self, connector: Connector, stored: dict[str, Any], data: Any) -> None:
        super().__init__(data)
        assert connector.kind_class.request_model
        self.add_options(connector.kind_class.request_model, "source.")
        self.show({"source": self._arranged(connector, stored)})

    def _arranged(self, connector: Connector, stored: dict[str, Any]) -> dict[str, Any]:
        """Changes the generated fields, and returns what they are to show."""
        return stored

    def request(self) -> dict[str, Any]:
        """As far as it is filled in."""
        return dict(self.document().get("source", {}))


class ApiForm(RequestForm):
    def __init__(self, connector: Connector, stored: dict[str, Any], data: Any, operation: Operation | None) -> None:
        self.operation, self.paging_doubt = operation, ""
        self.suggestions: dict[str, list[str]] = {}
        """By the id of a datalist."""
        self._parameters: dict[str, Parameter] = {}
        super().__init__(connector, stored, data)

    def _arranged(self, connector: Connector, stored: dict[str, Any]) -> dict[str, Any]:
        del self.fields["source.operationId"]
        self._ask_about_paging(stored)
        self.only_when([f"source.{name}" for name in ("body", "form") if name not in stored], "source.method", "POST")
        self.fields["source.recordsPath"].help_text = f"Found if not set. {WHOLE_REPLY} takes the reply as one record."
        folded = ["pathParameters", "headers", "form", "recordsOptional"]
        if self.operation:
            stored = self._add_operation(self.operation, connector, stored)
            folded += ["endpoint", "method", "parameters", *["body"] * (self.operation.body is None)]
        self.hints |= {f"source.{name}": {"advanced": True} for name in folded}
        return stored

    def _ask_about_paging(self, stored: dict[str, Any]) -> None:
        # "No" is never a default: it would quietly load the first page alone.
        self.fields["paged"] = forms.ChoiceField(
            label="Does the API answer in pages?",
            choices=[("yes", "Yes, fetch them all"), ("no", "No")],
            initial="yes" if stored.get("paging") else "no" if stored and stored.get("paging") is None else None,
            widget=forms.RadioSelect,
            error_messages={"required": "Choose one. If it does, No would load only the first page."},
        )
        switch: Any = self.fields[f"{_PAGING}.type"]
        switch.label, switch.required = "The next page is found by", True
        switch.choices = [("", ""), *switch.choices[1:]]
        self.only_when([name for name in self.fields if name.startswith(_PAGING)], "paged", "yes")

    def _add_operation(self, operation: Operation, connector: Connector, stored: dict[str, Any]) -> dict[str, Any]:
        proposal = propose(operation, connector.config["baseUrl"])
        paging, self.paging_doubt = proposal.request.get("paging") or {}, proposal.paging_doubt
        self._suggest("source.recordsPath", [*proposal.record_lists, WHOLE_REPLY])
        self.fields["source.endpoint"].initial = proposal.request["endpoint"]
        self.fields["source.method"].initial = operation.method
        for section in SECTIONS.values():
            self.fields[f"source.{section}"].label = f"Other {str(self.fields[f'source.{section}'].label).lower()}"
        if operation.needs_body:
            self.fields["source.body"].label, self.fields["source.body"].required = "JSON body *", True
        others = {section: dict(stored.get(section, {})) for section in SECTIONS.values()}
        for place, parameter in enumerate(operation.parameters):
            name, given = f"parameter-{place}", others[SECTIONS[parameter.place]]
            field = self.fields[name] = _field_for(parameter)
            self._parameters[name] = parameter
            self.paths[name] = f"source.{SECTIONS[parameter.place]}.{parameter.name}"
            if isinstance(field, LinesField) or not isinstance(given.get(parameter.name), list):
                self.initial[name] = given.pop(parameter.name, None)
            self._suggest(name, [True, False] if parameter.schema.type == "boolean" else parameter.schema.get("enum"))
            if parameter.name == paging.get("parameter") and paging["type"] == "token":
                field.label, field.required = parameter.name, False
                field.help_text = "Paging fills it in. A value here is where the first page starts."
            elif parameter.name in (paging.get("parameter"), paging.get("sizeParameter")):
                self.only_when([name], "paged", "no")
            elif is_sent_anyway(parameter, connector):
                field.label, field.required, field.help_text = parameter.name, False, "The connector sends it."
        return stored | others

    def _suggest(self, name: str, values: Any) -> None:
        """A list to choose from would leave no room for a variable."""
        plain = [value for value in as_list(values)[:200] if isinstance(value, str | int)]
        if plain and not isinstance(self.fields[name], LinesField):
            self.fields[name].widget.attrs["list"] = f"{name}-values"
            self.suggestions[f"{name}-values"] = [str(v).lower() if isinstance(v, bool) else str(v) for v in plain]

    @property
    def groups(self) -> dict[str, Any]:
        names = ("endpoint", "method", "pathParameters", "parameters", "headers", "body", "form")
        request = self.group("parameter-", *(f"source.{name}" for name in names))
        request["main"].sort(key=lambda field: field.name not in self._parameters)
        paging = self.group(_PAGING)
        paging["main"].sort(key=lambda field: field.name.rpartition(".")[2] in _FOR_ANY_PAGING)
        placed = (_PAGING, "parameter-", "paged", *(f"source.{name}" for name in names))
        records = self.group(*(name for name in self.fields if not name.startswith(placed)))
        return {"request": request, "paging": paging, "records": records}

    def request(self) -> dict[str, Any]:
        request = dict(self.document(without=self._parameters).get("source", {}))
        for name, parameter in self._parameters.items():
            if value := self.cleaned_data.get(name):
                section = SECTIONS[parameter.place]
                request[section] = request.get(section, {}) | {parameter.name: value}
        if self.cleaned_data.get("paged") != "no":
            request.setdefault("paging", {})
        return request | ({"operationId": self.operation.id} if self.operation else {})


def _field_for(parameter: Parameter) -> forms.Field:
    is_list, words = parameter.schema.type == "array", parameter.description
    if is_list and parameter.separator and "separated" not in words:
        words += f" Put “{parameter.separator}” between several."
    field = (LinesField if is_list and not parameter.separator else forms.CharField)(
        label=parameter.name + " *" * parameter.is_required, required=parameter.is_required, help_text=words.strip()
    )
    field.widget.attrs |= {"autocomplete": "off", **({"rows": 2} if isinstance(field, LinesField) else {})}
    if isinstance(default := parameter.schema.get("default"), str | int | float):
        field.widget.attrs["placeholder"] = str(default).lower() if isinstance(default, bool) else default
    return field
