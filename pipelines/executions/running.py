"""A claimed execution through the engine."""

import logging
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import polars as pl
from django.core.files.storage import default_storage
from django.utils import timezone

from config.core.errors import HeadraceError
from config.core.sources import Table
from config.server import logs
from config.web.storage import local_path, replace_file
from connectors.formats.base import FileTable
from connectors.formats.reading import open_table
from connectors.models import Connector
from pipelines.appending.files import brings_no_data_file
from pipelines.appending.news import News
from pipelines.corrections.rules import AppliedRule, beneath, rules_for
from pipelines.corrections.strays import refuse_stray_rows
from pipelines.corrections.tally import Tally
from pipelines.drift.watching import execute_watching
from pipelines.engine import records
from pipelines.engine.doubts import require_chosen_sheet, unread_notes
from pipelines.engine.environment import Environment
from pipelines.engine.fixes import Fixes
from pipelines.engine.report import Report
from pipelines.engine.runner import stopped
from pipelines.executions import guards
from pipelines.executions.claims import Claim, ClaimLost
from pipelines.executions.failures import explaining
from pipelines.executions.file_options import for_loading, settled_code_pages
from pipelines.executions.queueing import NOTHING_NEW
from pipelines.executions.screen_maps import definition_of
from pipelines.fetching.asking import noting, pages_of
from pipelines.fetching.attaching import attachment
from pipelines.fetching.polling import Poll
from pipelines.models import Execution
from pipelines.retention.erasing import fix_external_id

logger = logging.getLogger(__name__)

_NO_RECORDS = Report(status="succeeded", code="loaded", message="The delivery has no records, so nothing changed.")


class _EmptyDelivery(HeadraceError):
    """An empty list is to JSON what a header alone is to CSV."""


def run(claim: Claim) -> None:
    execution = claim.execution
    with logs.about(execution=execution.pk, pipeline=execution.pipeline_id, customer=execution.customer_id):
        _run(claim)


def _run(claim: Claim) -> None:
    logger.info("Execution %s begins.", claim.execution.pk)
    try:
        with claim.heartbeat():
            report = _report(claim)
        if claim.try_again_later(report):
            logger.info("Execution %s will be tried again (%s)", claim.execution.pk, report.code)
        else:
            claim.finish(report)
            logger.info("Execution %s: %s (%s)", claim.execution.pk, report.status, report.code)
    except ClaimLost:
        logger.warning("Execution %s was taken from this worker.", claim.execution.pk)
    except (SystemExit, KeyboardInterrupt):
        with suppress(ClaimLost):
            claim.hand_back()
        raise


def _report(claim: Claim) -> Report:
    execution = claim.execution
    try:
        with explaining(execution):
            _resolve_variables(claim)
            if execution.fetches:
                Poll(claim, _connector(execution, execution.version.first_read.connector)).run()
            if execution.delivery is None:
                return NOTHING_NEW
            guards.check(execution)
            return _execute(claim)
    except HeadraceError as error:
        return _NO_RECORDS if isinstance(error, _EmptyDelivery) else stopped(error)


def _resolve_variables(claim: Claim) -> None:
    execution = claim.execution
    if not execution.variables:
        now = execution.resolved_at or timezone.now()
        claim.save(resolved_at=now)
        claim.save(variables=execution.pipeline.variables_at(now, execution.version))


def _open_sources(claim: Claim, stack: ExitStack) -> dict[str, FileTable]:
    execution, tables = claim.execution, dict[str, FileTable]()
    assert execution.delivery
    for step, read in execution.version.reads.items():
        file = attachment(claim, step, read, _connector(execution, read.connector)) if tables else execution.delivery
        path = stack.enter_context(local_path(file.stored_as))
        try:
            tables[step] = stack.enter_context(open_table(path, file.file_name, for_loading(execution, step)))
        except HeadraceError as error:
            if (error.code == "no_records" and len(execution.version.reads) == 1) or brings_no_data_file(execution):
                raise _EmptyDelivery(error.code, str(error)) from None
            raise
    return tables


def _execute(claim: Claim) -> Report:
    execution = claim.execution
    version = execution.version
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

        sources = _open_sources(claim, stack)
        destinations = {load.connector: _connector(execution, load.connector).open() for load in version.loads}
        if (news := News(claim, sources, destinations)).is_empty:
            return NOTHING_NEW
        first, table = next(iter(sources.items()))
        require_chosen_sheet(table)
        refuse_stray_rows(execution, table)
        edits = Fixes.model_validate(execution.fixes)
        as_child = _as_child_of(execution.parent, edits) if execution.parent else {}
        tally = Tally(table, _rules(execution, table), edits, as_child.get("only_rows"))

        def keep_records() -> None:
            claim.confirm()
            if tally.rules or execution.rules:
                claim.save(rules=[rule.model_dump(mode="json") for rule in tally.rules])
            execution.keep_records(folder)

        def before_commit() -> None:
            keep_records()
            claim.save(is_committing=True)

        def ask(id: str, request: Mapping[str, Any], more: Mapping[str, str]) -> list[str]:
            told = {"variables": execution.variables | more, "needs_all": version.removes_rows}
            return pages_of(_connector(execution, id).open(), request, pause=claim.pause, note=noting(claim), **told)

        environment = Environment(
            execution_id=execution.load_id,
            sources=sources | {first: tally} if tally.rules else sources,
            destinations=destinations,
            folder=folder,
            customer=execution.customer.external_id,
            variables=execution.variables,
            pinned=execution.pipeline.pinned_formats,
            answers=execution.answers,
            fixes=beneath(edits, tally.rules),
            good_rows_only=execution.good_rows_only,
            shrinking_confirmed=guards.is_waived(execution, guards.SHRINKS),
            overlap=news.overlap,
            provenance=news.provenance,
            ask=ask,
            on_progress=claim.note_progress,
            before_commit=before_commit,
            **as_child,
        )
        fix_external_id(execution.customer, version.loads)
        claim.confirm()  # Beginning ends the pipeline's other sessions in the destination.
        report = execute_watching(execution, definition_of(execution), environment)
        if report.status != "succeeded":
            keep_records()
        elif not execution.is_committing and report.counts.rows_read:
            _inherit_records(claim)
        news.note(report)
        warnings = [*report.warnings, *unread_notes(sources.values())]
        spellings = report.spellings | settled_code_pages(version, sources)
        return report.model_copy(update={"warnings": warnings, "spellings": spellings})


def _rules(execution: Execution, table: Table) -> list[AppliedRule]:
    """Rows that are fixed later get the same as the rows that are loaded, whatever became of the rules since."""
    if execution.is_committing:
        return [AppliedRule.model_validate(rule) for rule in execution.rules]
    if execution.parent:
        return [AppliedRule.model_validate(rule | {"cells": 0}) for rule in execution.parent.rules]
    return rules_for(execution.pipeline, table.columns)


def _inherit_records(claim: Claim) -> None:
    """A retry that found the ledger row has read nothing. The records are with the execution that committed."""
    execution = claim.execution
    line = execution.pipeline.executions.filter(delivery=execution.delivery, parent=execution.parent_id)
    if committer := line.filter(is_committing=True).order_by("-number").first():
        for name in committer.stored_records():
            with default_storage.open(committer.record_path(name)) as record:
                replace_file(execution.record_path(name), record)
        claim.save(fixes=committer.fixes, pending_fixes=committer.fixes, rules=committer.rules)


def _as_child_of(parent: Execution, edits: Fixes) -> dict[str, Any]:
    ancestors = [parent]
    while ancestors[-1].parent:
        ancestors.append(ancestors[-1].parent)
    dropping = [each for each in ancestors if each.counts.rows_deduplicated or each.counts.rows_filtered]
    earlier = Fixes.model_validate(parent.fixes)
    added = pl.Series("row", edits.added_rows[len(earlier.added_rows) :], pl.UInt32)
    return {
        "only_rows": pl.concat([_rows_in(parent, records.REJECTED_ROWS), added]),
        "earlier_fixes": beneath(earlier, map(AppliedRule.model_validate, parent.rules)),
        "earlier_dropped_rows": pl.concat(_rows_in(each, records.DROPPED) for each in dropping) if dropping else None,
    }


def _rows_in(execution: Execution, record: str) -> pl.Series:
    with local_path(execution.record_path(record)) as path:
        return pl.read_parquet(path, columns=["row"], glob=False)["row"]


def _connector(execution: Execution, id: str) -> Connector:
    connector = Connector.objects.visible_to(execution.customer.as_actor).filter(pk=id).first()
    if connector is None:
        fix = "Download the rejected rows, and upload them." if execution.parent_id else "Run the delivery again."
        raise HeadraceError("connector_gone", "A connector of this version no longer exists.", fix)
    return connector
