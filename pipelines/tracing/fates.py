"""What became of some rows of a delivery, from the records that its executions left."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, Literal

import polars as pl
from django.db.models import F
from pydantic import Field

from config.core.options import Options
from config.web.storage import local_path
from pipelines.engine import records
from pipelines.engine.definition import Definition
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.load import LoadOptions
from pipelines.executions.reviewing import successor_of
from pipelines.models import Execution

Status = Execution.Status
Kind = Literal["loaded", "fixed", "rejected", "duplicate", "filtered", "merged", "waiting", "failed", "discarded"]

_MAKING_ROWS = {"flatten", "join_tables", "ask_api", "api_pages"}
_UNLOADED: dict[str, tuple[Kind, str]] = {
    Status.QUEUED: ("waiting", "Not loaded yet: execution {} waits for its turn."),
    Status.RUNNING: ("waiting", "Not loaded yet: execution {} is running."),
    Status.NEEDS_REVIEW: ("waiting", "Not loaded yet: execution {} waits for a review."),
    Status.FAILED: ("failed", "Not loaded: execution {} failed."),
    Status.CANCELLED: ("discarded", "Not loaded: execution {} was discarded or cancelled."),
}


class Reason(Options):
    column: str | None = Field(description="Of the file. Null where the whole row is malformed.")
    message: str
    level: Literal["error", "warning"]


class RowFate(Options):
    fate: Kind
    message: str
    execution_id: str | None = Field(None, description="The one that decided it.")
    step: str | None = Field(None, description="The one that left the row out, or merged it.")
    duplicate_of: int | None = Field(None, description="The row that has the same key.")
    reasons: list[Reason] = []


def fates_of(execution: Execution | None, rows: list[int]) -> dict[int, RowFate]:
    if execution is None:
        return dict.fromkeys(rows, RowFate(fate="waiting", message="Not loaded yet: it arrived during a pause."))
    errors, drops = _recorded(execution, records.ERRORS, rows), _recorded(execution, records.DROPPED, rows)
    own = _added_rows(execution)
    fates = {row: _fate(execution, errors[row], drops[row], row in own) for row in rows}
    grown = execution.taken_files.filter(stored_as=F("execution__delivery__stored_as"), is_packed=False).first()
    passed = RowFate(fate="duplicate", message="Passed over: an earlier delivery had it.", execution_id=execution.pk)
    fates |= {row: passed for row in rows if execution.is_nothing_new or (grown and row <= grown.passed_rows)}
    if execution.status == Status.SUCCEEDED and (child := successor_of(execution)):
        added = _added_rows(line_from(child)[-1]) - own
        if passed_on := [row for row in rows if fates[row].fate == "rejected" or row in added]:
            fates |= fates_of(child, passed_on)
    return fates


def line_from(execution: Execution) -> list[Execution]:
    """It, the child that took its rejected rows, and so on. The edits of each include those before it."""
    child = successor_of(execution) if execution.status == Status.SUCCEEDED else None
    return [execution, *(line_from(child) if child else ())]


def _added_rows(execution: Execution) -> set[int]:
    """Those that a workbook brought back, and the file never had."""
    return set(execution.fixes.get("addedRows", ()))


def _recorded(execution: Execution, name: str, rows: list[int]) -> dict[int, list[dict[str, Any]]]:
    found, counts = defaultdict(list), execution.counts
    if name == records.ERRORS:
        is_written = counts.error_cells or counts.warning_cells
    else:
        is_written = counts.rows_filtered or counts.rows_deduplicated
    # A record that should be there and is gone raises, rather than let its rows pass for loaded.
    if is_written and not execution.is_unfinished:
        with local_path(execution.record_path(name)) as path:
            near = pl.scan_parquet(path, glob=False).filter(pl.col("row").is_between(min(rows), max(rows)), file=0)
            own = near.filter(pl.col("row").is_in(rows)).collect()
        for entry in (records.with_full_message(own) if name == records.ERRORS else own).iter_rows(named=True):
            found[entry["row"]].append(entry)
    return found


def _fate(execution: Execution, errors: list[dict[str, Any]], drops: list[dict[str, Any]], is_added: bool) -> RowFate:
    reasons = [
        Reason(column=each["source"] or each["column"], message=each["message"], level=each["level"]) for each in errors
    ]
    told: dict[str, Any] = {"execution_id": execution.pk, "reasons": reasons}
    number, definition = execution.number, execution.version.parsed_definition
    if any(reason.level == "error" for reason in reasons):
        twin = next((each["twin_row"] for each in errors if each["twin_row"]), None)
        return RowFate(fate="rejected", message=f"Rejected by execution {number}.", duplicate_of=twin, **told)
    dropping = {drop["step"] for drop in drops}
    if drops and (
        not dropping <= {step.name for step in definition.steps} or not _reaches_a_load(definition, dropping)
    ):
        return _left_out(definition, min(drops, key=lambda drop: drop["fate"] != "deduplicated"), told)
    if execution.status != Status.SUCCEEDED:
        fate, message = _UNLOADED[execution.status]
        return RowFate(fate=fate, message=message.format(number), **told)
    groups = [step.name for step in definition.steps if step.type == "group"]
    if groups and not _reaches_a_load(definition, {*dropping, *groups}):
        group = next((name for name in groups if name in _reached(definition, dropping)), groups[0])
        return RowFate(fate="merged", message=f'Merged into its group by the step "{group}".', step=group, **told)
    if is_added:
        return RowFate(
            fate="loaded", message=f"Added in a corrected workbook, and loaded by execution {number}.", **told
        )
    if execution.parent_id:
        return RowFate(fate="fixed", message=f"Rejected at first, then fixed and loaded by execution {number}.", **told)
    return RowFate(fate="loaded", message=f"Loaded by execution {number}.", **told)


def _left_out(definition: Definition, drop: dict[str, Any], told: dict[str, Any]) -> RowFate:
    step, types = drop["step"], {step.name: step.type for step in definition.steps}
    is_split = any(types[name] in _MAKING_ROWS for name in definition.with_ancestors([step]) - {step})
    caveat = " An earlier step can make several rows of it, and the others may be loaded." * is_split
    if drop["fate"] == "filtered":
        message = f'Filtered out by the step "{step}".' if step in types else f"{step}."
        return RowFate(fate="filtered", message=message + caveat, step=step, **told)
    twin = None if drop["twin_file"] else drop["twin_row"]
    other = (
        f"row {drop['twin_row']}{' of another input' if drop['twin_file'] else ''}"
        if drop["twin_row"]
        else "another row"
    )
    message = f'Left out by the step "{step}" as a duplicate of {other}.{caveat}'
    return RowFate(fate="duplicate", message=message, step=step, duplicate_of=twin, **told)


def _reached(definition: Definition, closed: Collection[str]) -> set[str]:
    """The steps that a row of the delivery gets through. One that a branch drops may load by another."""
    reached = {next(step.name for step in definition.steps if step.type == "read")}
    for step in definition.steps:
        inputs = step.inputs[:1] if steps[step.type].only_consults_other_inputs else step.inputs
        if step.name not in closed and not reached.isdisjoint(inputs):
            reached.add(step.name)
    return reached


def _reaches_a_load(definition: Definition, closed: Collection[str]) -> bool:
    reached = _reached(definition, closed)
    return any(name in reached and not load.is_stage for name, load in definition.options_of(LoadOptions).items())
