"""A kept delivery through two versions, with what its execution had: hand edits, answers and looked-up tables."""

import copy
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from config.core.errors import HeadraceError
from config.core.sources import Table
from config.web.storage import local_path
from connectors.formats.reading import open_table
from pipelines.backtests.capturing import Capture
from pipelines.backtests.differences import Differences, differences
from pipelines.backtests.models import Comparison
from pipelines.corrections.rules import applicable, beneath
from pipelines.engine.environment import Environment
from pipelines.engine.fixes import Fixes
from pipelines.engine.runner import execute, stopped
from pipelines.engine.steps.ask_api import AskApiOptions
from pipelines.engine.steps.read import ReadOptions
from pipelines.executions.file_options import as_read
from pipelines.executions.screen_maps import definition_of
from pipelines.models import Attachment, Delivery, Execution, Rule, Version


def compare(comparison: Comparison, on_progress: Callable[..., None]) -> Differences:
    execution, candidate = comparison.execution, comparison.candidate
    execution.require_kept()
    with tempfile.TemporaryDirectory() as old, tempfile.TemporaryDirectory() as new:
        before = _replay(execution, candidate.current, {}, [], Path(old), on_progress)
        after = _replay(execution, candidate.version, candidate.pins, candidate.rules, Path(new), on_progress)
        return differences(before, after, on_progress)


def _replay(
    execution: Execution,
    version: Version,
    pins: Mapping[str, str | None],
    new_rules: list[dict[str, str]],
    folder: Path,
    on_progress: Callable[..., None],
) -> Capture:
    (rerun := copy.copy(execution)).version = version
    definition, pipeline, report = definition_of(rerun), execution.pipeline, execution.parsed_report
    if asking := definition.options_of(AskApiOptions):
        cause = f'The step "{next(iter(asking))}" sends a request for each row, and a backtest sends none.'
        raise HeadraceError("needs_execution", cause)
    files = {step: _file(execution, step, read, not place) for place, (step, read) in enumerate(version.reads.items())}
    capture = Capture(definition, folder)
    with ExitStack() as stack:
        paths = {step: stack.enter_context(local_path(file.stored_as)) for step, file in files.items()}
        try:
            sources: dict[str, Table] = {
                step: stack.enter_context(
                    open_table(paths[step], files[step].file_name, as_read(execution, step, version))
                )
                for step in version.reads
            }
        except HeadraceError as error:
            if error.code == "no_records" and len(files) == 1:
                raise
            capture.report = stopped(error)
            return capture
        # As it was spelt then, which a later delivery may have pinned otherwise.
        pinned = pipeline.pinned_formats | (report.spellings if report and report.status == "succeeded" else {})
        edits = Fixes.model_validate(execution.fixes if version.sheets == execution.version.sheets else {})
        rules = [*pipeline.rules.all(), *(Rule(**rule) for rule in new_rules)]
        columns = next(iter(sources.values())).columns
        now = execution.resolved_at or execution.created_at
        environment = Environment(
            execution_id=execution.load_id,
            sources=sources,
            destinations=capture.destinations(),
            folder=folder,
            customer=execution.customer.external_id,
            variables=pipeline.variables_at(now, version),
            now=now,
            pinned={column: spelling for column, spelling in (pinned | pins).items() if spelling},
            answers={column: answer for column, answer in execution.answers.items() if column not in pins},
            fixes=beneath(edits, applicable(rules, columns, version)),
            is_dry_run=True,
            on_progress=on_progress,
        )
        capture.report = execute(definition, environment)
    return capture


def _file(execution: Execution, step: str, read: ReadOptions, is_first: bool) -> Delivery | Attachment:
    assert execution.delivery
    if is_first:
        return execution.delivery
    for name, then in execution.version.reads.items():
        is_same = (then.connector, then.request) == (read.connector, read.request)
        if is_same and (kept := execution.attachments.filter(step=name).first()):
            return kept
    uploads = Delivery.unscoped.filter(connector=read.connector, customer=execution.customer_id, expired_at=None)
    if read.request is None and (latest := uploads.filter(corrects="").order_by("-number").first()):
        return latest
    cause = f'The step "{step}" reads a table that was not kept with this delivery, and a backtest fetches nothing.'
    raise HeadraceError("needs_execution", cause)
