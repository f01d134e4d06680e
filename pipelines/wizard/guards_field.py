"""A pipeline's `guards` as one choice, so that a form which omits it turns none off."""

from typing import Any

from django import forms

from pipelines.dialects.base import Guards

_CHOICES = {
    "both": (Guards(), "Hold a repeated file, and one that removes most rows"),
    "shrinking": (Guards(repeats=False), "Hold only a file that removes most rows"),
    "repeats": (Guards(shrinking=False), "Hold only a repeated file"),
    "neither": (Guards(repeats=False, shrinking=False), "Hold neither"),
}


class GuardsField(forms.ChoiceField):
    def __init__(self, *unset: tuple[str, str]) -> None:
        super().__init__(
            label="Guards",
            help_text="A file that is held loads once a person confirms it.",
            choices=[*unset, *((name, words) for name, (_, words) in _CHOICES.items())],
            required=False,
        )

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return next(name for name, (guards, _) in _CHOICES.items() if guards.as_json() == Guards.parse(value).as_json())

    def clean(self, value: Any) -> dict[str, Any] | None:
        return _CHOICES[name][0].as_json() if (name := super().clean(value)) else None
