"""Beside the last screen: how the pipeline fits the table that is there, and what a load would do to it."""

import json
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.db import transaction
from django.http import HttpResponse

from config.core.destinations import REMOVING_MODES, ExistingColumn
from config.core.errors import Fault, HeadraceError, Invalid
from config.core.sources import Table
from config.web.storage import local_path
from connectors.formats.reading import open_table
from pipelines.dialects.base import Resolver, Translation
from pipelines.dialects.table_checks import may_see_table, table_faults
from pipelines.engine.load_settings import DEFAULT_MARK_COLUMN, LoadOptions
from pipelines.engine.preview import FrameTable, dry_run
from pipelines.engine.report import Report
from pipelines.templating.enforcing import enforce, filled_in, template_for
from pipelines.wizard import checking, sampling
from pipelines.wizard.destination_form import asks_for_destination, constant_text
from pipelines.wizard.outlook import outlook_of
from pipelines.wizard.screens import Wizard, screen


def value_rows(values: Iterable[dict[str, Any]], unfilled: Mapping[str, ExistingColumn]) -> list[dict[str, Any]]:
    """One for each column that has a value or could get one, those that cannot be empty first."""
    given = {value["column"]: {"kind": "constant"} | value for value in values}
    rows = [
        given.get(name, {})
        | {
            "column": name,
            "text": constant_text(given.get(name, {}).get("value")),
            "is_required": name in unfilled and unfilled[name].required,
            "if_constant": json.dumps({f"value-kind-{name}": ["constant"]}),
            "if_set": json.dumps({f"value-kind-{name}": ["constant", "now", "uuid"]}),
        }
        for name in {**unfilled, **given}
    ]
    return sorted(rows, key=lambda row: not row["is_required"])


@screen("schedule")
def look_at_table(wizard: Wizard) -> HttpResponse:
    try:
        translation = _as_it_would_be_saved(wizard)
    except HeadraceError:
        return wizard.render("_table")  # Saving says what is wrong, beside the field.
    output, (load,) = translation.output, translation.definition.options_of(LoadOptions).values()
    if output.kind_class.output_model:
        return wizard.render("_table")
    may_see = may_see_table(wizard.request.actor, output)
    try:
        existing = output.open().describe(load.table_name, load.schema_name)
    except HeadraceError as error:
        return wizard.render("_table", faults=[str(error)] * may_see)
    context: dict[str, Any] = {"is_new": not existing, "removes": load.mode in REMOVING_MODES}
    shown = json.dumps([load.schema_name, load.table_name, load.marks_absent_rows and load.mark_column])
    if asks_for_destination(wizard, output) and wizard.request.GET.get("values-shown") != shown:
        values = wizard.draft.document.get("destination", {}).get("columnValues", ())
        context |= {"shown": shown, "value_rows": value_rows(values, _unfilled(load, existing))}
    if faults := _faults(wizard, translation):
        return wizard.render("_table", faults=faults, **context)
    report, is_whole = _dry_run(wizard, translation)
    if report and report.status == "failed":
        return wizard.render("_table", faults=[report.message] * may_see, **context)
    outlook = outlook_of(wizard, report, is_whole)  # Anew, as the table may refuse rows that the model takes.
    return wizard.render("_table", report=outlook and report, outlook=outlook, is_whole=is_whole, **context)


def refuse_unfit_table(wizard: Wizard) -> None:
    translation, pipeline = _as_it_would_be_saved(wizard), wizard.draft.pipeline
    # A table that has changed since must not stand in the way of, say, a new schedule.
    is_as_it_was = pipeline is not None and pipeline.version.definition == translation.definition.as_json()
    if not is_as_it_was and (faults := _faults(wizard, translation)):
        raise Invalid(*(Fault("", message) for message in faults))


def _faults(wizard: Wizard, translation: Translation) -> list[str]:
    output, customer = translation.output, wizard.draft.customer.external_id
    faults = table_faults(wizard.request.actor, translation.definition, {output.id: output}, customer)
    return [fault.message for fault in faults]


def _dry_run(wizard: Wizard, translation: Translation) -> tuple[Report | None, bool]:
    """And whether it is of all rows."""
    draft = wizard.draft
    if (sample := sampling.readable_sample(draft)) is None or (file := sampling.file_of(draft)) is None:
        return None, False
    is_cut_short = bool(draft.state.get("fetched_by")) and sample.size >= wizard.setup.sample_size
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        table: Table = FrameTable(sample.about.name, sample.about.columns, sample.frame)
        if reads_file := sample.is_partial and not sampling.is_large(draft):
            path = stack.enter_context(local_path(file.stored_as))
            table = stack.enter_context(open_table(path, file.file_name, sampling.read_options(draft)))
        report = dry_run(
            translation.definition,
            table,
            Path(folder),
            pinned=checking.pinned(draft),
            fixes=checking.fixes_of(draft, table.columns),
            destination=translation.output.open(),
            customer=draft.customer.external_id,
        )
    return report, (reads_file or not sample.is_partial) and not is_cut_short


def _as_it_would_be_saved(wizard: Wizard) -> Translation:
    """So that no table is looked at which the person could not load into."""
    actor, draft = wizard.request.actor, wizard.draft
    with transaction.atomic():
        document = filled_in(actor, draft.document | {"customerId": draft.customer_id})
        resolver = Resolver(actor, draft.customer, draft.state.get("edits", {}), document.variables)
        if template := template_for(actor, draft.customer, document.template_id, draft.pipeline):
            enforce(template, document, resolver)
        translation = document.model_copy(update={"schedule_config": None}).translate(resolver)
        transaction.set_rollback(True)  # A template may have made an input connector.
    return translation


def _unfilled(load: LoadOptions, existing: Mapping[str, ExistingColumn]) -> dict[str, ExistingColumn]:
    filled = {name for name, _ in load.layout if name not in load.unmapped}
    filled |= {load.customer_column or "", (load.mark_column or DEFAULT_MARK_COLUMN) * load.marks_absent_rows}
    return {name: column for name, column in existing.items() if name not in filled and not column.is_generated}
