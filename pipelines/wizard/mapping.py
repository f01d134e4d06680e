"""Screen: which column of the file fills which column of the model, with the result on the sample."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import HttpResponse

from config.core.errors import Invalid
from config.core.words import quoted
from pipelines.engine.preview import Preview
from pipelines.engine.renaming import Renames, find_header
from pipelines.engine.report import Question
from pipelines.models import Draft
from pipelines.samples import Sample
from pipelines.wizard import drafts, sampling
from pipelines.wizard.checking import preview_of
from pipelines.wizard.grid import result_grid
from pipelines.wizard.screens import Wizard, screen
from pipelines.wizard.step_lists import StepList, edit_steps, filters_of, mapping_of, store_mapping, transformations_of
from pipelines.wizard.suggesting import accept_sample
from tdm.columns import Column
from tdm.describing import checks_in_words
from tdm.types.base import column_types

_EXAMPLES, _ROWS_FOR_EXAMPLES = 3, 100
_OWN_PATTERN = "pattern"


@dataclass(frozen=True)
class MappingRow:
    place: int
    column: Column
    mapping: dict[str, Any]
    question: Question | None
    bad_cells: int
    reason: str
    sample: Sample
    renames: Renames

    @property
    def type_label(self) -> str:
        return column_types[self.column.type].label

    @property
    def checks(self) -> str:
        return ", ".join(checks_in_words(self.column))

    @property
    def formats(self) -> dict[str, str]:
        own = self.mapping.get("format")
        return ({own: own} if own else {}) | dict(column_types[self.column.type].spellings)

    @property
    def takes_pattern(self) -> bool:
        return not _format_fault(self.column, "%Y-%m-%d")

    @cached_property
    def source(self) -> str:
        """As this file spells it."""
        return find_header(self.mapping.get("source", ""), self.sample.about.columns, self.renames) or ""

    @property
    def lost_source(self) -> str:
        return "" if self.source else self.mapping.get("source", "")

    @property
    def examples(self) -> list[str]:
        if not self.source:
            return []
        cells = self.sample.frame[self.source].head(_ROWS_FOR_EXAMPLES).to_list()
        return list(dict.fromkeys(filter(None, cells)))[:_EXAMPLES]


@screen("mapping")
def map_columns(wizard: Wizard) -> HttpResponse:
    draft = wizard.draft
    if (sample := sampling.readable_sample(draft)) is None:
        return wizard.onward() if wizard.data is not None else wizard.render("mapping_without_sample")
    accept_sample(wizard, sample)
    columns = wizard.tdm.parsed_columns()
    context = _apply_request(wizard, columns, sample)
    result = preview_of(draft, columns, sample)
    obstacles = _obstacles(draft, columns, sample, result)
    is_submit = wizard.data is not None and not context
    if is_submit and not obstacles:
        draft.state["mapped"] = True
        drafts.update(draft)
        return wizard.onward()
    used, only_problems = set(drafts.parsed(draft).used_columns), draft.state.get("only_problems", False)
    template = "_mapping_update" if context else "mapping"
    if not context and "filters" not in wizard.setup.fixed:
        context["filters"] = filters_of(draft, sample)
    return wizard.render(
        template,
        sample=sample,
        rows=_rows(draft, columns, sample, result),
        unused=[name for name in sample.about.columns if name not in used],
        report=result.report if result else None,
        grid=result_grid(result, columns, only_problems=only_problems) if result else None,
        only_problems=only_problems,
        obstacles=obstacles if is_submit else [],
        applies_to_all=sample.is_partial and drafts.can_load_file(draft),
        **context,
    )


def _apply_request(wizard: Wizard, columns: list[Column], sample: Sample) -> dict[str, Any]:
    """Make the change that was asked for, and say what must be drawn again. Empty if none was."""
    draft, data = wizard.draft, wizard.request.POST
    if "rows" in data:
        draft.state["only_problems"] = data["rows"] == "problems"
        drafts.update(draft)
        return {"changed": ""}
    if "target" not in data:
        return {}
    places = {column.key: place for place, column in enumerate(columns)}
    if data["target"] not in places and (data["target"] or "filters" in wizard.setup.fixed):
        raise _out_of_date()
    target = str(data["target"])
    if "action" in data:
        steps = _step_list(draft, target, places, sample)
        edit_steps(steps, data)
        if data["action"] == "save":
            return {"changed": target, "opened": steps, "saved": steps}
        return {"changed": target, "opened": None if data["action"] == "close" else steps}
    if not target:
        raise _out_of_date()
    return {"changed": target, "pattern": _change_source(draft, columns[places[target]], sample, data)}


def _step_list(draft: Draft, target: str, places: dict[str, int], sample: Sample) -> StepList:
    return transformations_of(draft, target, places[target], sample) if target else filters_of(draft, sample)


def _change_source(draft: Draft, column: Column, sample: Sample, data: Any) -> dict[str, str] | None:
    """Returns the text and the fault of a date pattern that is still to be completed."""
    old, source = mapping_of(draft, column.key), data.get("source", "")
    if source not in ("", old.get("source"), *sample.about.columns):
        raise _out_of_date()
    # A format describes the column that it was chosen for.
    format, unfinished = data.get("format") if source == old.get("source", "") else None, None
    if format == _OWN_PATTERN:
        format = data.get("pattern", "").strip()
        fault = _format_fault(column, format) if format else ""
        if fault or not format:
            format, unfinished = old.get("format"), {"text": format or old.get("format", ""), "fault": fault}
    elif format and _format_fault(column, format):
        format = None
    keeps_steps = source or not old.get("source")
    store_mapping(draft, old | {"source": source, "format": format} | ({} if keeps_steps else {"transformations": []}))
    return unfinished


def _format_fault(column: Column, format: str) -> str:
    try:
        column_types[column.type].check_format(format)
    except ValueError as error:
        return str(error)
    return ""


def _out_of_date() -> Invalid:
    return Invalid.at("", "The model or the file has changed since this page was drawn. Open the step again.")


def _obstacles(draft: Draft, columns: list[Column], sample: Sample, result: Preview | None) -> list[str]:
    document = drafts.parsed(draft)
    found = [fault.message for fault in document.unmapped_faults(columns)]
    if lost := document.columns_not_in(sample.about.columns):
        found.append(f"The file has no column {quoted(lost)}. Choose another in its place.")
    elif result and result.report.status == "failed":
        found.append(result.report.message)
    titles = {column.key: column.title for column in columns}
    for question in result.report.questions if result else ():
        in_formula = f"{question.column}: {question.reason} Say so in the formula, with NUMBER or DATE."
        found.append(f'Say how "{titles[question.column]}" is written.' if question.column in titles else in_formula)
    return found


def _rows(draft: Draft, columns: list[Column], sample: Sample, result: Preview | None) -> list[MappingRow]:
    mappings = {mapping["target"]: mapping for mapping in draft.document["mappings"]}
    questions = {question.column: question for question in result.report.questions} if result else {}
    bad_cells = dict(result.errors.filter(level="error")["column"].value_counts().rows()) if result else {}
    rows, renames = [], draft.document.get("renamedColumns", {})
    for place, column in enumerate(columns):
        mapping, key = mappings.get(column.key, {}), column.key
        suggested, reason = draft.state.get("reasons", {}).get(key, (None, ""))
        reason = reason if suggested == mapping.get("source") else ""
        rows.append(
            MappingRow(place, column, mapping, questions.get(key), bad_cells.get(key, 0), reason, sample, renames)
        )
    return rows
