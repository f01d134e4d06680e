"""Forms that follow from an options model. They only collect input: the model and the saving function judge it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from django import forms
from pydantic import SecretStr
from pydantic.fields import FieldInfo

from config.access.actors import Actor
from config.access.models import DEFAULT_CUSTOMER, Customer
from config.core.errors import Fault, HeadraceError, Invalid
from config.core.options import Options, time_zones


class LinesField(forms.CharField):
    """A list of strings."""

    widget = forms.Textarea(attrs={"rows": 3, "placeholder": "One on each line"})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> Any:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class PairsField(LinesField):
    """A mapping of strings."""

    widget = forms.Textarea(attrs={"rows": 3, "placeholder": "In the file => Becomes"})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(f"{old} => {new}" for old, new in value.items()) if isinstance(value, dict) else value

    def clean(self, value: Any) -> Any:
        pairs = [line.rpartition("=>") for line in super().clean(value)]
        if not all(arrow for _, arrow, _ in pairs):
            raise forms.ValidationError("Write each line like this: Tech => Technology")
        return {old.strip(): new.strip() for old, _, new in pairs}


def _bare(annotation: Any) -> Any:
    """Without its constraints, and without None. Of several types, the last."""
    if get_origin(annotation) is Annotated:
        return _bare(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return _bare([part for part in get_args(annotation) if part is not NoneType][-1])
    return annotation


def _field_for(name: str, info: FieldInfo) -> forms.Field:
    kind = _bare(info.annotation)
    common: dict[str, Any] = {
        "label": info.title or name,
        "help_text": info.description or "",
        "required": info.is_required(),
        "initial": None if info.is_required() else info.get_default(call_default_factory=True),
    }
    if get_origin(kind) is Literal or name == "timezone":
        values = get_args(kind) or time_zones()
        blank = [("", "")] if common["initial"] is None else []
        return forms.ChoiceField(choices=blank + [(value, value.replace("_", " ")) for value in values], **common)
    if kind is SecretStr:
        return forms.CharField(widget=forms.PasswordInput({"autocomplete": "new-password"}), strip=False, **common)
    if kind is bool:
        common["required"] = False
        return forms.BooleanField(**common)
    classes: dict[Any, type[forms.Field]] = {
        int: forms.IntegerField,
        float: forms.FloatField,
        list: LinesField,
        dict: PairsField,
    }
    return classes.get(get_origin(kind) or kind, forms.CharField)(**common)


def _placed(fault: Fault) -> str:
    """A path helps only where it leads into a list: a whole section is plain from the message."""
    return str(fault) if "[" in fault.path else fault.message


class DocumentForm(forms.Form):
    """Its fields are named as in JSON, with a dot for each level, so that a fault's path finds its field."""

    def add_options(self, model: type[Options], path: str = "", only: Collection[str] | None = None) -> None:
        for name, info in model.model_fields.items():
            if only is not None and name not in only:
                continue
            alias, kind = path + (info.alias or name), _bare(info.annotation)
            if isinstance(kind, type) and issubclass(kind, Options):
                before = set(self.fields)
                self.add_options(kind, f"{alias}.")
                for inner in set(self.fields) - before:
                    self.fields[inner].required = False
            else:
                self.fields[alias] = _field_for(name, info)

    def add_customer(self, actor: Actor) -> None:
        customers = Customer.objects.editable_by(actor).values_list("id", "name")
        self.fields["customerId"] = forms.ChoiceField(
            label="Customer", choices=list(customers), initial=DEFAULT_CUSTOMER
        )

    def show(self, document: Mapping[str, Any], path: str = "") -> None:
        for name, value in document.items():
            if isinstance(value, dict) and path + name not in self.fields:
                self.show(value, f"{path}{name}.")
            else:
                self.initial[path + name] = value

    def document(self) -> dict[str, Any]:
        """Empty fields are left out, and so take their defaults."""
        document: dict[str, Any] = {}
        for name, value in self.cleaned_data.items():
            if value not in (None, "", [], {}):
                *parents, last = name.split(".")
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
                name = fault.path.removeprefix(path).replace("[", ".").replace("]", "").lstrip(".")
                self.add_error(*(name, fault.message) if name in self.fields else (None, _placed(fault)))
        except HeadraceError as error:
            self.add_error(None, str(error))
