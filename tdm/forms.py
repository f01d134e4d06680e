from typing import Any

from django import forms

from config.web.forms import DocumentForm
from tdm.checks import Check
from tdm.columns import Column
from tdm.types.base import column_types

Row = list[forms.BoundField]

_CHECK_ROWS = [
    ["required", "requiredWhen.column", "requiredWhen.values"],
    ["min", "max"],
    ["minLength", "maxLength", "pattern"],
    ["compare.operator", "compare.column"],
    ["message", "level"],
]
_REFERENCE_ROWS = [
    ["table", "column", "idColumn"],
    ["ignoreCase", "create"],
    ["columnValues"],
    ["customerColumn", "common"],
]


class ColumnForm(DocumentForm):
    def __init__(self, column: dict[str, Any], other_keys: list[str], data: Any = None) -> None:
        super().__init__(data)
        type = (data or column).get("type", "")
        self._type_model = column_types[type if type in column_types else "string"].options_model
        self._check_count = len(column.get("checks", ())) + 1
        self.add_options(Column, only=Column.model_fields.keys() - {"checks"})
        type_options = self.add_options(self._type_model)
        if "retype" in self.data:  # The new type's fields were not on the page, and start with their defaults.
            self.data = data.copy()
            for name in type_options:
                if name not in data and (default := self.fields[name].initial):
                    self.data[name] = default
        for index in range(self._check_count):
            self.add_options(Check, f"checks.{index}.")
        self.fields["type"] = forms.ChoiceField(
            label="Type",
            choices=sorted(((name, kind.label) for name, kind in column_types.items()), key=lambda pair: pair[1]),
        )
        for name, field in self.fields.items():
            if name.endswith(".column") and name != "references.column":
                field.widget = forms.Select(choices=[(key, key) for key in ["", *other_keys]])
        self.fields["description"].widget = forms.Textarea({"rows": 2})
        self.fields["references.columnValues"].widget.attrs["placeholder"] = '[{"column": "uuid", "kind": "uuid"}]'
        self.show(
            {"type": "string"}
            | column
            | {"checks": {str(index): check for index, check in enumerate(column.get("checks", ()))}}
        )

    def clean(self) -> None:
        # A form would turn a stored number into text, and trim a pattern, that nobody has touched.
        for name, stored in self.initial.items():
            if name in self.cleaned_data and self.data.get(name, "").replace("\r\n", "\n") == str(stored):
                self.cleaned_data[name] = stored

    def column(self) -> Column:
        document = self.document()
        for name, field in self._type_model.model_fields.items():
            # A default that the form merely showed is no change, and must not make new versions of pipelines.
            if (alias := field.alias or name) not in self.initial and document.get(alias) == field.default:
                document.pop(alias, None)
        if not _says_something(document.get("references", {})):
            document.pop("references", None)
        further = [check for check in document.pop("checks", {}).values() if _says_something(check)]
        return Column.parse(document | {"checks": further})

    @property
    def basics(self) -> Row:
        type_options = [field.alias or name for name, field in self._type_model.model_fields.items()]
        return [self[name] for name in ("key", "label", "type", *type_options, "default", "description")]

    @property
    def own_check(self) -> list[Row]:
        required, *others = self._check("")
        return [required, [self["unique"], self["uniqueWith"]], *others]

    @property
    def reference(self) -> list[Row]:
        return [[self[f"references.{name}"] for name in row] for row in _REFERENCE_ROWS]

    @property
    def has_reference(self) -> bool:
        return any(field.value() or field.errors for row in self.reference for field in row)

    @property
    def further_checks(self) -> list[list[Row]]:
        return [self._check(f"checks.{index}.") for index in range(self._check_count)]

    def _check(self, path: str) -> list[Row]:
        return [[self[path + name] for name in row] for row in _CHECK_ROWS]


def _says_something(check: dict[str, Any]) -> bool:
    return any(value is not False for name, value in check.items() if name != "level")
