from typing import Any

from django import forms

from config.web.api.parsers import parse_json, unstorable


class BoundedJSONField(forms.JSONField):
    """Django's own crashes on deep nesting, both in reading the text and in showing it again."""

    def to_python(self, value: Any) -> Any:
        if fault := _fault_of(value):
            raise forms.ValidationError(fault)
        return super().to_python(value)

    def bound_data(self, data: Any, initial: Any) -> Any:
        return forms.fields.InvalidJSONInput(data) if _fault_of(data) else super().bound_data(data, initial)


def _fault_of(text: Any) -> str | None:
    if not isinstance(text, str) or not text:
        return None
    try:
        return next(map(str, unstorable(parse_json(text.encode()))), None)
    except ValueError as error:
        return f"This is not valid JSON: {error}."
