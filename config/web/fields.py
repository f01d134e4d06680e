"""The form field for each type that an options model can have."""

import json
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from django import forms
from pydantic import JsonValue, SecretStr
from pydantic.fields import FieldInfo

from config.core.errors import Invalid
from config.core.options import Options, time_zones
from config.web.api.parsers import parse_json, storable_object

CODE = {"class": "code", "spellcheck": "false", "autocapitalize": "off", "autocomplete": "off"}


class LinesField(forms.CharField):
    """A list of strings."""

    widget = forms.Textarea(attrs={"rows": 3, "placeholder": "One on each line"})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> Any:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class PairsField(LinesField):
    """Which strings become which others."""

    widget = forms.Textarea(attrs={"rows": 3, "placeholder": "In the file => Becomes"})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(f"{old} => {new}" for old, new in value.items()) if isinstance(value, dict) else value

    def clean(self, value: Any) -> Any:
        pairs = [line.rpartition("=>") for line in super().clean(value)]
        if not all(arrow for _, arrow, _ in pairs):
            raise forms.ValidationError("Write each line like this: Tech => Technology")
        return {old.strip(): new.strip() for old, _, new in pairs}


class NamedValuesField(LinesField):
    """Such as parameters and headers. A name that is repeated gets a list."""

    widget = forms.Textarea(attrs={"rows": 2, **CODE})

    def __init__(self, *, label: str, **options: Any) -> None:
        super().__init__(label=label, **options)
        self._sign, self._example = (": ", "X-Name: value") if "header" in label.lower() else (" = ", "name = value")
        self.widget.attrs["placeholder"] = self._example

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        lists = {name: given if isinstance(given, list) else [given] for name, given in value.items()}
        return "\n".join(f"{name}{self._sign}{item}" for name, items in lists.items() for item in items)

    def clean(self, value: Any) -> Any:
        lists: dict[str, list[str]] = {}
        for name, sign, item in (line.partition(self._sign.strip()) for line in super().clean(value)):
            if not (name and sign):
                raise forms.ValidationError(f"Write each on a line of its own, like this: {self._example}")
            lists.setdefault(name.strip(), []).append(item.strip())
        return {name: items if len(items) > 1 else items[0] for name, items in lists.items()}


class JsonField(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 5, **CODE})

    def bound_data(self, data: Any, initial: Any) -> Any:
        return _Typed(data or "")

    def prepare_value(self, value: Any) -> Any:
        return value if value is None or isinstance(value, _Typed) else json.dumps(value, indent=2, ensure_ascii=False)

    def clean(self, value: Any) -> Any:
        if not (text := super().clean(value)):
            return None
        try:
            return storable_object({"": parse_json(text.encode())})[""]
        except ValueError as error:
            hint = " A variable goes inside quotes." * ("{{" in text)
            raise forms.ValidationError(f"This is not valid JSON: {error}.{hint}") from None
        except Invalid as error:
            raise forms.ValidationError(error.faults[0].message) from None


class _Typed(str):
    """JSON as it was typed, unlike a string that is yet to be written as JSON."""


class NumberField(forms.FloatField):
    def prepare_value(self, value: Any) -> Any:
        return int(value) if isinstance(value, float) and value.is_integer() else value


class TextField(forms.CharField):
    def to_python(self, value: Any) -> Any:
        # Browsers send every line break as CR LF, which would change a text that nobody has touched.
        return super().to_python(value and value.replace("\r\n", "\n"))


class SecretField(TextField):
    """It is never sent back."""

    widget = forms.PasswordInput({"autocomplete": "new-password"})

    def __init__(self, **options: Any) -> None:
        super().__init__(strip=False, **options)

    def prepare_value(self, value: Any) -> None:
        return None


def choices_of(annotation: Any) -> list[Any]:
    """The types that it can be, without their constraints and without None."""
    if get_origin(annotation) is Annotated:
        return choices_of(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [choice for part in get_args(annotation) if part is not NoneType for choice in choices_of(part)]
    return [annotation]


def is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Options)


def hints_of(info: FieldInfo) -> dict[str, Any]:
    return dict(info.json_schema_extra) if isinstance(info.json_schema_extra, dict) else {}


def field_for(name: str, info: FieldInfo, pairs: type[forms.Field]) -> forms.Field:
    kinds = choices_of(info.annotation)
    kind = kinds[-1]
    common: dict[str, Any] = {
        "label": info.title or name.replace("_", " ").capitalize(),
        "help_text": info.description or "",
        "required": info.is_required(),
        "initial": None if info.is_required() else info.get_default(call_default_factory=True),
    }
    if get_origin(kind) is Literal or name == "timezone":
        values = get_args(kind) or time_zones()
        blank = [("", "")] if common["initial"] is None else []
        return forms.ChoiceField(choices=blank + [(value, value.replace("_", " ")) for value in values], **common)
    if kind is bool:
        common["required"] = False
        return forms.BooleanField(**common)
    if kind is JsonValue or any(is_model(part) or part in (JsonValue, Any) for part in get_args(kind)):
        common["initial"] = common["initial"] or None
        return JsonField(**common)
    if is_multiline := hints_of(info).get("multiline"):
        common["widget"] = forms.Textarea({"rows": 4, **CODE})
    elif name in ("path", "endpoint") or name.endswith("url"):
        common["widget"] = forms.TextInput({"class": "long", "spellcheck": "false", "autocapitalize": "off"})
    classes: dict[Any, type[forms.Field]] = {
        int: forms.IntegerField,
        float: NumberField,
        SecretStr: SecretField,
        list: LinesField,
        dict: pairs,
    }
    field = classes.get(get_origin(kind) or kind, TextField if is_multiline else forms.CharField)(**common)
    if info.examples:
        field.widget.attrs["placeholder"] = field.prepare_value(info.examples[0]) or info.examples[0]
    return field
