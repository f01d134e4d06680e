"""What a person can decide about an execution that did not load, or did not load everything."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction
from pydantic import Field

from config.access.actors import Actor
from config.core.errors import Conflict, Invalid
from config.core.options import Options
from pipelines.engine.fixes import Fixes
from pipelines.executions import guards
from pipelines.executions.endings import what_stays
from pipelines.executions.queueing import enqueue, enqueue_fetch, latest_delivery, lock_unpaused, taken_by
from pipelines.models import Execution, Pipeline
from pipelines.variables import uses_last_success

Status = Execution.Status


class Decision(Options):
    fixes: Fixes | None = Field(None, description="Hand edits. By default, those made so far.")
    confirm_older: bool = Field(False, description="Load it although a newer delivery has been loaded.")


class Retry(Decision):
    answers: dict[str, str] = Field({}, description="By the `column` of each question, one of its choices.")
    good_rows_only: bool = Field(False, description="Load the good rows, whatever the error threshold.")
    confirm_shrinking: bool = Field(False, description="Load it although that removes most of the stored rows.")
    confirm_repeat: bool = Field(False, description="Append it although its rows have been loaded before.")
    confirm_cut: bool = Field(False, description="Load it although it, or the file before it, seems to be cut off.")
    confirm_swap: bool = Field(False, description="Load it although two columns seem to have swapped their names.")


def successor_of(execution: Execution) -> Execution | None:
    """The execution that took this one's rows over. Decisions are made on the last of a line."""
    if execution.delivery is None:
        return None
    if execution.status == Status.SUCCEEDED:
        return execution.children.exclude(status=Status.CANCELLED).order_by("-number").first()
    later = execution.pipeline.executions.filter(delivery=execution.delivery, parent=execution.parent_id)
    return later.filter(number__gt=execution.number).order_by("-number").first()


def run_again(executions: Iterable[Execution]) -> set[str]:
    """The ids of those that did not load, and no longer wait for anybody."""
    stopped = (each for each in executions if each.status in (Status.NEEDS_REVIEW, Status.FAILED))
    return {each.pk for each in stopped if successor_of(each)}


@transaction.atomic
def retry(actor: Actor, execution: Execution, wanted: Retry) -> Execution:
    """The same delivery through the pipeline as it is now."""
    pipeline = execution.pipeline
    lock_unpaused(pipeline)
    execution.refresh_from_db()
    if execution.can_fetch_again:
        return _fetch_again(actor, execution)
    if execution.delivery is None:
        raise Conflict("no_delivery", "This execution had no delivery.")
    if earlier := taken_by(pipeline, execution.delivery, execution.parent):
        state = "is taking" if earlier.is_unfinished else "has loaded"
        raise Conflict("already_loaded", f"Execution {earlier.number} {state} this delivery.")
    execution.require_kept()
    _check_answers(execution, wanted.answers)
    return enqueue_retry(actor.name, execution, wanted)


def enqueue_retry(created_by: str, execution: Execution, wanted: Retry, **more: Any) -> Execution:
    """The caller holds the pipeline's lock, and has made sure that the delivery is not loaded."""
    pipeline = execution.pipeline
    version = execution.version if execution.parent else pipeline.version
    # What was said of this delivery's spellings holds until the pipeline changes.
    answers = (execution.answers if version == execution.version else {}) | wanted.answers
    if version.sheets == execution.version.sheets or wanted.fixes:
        more = {"fixes": _fixes(execution, wanted, execution.parent), "correction": execution.correction} | more
    return enqueue(
        pipeline,
        execution.delivery,
        Execution.Trigger.FIX if execution.parent else Execution.Trigger.RETRY,
        created_by,
        version=version,
        parent=execution.parent,
        resolved_at=execution.resolved_at,
        answers=answers,
        good_rows_only=wanted.good_rows_only or (execution.good_rows_only and _only_stalled(execution)),
        confirmed=guards.confirmed_after(execution, version, wanted),
        **more,
    )


def _fetch_again(actor: Actor, execution: Execution) -> Execution:
    """For the time that it asked for, so that a retry tomorrow still gets the day that it missed."""
    pipeline = execution.pipeline
    if not pipeline.input_connector.is_fetched:
        raise Conflict("no_delivery", "The pipeline's input is no longer one that is fetched.")
    Execution.unscoped.filter(pk=execution.pk).update(fetches=False)
    if uses_last_success(pipeline.version.first_read.request, pipeline.version.variables):
        return enqueue_fetch(pipeline, Execution.Trigger.REQUEST, actor.name)  # It catches up by itself.
    return enqueue(pipeline, None, Execution.Trigger.RETRY, actor.name, fetches=True, resolved_at=execution.resolved_at)


@transaction.atomic
def run_now(actor: Actor, pipeline: Pipeline) -> Execution:
    """Fetch what is new. Or run the latest delivery, with the edits made so far, unless it is loaded or discarded."""
    lock_unpaused(pipeline)
    if pipeline.input_connector.is_fetched:
        return enqueue_fetch(pipeline, Execution.Trigger.REQUEST, actor.name)
    if (delivery := latest_delivery(pipeline)) and delivery.expired_at:
        delivery = None
    last = pipeline.executions.filter(delivery=delivery, parent=None).order_by("-number").first() if delivery else None
    if delivery is None or last is None:
        return enqueue(pipeline, delivery, Execution.Trigger.REQUEST, actor.name)
    if last.is_unfinished:
        return last
    if last.status == Status.CANCELLED or taken_by(pipeline, delivery):
        return enqueue(pipeline, None, Execution.Trigger.REQUEST, actor.name)
    return retry(actor, last, Retry())


@transaction.atomic
def load_fixed_rows(actor: Actor, execution: Execution, wanted: Decision) -> Execution:
    """The rows that a successful execution rejected, as a child execution. What is still bad waits in the child."""
    lock_unpaused(execution.pipeline)
    execution.refresh_from_db()
    execution.require_kept()
    if execution.status != Status.SUCCEEDED or not execution.is_fixable or not execution.delivery:
        cause = "Rejected rows load this way only after a success, with one load, and outside developer mode."
        raise Conflict("nothing_to_fix", cause)
    if earlier := taken_by(execution.pipeline, execution.delivery, execution):
        raise Conflict("already_loaded", f"Execution {earlier.number} has taken these rows.")
    return enqueue_child(actor.name, execution, wanted)


def enqueue_child(created_by: str, execution: Execution, wanted: Decision, **more: Any) -> Execution:
    """The caller holds the pipeline's lock, and has made sure that no other has taken the rows."""
    report = execution.parsed_report
    assert report
    more = {"fixes": _fixes(execution, wanted, execution)} | more
    return enqueue(
        execution.pipeline,
        execution.delivery,
        Execution.Trigger.FIX,
        created_by,
        version=execution.version,
        parent=execution,
        resolved_at=execution.resolved_at,
        variables=execution.variables,
        answers=execution.answers | report.spellings,
        good_rows_only=True,
        confirmed=guards.confirmed_after(execution, execution.version, wanted),
        **more,
    )


def discard(actor: Actor, execution: Execution) -> None:
    if successor := successor_of(execution):
        raise Conflict("taken_over", f"Execution {successor.number} has taken this delivery over.")
    waiting = Execution.unscoped.filter(pk=execution.pk, status__in=[Status.NEEDS_REVIEW, Status.FAILED])
    outcome = what_stays(execution) if execution.status == Status.FAILED else "Nothing was loaded."
    if not waiting.update(status=Status.CANCELLED, message=f"Discarded by {actor.name}. {outcome}"):
        raise Conflict("not_waiting", "Only an execution that failed or awaits review can be discarded.")
    execution.refresh_from_db()


def _only_stalled(execution: Execution) -> bool:
    """It stopped for a reason other than its rows, so the choice to load the good ones still stands."""
    is_about_others = execution.status == Status.FAILED or (execution.report or {}).get("code") == guards.SHRINKS
    return bool(execution.parent_id) or not execution.counts.rows_rejected or is_about_others


def _fixes(execution: Execution, wanted: Decision, parent: Execution | None) -> dict[str, Any]:
    fixes: dict[str, Any] = execution.pending_fixes
    if wanted.fixes:
        if wanted.fixes.added_rows:
            raise Invalid.at("fixes.addedRows", "Rows are added only in a file of corrected rows.")
        # A child's edits go on top of those that the loaded rows had, which its own child must see again.
        beneath = parent.fixes if parent else {}
        fixes = {name: [*beneath.get(name, ()), *edits] for name, edits in wanted.fixes.as_json().items()}
        if added := execution.pending_fixes.get("addedRows"):  # No file has them, so these edits are all there is.
            theirs = [cell for cell in execution.pending_fixes["cells"] if cell["row"] >= added[0]]
            fixes |= {"addedRows": added, "cells": theirs + fixes["cells"]}
    return fixes


def _check_answers(execution: Execution, answers: Mapping[str, str]) -> None:
    report = execution.parsed_report
    choices = {question.column: question.choices for question in report.questions} if report else {}
    for column, spelling in answers.items():
        if spelling not in choices.get(column, ()):
            raise Invalid.at(f"answers.{column}", "The execution did not offer this choice.")
