"""An execution, with an eye on how its delivery differs from the last one loaded."""

from config.core.words import quoted
from connectors.formats.stacking import ORIGIN_COLUMNS
from pipelines.dialects.mapped import MappedPipeline
from pipelines.drift.disputes import Disputes
from pipelines.drift.proposing import Change, described, last_loaded, source_of
from pipelines.drift.swaps import held_for_swap
from pipelines.engine.definition import Definition
from pipelines.engine.environment import Environment
from pipelines.engine.first_read import reading_as
from pipelines.engine.renaming import respelt
from pipelines.engine.report import ChangedSpelling, Repair, Report, SourceSummary
from pipelines.engine.runner import execute, sources_of
from pipelines.models import Execution


def execute_watching(execution: Execution, definition: Definition, environment: Environment) -> Report:
    table, last = next(iter(environment.sources.values())), last_loaded(execution)
    passes_columns_on = execution.version.dialect != MappedPipeline.dialect
    if passes_columns_on and (earlier := source_of(execution.root if execution.parent_id else last)):
        definition = _spelt_as(earlier, definition, table.columns)
        sources = sources_of(definition, environment)
        if not execution.parent_id and (held := _held(execution, Change(execution, table, sources[0], last))):
            return held.model_copy(update={"sources": sources})
    if last and not execution.parent_id:
        if held := held_for_swap(execution, table, last):
            return held.model_copy(update={"sources": sources_of(definition, environment)})
        disputes = Disputes(execution, last)
        report = disputes.without_going_back(execute(definition, environment, disputes=disputes.rivals))
    else:
        report = execute(definition, environment)
    if execution.parent_id or not report.sources:
        return report
    change = Change(execution, table, report.sources[0], last)
    if report.missing_columns and (lost := change.lost(report.missing_columns)):
        if not change.free_headers:
            return report
        repair = change.repair(lost)
        return report.model_copy(update={"repair": repair, "message": described(repair, change.new_headers)})
    if spellings := _changed_spellings(report):
        return report.model_copy(update={"repair": Repair(spellings=spellings)})
    if report.status == "succeeded":
        return report.model_copy(update={"warnings": [*report.warnings, *_notes(change, report.sources[0])]})
    return report


def _spelt_as(earlier: SourceSummary, definition: Definition, headers: list[str]) -> Definition:
    """No step asks for a column that is only passed on, but the table must go on getting it under one name."""
    names = dict.fromkeys(earlier.read_as.get(header, header) for header in earlier.columns)
    present, unknown = set(headers), [header for header in headers if header not in names]
    found = {name: header for name in names if name not in present and (header := respelt(name, unknown))}
    return reading_as(definition, found) if found else definition


def _held(execution: Execution, change: Change) -> Report | None:
    """Nor would any step miss such a column once it is renamed. Running the delivery again overrules this."""
    if not (lost := change.lost([])) or not change.new_headers:
        return None
    tries = execution.pipeline.executions.filter(delivery=execution.delivery, version=execution.version)
    if tries.filter(report__has_key="repair").exists():
        return None
    repair = change.repair(lost)
    if not any(each.proposed for each in repair.columns):
        return None
    message = f"{described(repair, change.new_headers)} To try it as it is, run it again."
    return Report(status="needs_review", code="missing_column", message=message, missing_columns=lost, repair=repair)


def _changed_spellings(report: Report) -> list[ChangedSpelling]:
    return [
        ChangedSpelling(column=each.column, was=each.was, proposed=each.proposed, choices=each.choices)
        for each in report.questions
        if each.was and each.proposed
    ]


def _notes(change: Change, source: SourceSummary) -> list[str]:
    new = [header for header in change.new_headers if header in source.written or header not in ORIGIN_COLUMNS]
    notes = {
        "New in this delivery, and not loaded": [header for header in new if header not in source.written],
        "New in this delivery": [header for header in new if header in source.written],
        "No longer in this delivery": change.lost([]),
    }
    return [f"{note}: {quoted(headers)}." for note, headers in notes.items() if headers]
