"""Beside the last screen: how the pipeline fits the table that is there, and what a load would do to it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction
from django.http import HttpResponse

from config.core.destinations import REMOVING_MODES, ExistingColumn
from config.core.errors import HeadraceError
from pipelines.dialects.base import Resolver, Translation
from pipelines.engine.load_settings import DEFAULT_MARK_COLUMN, LoadOptions
from pipelines.templating import enforce, filled_in, template_for
from pipelines.wizard.destination_form import asks_for_destination, constant_text
from pipelines.wizard.screens import Wizard, screen


def value_rows(values: Iterable[dict[str, Any]], unfilled: Mapping[str, ExistingColumn]) -> list[dict[str, Any]]:
    """One for each column that has a value or could get one, those that need one first."""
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
    # A customer learns nothing of a shared database, but what becomes of their own rows.
    may_see = wizard.request.actor.is_staff or not output.shared
    try:
        existing = output.open().describe(load.table_name, load.schema_name)
    except HeadraceError as error:
        return wizard.render("_table", faults=[str(error)] * may_see)
    context: dict[str, Any] = {"is_new": not existing, "removes": load.mode in REMOVING_MODES}
    shown = json.dumps([load.schema_name, load.table_name, load.marks_absent_rows and load.mark_column])
    if asks_for_destination(wizard, output) and wizard.request.GET.get("values-shown") != shown:
        values = wizard.draft.document.get("destination", {}).get("columnValues", ())
        context |= {"shown": shown, "value_rows": value_rows(values, _unfilled(wizard, load, existing))}
    # FAULTS
    return wizard.render("_table", **context)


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


def _unfilled(wizard: Wizard, load: LoadOptions, existing: Mapping[str, ExistingColumn]) -> dict[str, ExistingColumn]:
    mapped = {mapping["target"] for mapping in wizard.draft.document["mappings"]}
    filled = {
        column.key for column in wizard.tdm.parsed_columns() if column.key in mapped or column.default is not None
    }
    filled |= {load.customer_column or "", (load.mark_column or DEFAULT_MARK_COLUMN) * load.marks_absent_rows}
    return {name: column for name, column in existing.items() if name not in filled and not column.is_generated}
