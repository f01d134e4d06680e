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

Rule = dict[str, Any]
_FILTER = "filter"


class RuleForm(DocumentForm):
    def __init__(self, rules: "RuleList", index: int, rule: Rule, data: Any = None) -> None:
        super().__init__(data, auto_id=f"{rules.id}-{index}-%s")
        self.index, self.type, self._columns = index, rule.get("type", _FILTER), rules.columns
        self.label, self._model = rules.types[self.type]
        self.add_options(self._model)
        choices = [(name, name) for name in rules.columns]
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
        self.show(rule)

    @property
    def formula_help(self) -> list[tuple[str, str]]:
        return FORMULA_HELP if self.type in ("formula", _FILTER) else []

    def rule(self) -> Rule:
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
class RuleList:
    id: str
    target: str
    """The model's column. Empty for the filters."""
    rules: list[Rule]
    types: dict[str, tuple[str, type[Options]]]
    columns: list[str]
    store: Callable[[list[Rule]], None]
    unsaved: RuleForm | None = None
    """A new rule that is not complete yet, or the form that was just sent."""
    offered: dict[str, str] = field(default_factory=dict)

    @property
    def forms(self) -> list[RuleForm]:
        saved = [RuleForm(self, index, rule) for index, rule in enumerate(self.rules)]
        return [*saved, self.unsaved] if self.unsaved else saved


def mapping_of(draft: Draft, target: str) -> Rule:
    return next((mapping for mapping in draft.document["mappings"] if mapping["target"] == target), {"target": target})


def store_mapping(draft: Draft, mapping: Rule) -> None:
    mapping = {name: value for name, value in mapping.items() if value}
    others = [other for other in draft.document["mappings"] if other["target"] != mapping["target"]]
    _store(draft, mappings=[*others, mapping] if mapping.keys() & {"source", "transformations"} else others)


def _store(draft: Draft, **fields: Any) -> None:
    MappedPipeline.parse(drafts.parsed(draft).as_written() | fields)
    drafts.update(draft, **fields)


def transformations_of(draft: Draft, target: str, place: int, sample: Sample) -> RuleList:
    mapping = mapping_of(draft, target)
    rules, has_text = mapping.get("transformations", []), bool(mapping.keys() & {"source", "transformations"})

    def store(rules: list[Rule]) -> None:
        # Without a column of the file, the steps hang on the first, which makes the text.
        stands = "source" in mapping or (rules and not TRANSFORMATIONS[rules[0]["type"]].needs_source)
        store_mapping(draft, mapping | {"transformations": rules if stands else []})

    return RuleList(
        f"steps-{place}",
        target,
        rules,
        {name: (kind.label, kind.options_model) for name, kind in TRANSFORMATIONS.items()},
        sample.about.columns,
        store,
        offered={name: kind.label for name, kind in TRANSFORMATIONS.items() if has_text or not kind.needs_source},
    )


def filters_of(draft: Draft, sample: Sample) -> RuleList:
    types: dict[str, tuple[str, type[Options]]] = {_FILTER: ("Keep only rows where", RowFilter)}
    rules = draft.document.get("filters", [])
    return RuleList("filters", "", rules, types, sample.about.columns, lambda rules: _store(draft, filters=rules))


def edit_rules(rules: RuleList, data: Any) -> None:
    """The actions: open, close, add, save and remove. The list's forms then show the result."""
    action, type, stored = data["action"], data.get("type", ""), rules.rules
    index = min(int(data["index"][:6]), len(stored)) if data.get("index", "").isdecimal() else len(stored)
    if action == "remove":
        stored = stored[:index] + stored[index + 1 :]
    elif action == "add" and type in rules.types:
        if type == _FILTER or any(info.is_required() for info in rules.types[type][1].model_fields.values()):
            rules.unsaved = RuleForm(rules, index, {"type": type})
        else:
            stored = [*stored, {"type": type}]
    elif action == "save" and type in rules.types:
        rules.unsaved = form = RuleForm(rules, index, {"type": type}, data)
        if form.is_valid():
            with form.reporting():
                rules.store([*stored[:index], form.rule(), *stored[index + 1 :]])
        return
    if stored is not rules.rules:
        rules.store(stored)
        rules.rules = stored
