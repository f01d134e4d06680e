"""Forms that follow from an options model. They only collect input: the model and the saving function judge it."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, get_args

from django import forms
from pydantic.fields import FieldInfo

from config.access.actors import Actor
from config.access.models import DEFAULT_CUSTOMER, Customer
from config.core.errors import Fault, HeadraceError, Invalid
from config.core.options import Options
from config.web.fields import (
    JsonField,
    LinesField,
    NamedValuesField,
    PairsField,
    choices_of,
    field_for,
    hints_of,
    is_model,
)

__all__ = ["DocumentForm", "LinesField", "SettingsForm"]


class ShownField(forms.BoundField):
    form: "DocumentForm"

    @property
    def conditions(self) -> str:
        """For the page's script, which shows and hides it without asking the server."""
        own = self.form.conditions.get(self.name, {})
        return json.dumps({self.form.add_prefix(name): values for name, values in own.items()}) if own else ""

    @property
    def hints(self) -> dict[str, Any]:
        return self.form.hints.get(self.name, {})

    @property
    def applies(self) -> bool:
        own = self.form.conditions.get(self.name, {})
        return all((self.form[name].value() or "") in values for name, values in own.items())

    @property
    def is_set(self) -> bool:
        """To something else than its default."""
        return bool(self.errors) or str(self.value() or "") != str(self.field.prepare_value(self.field.initial) or "")


class DocumentForm(forms.Form):
    """Its fields are named as in JSON, with a dot for each level, so that a fault's path finds its field.

    Those of a union's variant have its type in their name too: `auth.bearer.token` stands for `auth.token`.
    """

    bound_field_class = ShownField
    pairs_field: ClassVar[type[forms.Field]] = PairsField

    def __init__(self, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        self.conditions: dict[str, dict[str, list[str]]] = {}
        """By field: the values that other fields must have for it to apply."""
        self.paths: dict[str, str] = {}
        """By field: its place in the document, where its name is not that."""
        self.hints: dict[str, dict[str, Any]] = {}

    def add_options(self, model: type[Options], path: str = "", only: Collection[str] | None = None) -> list[str]:
        """Returns the new fields' names."""
        before = set(self.fields)
        for name, info in model.model_fields.items():
            if only is not None and name not in only:
                continue
            alias, kinds = path + (info.alias or name), choices_of(info.annotation)
            if len(kinds) > 1 and all(is_model(kind) and "type" in kind.model_fields for kind in kinds):
                added = self._add_union(alias, info, kinds)
            elif is_model(kinds[-1]):
                for inner in (added := self.add_options(kinds[-1], f"{alias}.")):
                    self.fields[inner].required = False
            else:
                self.fields[alias], added = field_for(name, info, self.pairs_field), [alias]
            self.hints |= {inner: hints_of(info) | self.hints.get(inner, {}) for inner in added}
        return [name for name in self.fields if name not in before]

    def _add_union(self, path: str, info: FieldInfo, variants: list[type[Options]]) -> list[str]:
        tags = [variant.model_fields["type"] for variant in variants]
        choices = [(get_args(tag.annotation)[0], tag.title or get_args(tag.annotation)[0]) for tag in tags]
        default = None if info.is_required() else info.get_default(call_default_factory=True)
        is_optional = not info.is_required() and default is None
        added = [switch := f"{path}.type"]
        self.fields[switch] = forms.ChoiceField(
            label=info.title,
            help_text=info.description or "",
            choices=[("", "None")] * is_optional + choices,
            initial="" if is_optional else getattr(default, "type", choices[0][0]),
            required=not is_optional,
            widget=forms.Select({"class": "switch"}),
        )
        for (type, _), variant in zip(choices, variants, strict=True):
            names = self.add_options(variant, f"{path}.{type}.", variant.model_fields.keys() - {"type"})
            self.paths |= {name: path + self.path_of(name).removeprefix(f"{path}.{type}") for name in names}
            self.only_when(names, switch, type)
            added += names
        return added

    def add_customer(self, actor: Actor) -> None:
        customers = Customer.objects.editable_by(actor).values_list("id", "name")
        self.fields["customerId"] = forms.ChoiceField(
            label="Customer", choices=list(customers), initial=DEFAULT_CUSTOMER
        )

    def only_when(self, names: Iterable[str], switch: str, *values: str) -> None:
        """Otherwise these fields are hidden, and left out of the document."""
        for name in names:
            self.conditions.setdefault(name, {})[switch] = list(values)

    def path_of(self, name: str) -> str:
        return self.paths.get(name, name)

    def applies(self, name: str) -> bool:
        return ShownField(self, self.fields[name], name).applies

    def show(self, document: Mapping[str, Any]) -> None:
        places, values = set(map(self.path_of, self.fields)), dict[str, Any]()

        def collect(part: Mapping[str, Any], path: str) -> None:
            for name, value in part.items():
                if isinstance(value, dict) and path + name not in places:
                    collect(value, f"{path}{name}.")
                else:
                    values[path + name] = value

        collect(document, "")
        self.initial = dict(self.initial) | values
        for name in filter(self.paths.__contains__, self.fields):
            path, switches = self.paths[name], self.conditions.get(name, {}).items()
            if path in values and all(self._initial_of(switch) in wanted for switch, wanted in switches):
                self.initial[name] = values[path]

    def _initial_of(self, name: str) -> Any:
        return self.get_initial_for_field(self.fields[name], name) or ""

    def full_clean(self) -> None:
        super().full_clean()
        for name, field in self.fields.items() if self.is_bound else ():
            if not self.applies(name):
                self.errors.pop(name, None)
                self.cleaned_data.pop(name, None)
            elif isinstance(field, LinesField | JsonField) and name in self.initial:
                # Lines cannot hold every value as it is, and one that nobody has touched must not change.
                typed = (self[name].data or "").replace("\r\n", "\n")
                if typed and typed == field.prepare_value(self.initial[name]):
                    self.errors.pop(name, None)
                    self.cleaned_data[name] = self.initial[name]

    def document(self, without: Collection[str] = ()) -> dict[str, Any]:
        """Empty fields are left out, and so take their defaults."""
        document: dict[str, Any] = {}
        for name, value in self.cleaned_data.items():
            is_empty = value is None if isinstance(self.fields[name], JsonField) else value in (None, "", [], {})
            if not is_empty and name not in without:
                *parents, last = self.path_of(name).split(".")
                place = document
                for parent in parents:
                    place = place.setdefault(parent, {})
                place[last] = value
        return document

    @contextmanager
    def reporting(self, path: str = "") -> Iterator[None]:
        """Show what the block raises beside the fields that it concerns. `path` is the form's place in the document."""
        try:
            yield
        except Invalid as error:
            for fault in error.faults:
                self.add_error(*self._placed(fault, path))
        except HeadraceError as error:
            self.add_error(None, str(error))

    def _placed(self, fault: Fault, path: str) -> tuple[str | None, str]:
        wanted = fault.path.removeprefix(path).replace("[", ".").replace("]", "").lstrip(".")
        names = {self.path_of(name): name for name in self.fields if self.applies(name)}
        if name := names.get(wanted) or names.get(f"{wanted}.type"):
            return name, fault.message
        for place, name in sorted(names.items(), reverse=True):
            holds_parts = isinstance(self.fields[name], NamedValuesField | JsonField)
            if wanted.startswith(f"{place}.") and (holds_parts or name in self.paths):
                return name, f"{wanted.removeprefix(f'{place}.')}: " * holds_parts + fault.message
        # A path helps only where it leads into a list: a whole section is plain from the message.
        return None, str(fault) if "[" in fault.path else fault.message


class SettingsForm(DocumentForm):
    """For what a connector kind declares."""

    pairs_field = NamedValuesField

    def group(self, *prefixes: str) -> dict[str, Any]:
        """The fields whose names start so, or all, as parts/settings.html draws them."""
        fields: list[Any] = [field for field in self.visible_fields() if field.name.startswith(prefixes or "")]
        fields.sort(key=lambda field: "last" in field.hints)  # A model puts what it inherits first.
        folded = [field for field in fields if field.hints.get("advanced")]
        return {
            "main": [field for field in fields if field not in folded],
            "folded": folded,
            "is_open": any(field.applies and field.is_set for field in folded),
        }
