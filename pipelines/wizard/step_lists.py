"""Editing a column's transformations, or the row filters: a list of small forms that save as they are typed into."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django import forms

from config.core.errors import Invalid
from config.core.options import Options
from config.web.forms import DocumentForm
from pipelines.dialects.mapped import MappedPipeline, RowFilter
from pipelines.dialects.transformations import FORMULA_HELP, TRANSFORMATIONS, check_formula
from pipelines.models import Draft
from pipelines.samples import Sample
from pipelines.wizard import drafts

Written = dict[str, Any]
_FILTER = "filter"


class StepForm(DocumentForm):
    def __init__(self, steps: "StepList", index: int, step: Written, data: Any = None) -> None:
        super().__init__(data, auto_id=f"{steps.id}-{index}-%s")
        self.index, self.type, self._columns = index, step.get("type", _FILTER), steps.columns
        self.label, self._model = steps.types[self.type]
        self.add_options(self._model)
        choices = [(name, name) for name in steps.columns]
        if "column" in self.fields:
            self.fields["column"] = forms.ChoiceField(label="Column", choices=[("", ""), *choices], required=False)
        if "columns" in self.fields:
            label = self.fields["columns"].label
            self.fields["columns"] = forms.MultipleChoiceField(
                label=label, choices=choices, widget=forms.CheckboxSelectMultiple
            )
        for field_ in self.fields.values():
            if type(field_) is forms.CharField:
                field_.strip = False  # A space is a fine separator.
        self.show(step)

    @property
    def formula_help(self) -> list[tuple[str, str]]:
        return FORMULA_HELP if self.type in ("formula", _FILTER) else []

    def step(self) -> Written:
        given = self.document()
        if self.type == "join":
            given.setdefault("separator", "")  # An emptied field means nothing between them, not the default.
        formula = given.get("value") if given.get("operator") == "formula" else given.get("expression")
        try:
            if formula:
                check_formula(formula, self._columns)
        except ValueError as error:
            raise Invalid.at("", str(error)) from None
        return ({} if self.type == _FILTER else {"type": self.type}) | self._model.parse(given).as_json()


@dataclass
class StepList:
    id: str
    target: str
    """The model's column. Empty for the filters."""
    steps: list[Written]
    types: dict[str, tuple[str, type[Options]]]
    columns: list[str]
    store: Callable[[list[Written]], None]
    unsaved: StepForm | None = None
    """A new step that is not complete yet, or the form that was just sent."""
    offered: dict[str, str] = field(default_factory=dict)

    @property
    def forms(self) -> list[StepForm]:
        saved = [StepForm(self, index, step) for index, step in enumerate(self.steps)]
        return [*saved, self.unsaved] if self.unsaved else saved


def mapping_of(draft: Draft, target: str) -> Written:
    return next((mapping for mapping in draft.document["mappings"] if mapping["target"] == target), {"target": target})


def store_mapping(draft: Draft, mapping: Written) -> None:
    mapping = {name: value for name, value in mapping.items() if value}
    others = [other for other in draft.document["mappings"] if other["target"] != mapping["target"]]
    _store(draft, mappings=[*others, mapping] if mapping.keys() & {"source", "transformations"} else others)


def _store(draft: Draft, **fields: Any) -> None:
    MappedPipeline.parse(drafts.parsed(draft).as_written() | fields)
    drafts.update(draft, **fields)


def transformations_of(draft: Draft, target: str, place: int, sample: Sample) -> StepList:
    mapping = mapping_of(draft, target)
    steps, has_text = mapping.get("transformations", []), bool(mapping.keys() & {"source", "transformations"})

    def store(steps: list[Written]) -> None:
        # Without a column of the file, the steps hang on the first, which makes the text.
        stands = "source" in mapping or (steps and not TRANSFORMATIONS[steps[0]["type"]].needs_source)
        store_mapping(draft, mapping | {"transformations": steps if stands else []})

    return StepList(
        f"steps-{place}",
        target,
        steps,
        {name: (kind.label, kind.options_model) for name, kind in TRANSFORMATIONS.items()},
        sample.about.columns,
        store,
        offered={name: kind.label for name, kind in TRANSFORMATIONS.items() if has_text or not kind.needs_source},
    )


def filters_of(draft: Draft, sample: Sample) -> StepList:
    types: dict[str, tuple[str, type[Options]]] = {_FILTER: ("Keep only rows where", RowFilter)}
    steps = draft.document.get("filters", [])
    return StepList("filters", "", steps, types, sample.about.columns, lambda steps: _store(draft, filters=steps))


def edit_steps(steps: StepList, data: Any) -> None:
    """The actions: open, close, add, save and remove. The list's forms then show the result."""
    action, type, stored = data["action"], data.get("type", ""), steps.steps
    index = min(int(data["index"][:6]), len(stored)) if data.get("index", "").isdecimal() else len(stored)
    if action == "remove":
        stored = stored[:index] + stored[index + 1 :]
    elif action == "add" and type in steps.types:
        if type == _FILTER or any(info.is_required() for info in steps.types[type][1].model_fields.values()):
            steps.unsaved = StepForm(steps, index, {"type": type})
        else:
            stored = [*stored, {"type": type}]
    elif action == "save" and type in steps.types:
        steps.unsaved = form = StepForm(steps, index, {"type": type}, data)
        if form.is_valid():
            with form.reporting():
                steps.store([*stored[:index], form.step(), *stored[index + 1 :]])
        return
    if stored is not steps.steps:
        steps.store(stored)
        steps.steps = stored
