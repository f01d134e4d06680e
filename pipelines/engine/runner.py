"""One delivery through one definition: all of it, once, or nothing."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from config.core.destinations import REMOVING_MODES, StartAgain, Transaction
from config.core.errors import HeadraceError, ReviewNeeded
from connectors.formats.guessing import CodePageInDoubt
from pipelines.engine.absence import spare_unwritten_rows
from pipelines.engine.attempt import Attempt
from pipelines.engine.counting import changes_of, counts_of, summary_of
from pipelines.engine.definition import Definition
from pipelines.engine.doubts import ReadingInDoubt, require_settled_totals, totals_note
from pipelines.engine.environment import Environment
from pipelines.engine.fates import Fate
from pipelines.engine.first_read import first_read, reading_as
from pipelines.engine.flow import Flow
from pipelines.engine.gate import Gate, error_rate, nothing_left
from pipelines.engine.hindsight import Hindsight
from pipelines.engine.keys import HashCollision
from pipelines.engine.remembering import RememberingConverter
from pipelines.engine.renaming import read_names, respelt
from pipelines.engine.report import Counts, Report, SourceSummary
from pipelines.engine.schema import MissingColumns
from pipelines.engine.spellings import Converter, Spellings, Verdict
from pipelines.engine.steps.load import Load, LoadOptions
from pipelines.engine.steps.read import ReadOptions

MOST_PROBLEM_GROUPS = 100
_MOST_ATTEMPTS = 12


def execute(definition: Definition, environment: Environment, *, disputes: Mapping[str, str] | None = None) -> Report:
    """Where a step misses a column that the delivery only spells otherwise, it begins again with that one renamed.

    `disputes` is given for a pipeline that has loaded before: a stated format that the file has left then stops it.
    It has, by column, another spelling that this delivery may well have."""
    headers = next(iter(environment.sources.values())).columns
    tried: set[str] = set()
    while True:
        report = _execute(definition, environment, disputes)
        found = {name: header for name in report.missing_columns if (header := respelt(name, headers))}
        if found.keys() <= tried:
            return report
        tried.update(found)
        definition = reading_as(definition, found)


def _execute(definition: Definition, environment: Environment, disputes: Mapping[str, str] | None) -> Report:
    spellings = Spellings(
        environment.pinned,
        environment.answers,
        RememberingConverter if environment.is_sample else Converter,
        first_read(definition).formats,
        disputes,
    )
    hindsight = Hindsight()
    try:
        for number in range(_MOST_ATTEMPTS):
            try:
                if report := _attempt(definition, environment, spellings, number, hindsight):
                    return report
            except HashCollision:
                continue
            except StartAgain:
                hindsight.is_careful = True
        cause = f"The delivery was read {_MOST_ATTEMPTS} times, and its dates, numbers or keys are still not settled."
        raise HeadraceError("unsettled", cause, "State the format of its date and number columns.")
    except HeadraceError as error:
        missing = error.names if isinstance(error, MissingColumns) else []
        sources = sources_of(definition, environment)
        return stopped(error).model_copy(update={"sources": sources, "missing_columns": missing})


def _attempt(
    definition: Definition, environment: Environment, spellings: Spellings, hash_seed: int, hindsight: Hindsight
) -> Report | None:
    """None where a spelling was guessed wrongly or a refused row held a key, and all is rolled back."""
    with ExitStack() as stack:
        transactions = _begin(definition, environment, stack)
        receipts = {connector: transaction.receipt() for connector, transaction in transactions.items()}
        uncommitted = {connector: transactions[connector] for connector in receipts if not receipts[connector]}
        if transactions and not uncommitted:
            return Report.model_validate_json(next(filter(None, receipts.values())))
        attempt = Attempt(environment, uncommitted, spellings, hash_seed, hindsight)
        flow = Flow(definition, attempt)
        flow.run()
        verdict = spellings.settle()
        return None if verdict.reread else _conclude(definition, flow, attempt, verdict)


def stopped(error: HeadraceError) -> Report:
    status = "needs_review" if isinstance(error, ReviewNeeded) else "failed"
    said: dict[str, Any] = {"status": status, "code": error.code, "message": str(error), "retryable": error.retryable}
    if isinstance(error, ReadingInDoubt):
        said["repair"] = error.repair
    if isinstance(error, CodePageInDoubt):
        said["questions"] = [{"column": error.name, "reason": error.reason, "choices": error.choices}]
    return Report.model_validate(said)


def _begin(definition: Definition, environment: Environment, stack: ExitStack) -> dict[str, Transaction]:
    transactions: dict[str, Transaction] = {}
    for load in definition.options_of(LoadOptions).values():
        if load.connector not in transactions:
            destination = environment.destinations[load.connector]
            # Two connectors may lead to one database, where each needs a ledger row of its own.
            load_id = f"{environment.execution_id} {load.connector}" if transactions else environment.execution_id
            transactions[load.connector] = stack.enter_context(destination.begin(load_id, load.schema_name))
    return transactions


def _conclude(definition: Definition, flow: Flow, attempt: Attempt, verdict: Verdict) -> Report | None:
    every_load = [step for step in flow.steps.values() if isinstance(step, Load)]
    loads = [load for load in every_load if not load.options.is_stage]
    columns = len({column for load in loads for column in load.schema})
    # While the destination is still taking rows. They are saved again only if it refuses some.
    attempt.fates.save()
    attempt.quarantine.save()
    _screen(definition, every_load, attempt, verdict)
    attempt.fates.save()
    problems = attempt.quarantine.save()
    counts = counts_of(attempt, problems, loads)
    may_bar = attempt.refused and not verdict.questions and _is_row_for_row(loads, counts)
    if may_bar and attempt.hindsight.bar_holders(attempt.refused, attempt.environment.folder):
        return None
    gate = _gate(definition, loads, attempt.environment)

    def findings() -> dict[str, Any]:
        return {
            "error_rate": float(error_rate(counts, columns)),
            "problems": problems[:MOST_PROBLEM_GROUPS],
            "questions": verdict.questions,
            "spellings": verdict.to_pin,
            "sources": sources_of(definition, attempt.environment, loads),
            "steps": flow.figures(),
            "warnings": attempt.warnings,
            "sections": attempt.sections,
        }

    is_dry_run = attempt.environment.is_dry_run
    is_due = bool(counts.rows_read) and not is_dry_run
    try:
        for load in loads if is_dry_run and counts.rows_read and not verdict.questions else ():
            load.foresee()
        if not verdict.questions:
            require_settled_totals(attempt)
        if objection := gate.objection(counts, error_rate(counts, columns), problems, verdict.questions):
            raise objection
        for step in flow.steps.values() if counts.rows_read else ():
            step.publish()
        if any(load.published.refusals for load in loads):
            problems = attempt.quarantine.save()
            counts = counts_of(attempt, problems, loads)
            # The receiver has the other rows by now, so the threshold can no longer hold them back.
            if not any(load.rows_taken for load in loads):
                raise nothing_left(problems[0])
        counts = counts.model_copy(update=changes_of(loads))
        reconciled = is_due and all(load.reconciled for load in loads)
        message = summary_of(counts) + totals_note(attempt)
        report = Report(status="succeeded", code="loaded", message=message, counts=counts, reconciled=reconciled)
        report = report.model_copy(update=findings())
        if is_due:
            attempt.environment.before_commit()
            for transaction in attempt.transactions.values():
                transaction.commit(report.model_dump_json())
    except HeadraceError as error:
        changes = {name: number if is_dry_run else 0 for name, number in changes_of(loads).items()}
        unloaded = counts.model_copy(update=changes | {"rows_loaded": 0})
        return stopped(error).model_copy(update=findings() | {"counts": unloaded})
    return report


def _screen(definition: Definition, loads: list[Load], attempt: Attempt, verdict: Verdict) -> None:
    totals = attempt.fates.totals()
    rows_read = sum(totals.values())
    settled = replace(verdict, to_pin=first_read(definition).formats | verdict.to_pin)
    # Ahead of any screening, whose refusals the destination spares by itself.
    for load in loads:
        # After a step that makes rows, the number that was sent says nothing.
        lacks_some = load.sent.rows < rows_read or totals[Fate.READ] < rows_read
        if load.target.mode == "sync" and load.sent.rows and lacks_some and not attempt.environment.is_sample:
            load.unreadable_key = spare_unwritten_rows(load, definition, settled)
    for load in sorted(loads, key=lambda load: load.options.table_name) if rows_read else ():
        load.screen()


def _is_row_for_row(loads: list[Load], counts: Counts) -> bool:
    """Otherwise, leaving a row out early would change what others become, or what another table gets."""
    return len(loads) == 1 and not counts.rows_merged and not loads[0].written.rows().is_duplicated().any()


def _gate(definition: Definition, loads: list[Load], environment: Environment) -> Gate:
    removing = [load for load in loads if load.target.mode in REMOVING_MODES and load.target.if_exists == "load"]
    guarded = [] if environment.shrinking_confirmed else removing
    return Gate(
        definition.error_threshold,
        environment.good_rows_only,
        replacements={load.options.table_name: load.rows_taken for load in removing},
        deletes_old_copies=any(load.target.mode != "sync" for load in removing),
        unreadable_key=next((load.unreadable_key for load in loads if load.unreadable_key is not None), None),
        sizes={load.options.table_name: sizes for load in guarded if (sizes := load.sizes())},
    )


def sources_of(definition: Definition, environment: Environment, loads: Sequence[Load] = ()) -> list[SourceSummary]:
    reads = definition.options_of(ReadOptions)
    written = {origin for load in loads for field in load.schema.values() for origin in field.origins.items()}
    return [
        SourceSummary(
            name=table.name,
            columns=table.columns,
            read_as=read_names(table.columns, reads[step].renamed_columns),
            written=[column for column in table.columns if (file, column) in written],
        )
        for file, (step, table) in enumerate(environment.sources.items())
    ]
