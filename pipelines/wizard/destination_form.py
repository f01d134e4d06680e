"""The last screen's fields for the table or file, and for how rows go into it."""

import re
from typing import Any

from django import forms

from config.core.destinations import KEYED_MODES
from config.web.forms import SettingsForm
from connectors.models import Connector
from pipelines.dialects.mapped import Destination, default_table_name
from pipelines.engine.load_settings import DEFAULT_MARK_COLUMN
from pipelines.wizard.screens import Wizard
from tdm.columns import unique_keys

MODES = {
    "append": ("Add every row", "Each delivery's rows are added to the table. Nothing is changed or deleted."),
    "upsert": (
        "Update or add",
        "A row whose key is already in the table updates it. Others are added. Nothing is deleted.",
    ),
    "sync": (
        "Keep in step",
        "For a full list each time: it updates and adds, and marks or deletes the rows that are no longer in it.",
    ),
    "replace_window": (
        "Replace a range",
        "A delivery takes the place of the rows in the range that it covers, such as its dates. Others stay.",
    ),
    "replace": (
        "Replace everything",
        "Each delivery takes the place of all earlier rows. One with a bad row waits for review.",
    ),
}
ABSENT_ROWS = [("mark", "Are marked, and stay"), ("delete", "Are deleted")]
_MODE, _SORT, _ONLY_UPDATES = "destination.mode", "sort-", "only-updates"
_MARKS = ("destination.absentValue", "destination.presentValue")
_VALUE_KIND = re.compile(r"value-kind-(.+)")


class DestinationForm(SettingsForm):
    """It has no fields where the person has no say."""

    def __init__(self, wizard: Wizard) -> None:
        super().__init__(wizard.data)
        self._document, self.columns = wizard.draft.document, wizard.tdm.parsed_columns()
        self._destination: dict[str, Any] = self._document.get("destination", {})
        self.output = output = wizard.resolver.connector(self._document["outputConnectorId"], "output", "")
        self.modes = {mode: words for mode, words in MODES.items() if mode in output.kind_class.modes}
        self.has_destination = asks_for_destination(wizard, output)
        if not self.has_destination:
            return
        options = output.kind_class.output_model
        has_schemas = options is None and output.kind != "sqlite"
        wanted = {"table_name": True, "schema_name": has_schemas, "customer_column": output.shared}
        self.add_options(Destination, "destination.", only=[name for name in wanted if wanted[name]])
        table = self.fields["destination.tableName"]
        table.initial = default_table_name(wizard.tdm)
        if options:
            table.label, table.help_text = "Name of the data", "It stands for {{table}}."
            self.add_options(options, "destination.options.")
        if len(self.modes) > 1:
            self._add_modes()

    def _add_modes(self) -> None:
        mapped = {mapping["target"] for mapping in self._document["mappings"]}
        columns = [(column.key, column.title) for column in self.columns if column.key in mapped]
        keys = [key for key in unique_keys(self.columns) if mapped.issuperset(key)]
        key = self._destination.get("keyFields") or (keys[0] if len(keys) == 1 else [])
        usual = "upsert" if key and "upsert" in self.modes else "append"
        self.fields[_MODE] = forms.ChoiceField(choices=[(mode, mode) for mode in self.modes], initial=usual)
        self.fields["destination.keyFields"] = forms.MultipleChoiceField(
            label="A row is recognised by", choices=columns, initial=key, widget=forms.CheckboxSelectMultiple
        )
        self.fields["destination.keyFields"].error_messages["required"] = "Choose at least one column."
        sort_keys = [*self._destination.get("sortKeys", ()), ""]
        for place, name in enumerate([*sort_keys, ""][: max(2, len(sort_keys))]):
            self.fields[f"{_SORT}{place}"] = forms.ChoiceField(
                label="Where that is equal, by" if place else "The newest row is found by",
                help_text="" if place else "Of two rows with one key, the higher value wins.",
                choices=[("", "" if place else "Its place: the last wins"), *columns],
                initial=name,
                required=False,
            )
            if place:
                self.only_when([f"{_SORT}{place}"], f"{_SORT}0", *dict(columns))
        self.only_when(
            [name for name in self.fields if name.startswith((_SORT, "destination.key"))], _MODE, *KEYED_MODES
        )
        self.fields[_ONLY_UPDATES] = forms.BooleanField(
            label="Only update, and add no new rows", required=False, initial=self._destination.get("inserts") is False
        )
        self.only_when([_ONLY_UPDATES], _MODE, *KEYED_MODES)
        self.fields["destination.windowColumn"] = forms.ChoiceField(
            label="The range is that of",
            help_text="From its lowest to its highest value in the delivery.",
            choices=[("", ""), *columns],
        )
        self.only_when(["destination.windowColumn"], _MODE, "replace_window")
        self._add_marking()

    def _add_marking(self) -> None:
        self.fields["destination.absentRows"] = forms.ChoiceField(
            label="Rows that a delivery lacks",
            help_text="A rejected row does not count as lacking.",
            choices=ABSENT_ROWS,
            initial="mark",
            widget=forms.Select({"class": "switch"}),
        )
        marking = self.add_options(Destination, "destination.", only=["mark_column", "absent_value", "present_value"])
        self.fields["destination.markColumn"].widget.attrs["placeholder"] = DEFAULT_MARK_COLUMN
        for name in _MARKS:
            self.fields[name] = ConstantField(
                label=self.fields[name].label, help_text=self.fields[name].help_text, required=False
            )
        self.only_when(["destination.absentRows", *marking], _MODE, "sync")
        self.only_when(marking, "destination.absentRows", "mark")

    @property
    def groups(self) -> dict[str, Any]:
        settings = ("key", "window", "absent", "mark", "present")
        return {
            "place": self.group(*(f"destination.{name}" for name in ("table", "schema", "customer", "options"))),
            "mode": self.group(_SORT, _ONLY_UPDATES, *(f"destination.{name}" for name in settings)),
        }

    def destination(self) -> dict[str, Any]:
        """What was set by other means, and is not shown here, is kept."""
        shown = {name.split(".")[1] for name in self.fields if name.startswith("destination.")}
        given = self.document().get("destination", {})
        if _MODE in self.fields:
            shown |= {"sortKeys", "inserts"}
            if self.cleaned_data.get(_ONLY_UPDATES):
                given["inserts"] = False
            sort_keys = (name for field, name in self.cleaned_data.items() if field.startswith(_SORT) and name)
            given["sortKeys"] = list(dict.fromkeys(sort_keys))
        shown.add("columnValues")
        given["columnValues"] = self.column_values()
        kept = {name: value for name, value in self._destination.items() if name not in shown}
        return kept | {name: value for name, value in given.items() if value != []}

    def column_values(self) -> list[dict[str, Any]]:
        """Their fields depend on the table, and are drawn when it has been looked at."""
        stored = {value["column"]: value for value in self._destination.get("columnValues", ())}
        if "values-shown" not in self.data:
            return list(stored.values())
        values = []
        for column in (found[1] for found in map(_VALUE_KIND.fullmatch, self.data) if found and self.data[found[0]]):
            kind, when, text = (self.data.get(f"value-{part}-{column}", "") for part in ("kind", "when", "text"))
            before = stored.get(column, {}).get("value")
            constant = (
                {"value": before if constant_text(before) == text and text else text} if kind == "constant" else {}
            )
            values.append({"column": column, "kind": kind, "when": when or "insert"} | constant)
        return values


class ConstantField(forms.CharField):
    """Text, or true or false."""

    def prepare_value(self, value: Any) -> str:
        return constant_text(value)

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        return {"true": True, "false": False}.get(text, text)


def constant_text(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def asks_for_destination(wizard: Wizard, output: Connector) -> bool:
    # A host that chose the output connector has not asked its user about tables either.
    chose_output = not output.shared and "outputConnectorId" not in wizard.setup.fixed
    return "destination" not in wizard.setup.fixed and (wizard.request.actor.is_staff or chose_output)
