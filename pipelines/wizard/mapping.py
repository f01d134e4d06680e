"""Screen: which column of the file fills which column of the model, with the result on the sample."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse

from config.core.errors import HeadraceError, Invalid
from pipelines.dialects.mapped import Destination, MappedPipeline
from pipelines.engine.preview import FrameTable, Preview, preview
from pipelines.engine.report import Question
from pipelines.models import Draft
from pipelines.samples import Sample
from pipelines.wizard import drafts, sampling
from pipelines.wizard.file import accept_sample, tdm_of
from pipelines.wizard.grid import result_grid
from pipelines.wizard.screens import Wizard, screen
from tdm.columns import Column
from tdm.describing import rules_in_words
from tdm.types.base import column_types

_EXAMPLES = 3


@dataclass(frozen=True)
class MappingRow:
    place: int
    column: Column
    mapping: dict[str, Any]
    examples: list[str]
    reason: str
    question: Question | None
    bad_cells: int

    @property
    def type_label(self) -> str:
        return column_types[self.column.type].label

    @property
    def rules(self) -> str:
        return ", ".join(rules_in_words(self.column))

    @property
    def formats(self) -> dict[str, str]:
        own = self.mapping.get("format")
        return ({own: own} if own else {}) | dict(column_types[self.column.type].spellings)


def preview_of(draft: Draft, columns: list[Column], sample: Sample) -> Preview | None:
    document = MappedPipeline.parse(draft.document)
    if not document.mappings:
        return None
    # The sample is shown as it would be cleaned. How it is merged into the table is chosen later.
    definition = document.definition(columns, Destination(table_name="preview", mode="append"))
    table = FrameTable(sample.about.name, sample.about.columns, sample.frame)
    return preview(definition, table, draft.pipeline.pinned_formats if draft.pipeline else {})


@screen("mapping")
def map_columns(wizard: Wizard) -> HttpResponse:
    draft = wizard.draft
    try:
        sample = sampling.sample_of(draft)
    except HeadraceError:
        sample = None
    if sample is None:
        return wizard.onward() if wizard.data is not None else wizard.render("mapping_without_sample")
    accept_sample(wizard, sample)
    columns = tdm_of(wizard).parsed_columns()
    if "target" in wizard.request.POST:
        _change(draft, columns, sample, wizard.data)
    result = preview_of(draft, columns, sample)
    questions = {question.column: question for question in result.report.questions} if result else {}
    obstacles = [fault.message for fault in MappedPipeline.parse(draft.document).unmapped_faults(columns)]
    obstacles += [f'Say how "{column.title}" is written.' for column in columns if column.key in questions]
    is_submit = wizard.data is not None and "target" not in wizard.data
    if is_submit and not obstacles:
        return wizard.onward()
    used = {mapping["source"] for mapping in draft.document["mappings"]}
    only_problems = draft.state["only_problems"] = (
        wizard.request.GET.get("rows", "problems" if draft.state.get("only_problems") else "") == "problems"
    )
    if "rows" in wizard.request.GET:
        draft.save()
    return wizard.render(
        "_mapping_update" if wizard.request.htmx and not wizard.request.htmx.boosted else "mapping",
        sample=sample,
        rows=_rows(draft, columns, sample, result, questions),
        changed=wizard.request.POST.get("target"),
        unused=[name for name in sample.about.columns if name not in used],
        report=result.report if result else None,
        grid=result_grid(result, columns, only_problems=only_problems) if result else None,
        only_problems=only_problems,
        obstacles=obstacles,
        is_refused=is_submit,
    )


def _change(draft: Draft, columns: list[Column], sample: Sample, data: Any) -> None:
    column = next((column for column in columns if column.key == data["target"]), None)
    source = data.get("source", "")
    if column is None or source not in ("", *sample.about.columns):
        raise Invalid.at("", "The model or the file has changed since this page was drawn.")
    mappings = {mapping["target"]: mapping for mapping in draft.document["mappings"]}
    old = mappings.pop(column.key, {})
    if source:
        mappings[column.key] = {"source": source, "target": column.key}
        # A format describes the column that it was chosen for.
        if source == old.get("source") and data.get("format") in (
            old.get("format", False),
            *column_types[column.type].spellings,
        ):
            mappings[column.key]["format"] = data["format"]
    drafts.update(draft, mappings=[mappings[column.key] for column in columns if column.key in mappings])


def _rows(
    draft: Draft, columns: list[Column], sample: Sample, result: Preview | None, questions: dict[str, Question]
) -> list[MappingRow]:
    mappings = {mapping["target"]: mapping for mapping in draft.document["mappings"]}
    bad_cells = dict(result.errors.filter(level="error")["column"].value_counts().rows()) if result else {}
    head, rows = sample.frame.head(200).to_dict(as_series=False), []
    for place, column in enumerate(columns):
        mapping = mappings.get(column.key, {})
        source, reason = draft.state.get("reasons", {}).get(column.key, (None, ""))
        examples = list(dict.fromkeys(filter(None, head.get(mapping.get("source", ""), ()))))[:_EXAMPLES]
        shown_reason = reason if source == mapping.get("source") else ""
        rows.append(
            MappingRow(
                place, column, mapping, examples, shown_reason, questions.get(column.key), bad_cells.get(column.key, 0)
            )
        )
    return rows
