"""Screen: the table, the error threshold and the schedule. It saves the pipeline."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from pipelines.dialects.mapped import MappedPipeline
from pipelines.engine.report import Report
from pipelines.models import Draft
from pipelines.wizard import checking, drafts, sampling
from pipelines.wizard.outlook import outlook_of
from pipelines.wizard.schedule_form import ScheduleForm, proposed_schedule
from pipelines.wizard.screens import Wizard, screen
from pipelines.wizard.table import refuse_unfit_table, value_rows
from pipelines.wizard.variable_form import VariablesForm
from tdm.columns import Column

_RUNS_SHOWN = 3


@screen("schedule")
def choose_schedule(wizard: Wizard) -> HttpResponse:
    _propose_schedule(wizard)
    draft, form = wizard.draft, ScheduleForm(wizard)
    # Beside the source screen, only an output's options can use variables.
    variables = VariablesForm(wizard) if form.has_destination and form.output.kind_class.output_model else None
    before = _what_loads(draft)
    if form.is_valid():
        with form.reporting():
            chosen = form.chosen() | (variables.chosen() if variables else {})
            given = {name: value for name, value in chosen.items() if value is not None}
            MappedPipeline.parse(drafts.parsed(draft).as_written() | given)
            drafts.update(draft, **chosen)
            if not wizard.is_refresh and (variables is None or variables.is_valid()):
                return _finish(wizard)
    if wizard.is_refresh:  # A field that has only just appeared is not at fault for being empty.
        for name in [name for name in form.errors if form.has_error(name, "required")]:
            del form.errors[name]
    document = drafts.parsed(draft)
    return wizard.render(
        "_schedule_update" if wizard.is_refresh else "schedule",
        form=form,
        variables=variables,
        is_database=form.output.kind_class.output_model is None,
        looks_at_table=not wizard.is_refresh or _what_loads(draft) != before,
        value_rows=value_rows(form.column_values(), {}),
        can_fetch_now=drafts.can_fetch_now(draft),
        destination=form.section("destination"),
        errors=form.section("errorConfig"),
        schedule=form.section("scheduleConfig"),
        next_runs=document.schedule_config.upcoming(timezone.now(), _RUNS_SHOWN) if document.schedule_config else [],
        file=sampling.file_of(draft) if drafts.can_load_file(draft) else None,
        outlook=outlook_of(wizard, *_report(wizard, form.columns)),
    )


def _propose_schedule(wizard: Wizard) -> None:
    """Once. Mail and files arrive by themselves and are taken once each, so looking often does no harm."""
    draft = wizard.draft
    is_open = not (draft.pipeline_id or "scheduleConfig" in {*wizard.setup.fixed, *draft.document})
    takes_only_new = (
        wizard.input and wizard.input.kind_class.takes and not draft.document.get("source", {}).get("combine")
    )
    if is_open and takes_only_new and not draft.state.get("proposed_schedule"):
        draft.state["proposed_schedule"] = True
        drafts.update(draft, scheduleConfig=proposed_schedule(draft.customer.timezone))


def _what_loads(draft: Draft) -> list[Any]:
    return [draft.document.get(name) for name in ("destination", "errorConfig", "developerMode")]


def _finish(wizard: Wizard) -> HttpResponse:
    refuse_unfit_table(wizard)
    is_new = not wizard.draft.pipeline_id
    pipeline, execution = drafts.finish(wizard.request.actor, wizard.draft, load_file="load" in wizard.data)
    if is_new:
        return redirect(reverse("wizard-done", args=[pipeline.pk]))
    return redirect("execution", execution.pk) if execution else redirect("pipeline", pipeline.pk)


def _report(wizard: Wizard, columns: list[Column]) -> tuple[Report | None, bool]:
    """And whether it is of the whole file."""
    draft = wizard.draft
    if draft.report and checking.is_checked(draft, checking.recipe_of(draft, columns), with_edits=True):
        return draft.parsed_report, True
    sample = sampling.readable_sample(draft)
    result = checking.preview_of(draft, columns, sample) if sample else None
    return (result.report, not sample.is_partial) if sample and result else (None, False)
