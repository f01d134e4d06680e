"""Accepting a repair: a new version, and another run for each delivery that waited for it."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import Max
from pydantic import Field

from config.access.actors import Actor
from config.core.errors import Conflict, Invalid
from config.core.options import Options
from pipelines.corrections.rules import rename_column
from pipelines.dialects.mapped import fixes_columns
from pipelines.drift.keeping import remember
from pipelines.drift.proposing import awaiting_repair
from pipelines.drift.rewriting import has_own_mappings, keyed_anew, repaired
from pipelines.engine.report import Repair
from pipelines.executions import reviewing
from pipelines.executions.queueing import lock_unpaused
from pipelines.models import Execution, Pipeline
from pipelines.saving import change_pipeline
from pipelines.templating.enforcing import fixed_fields

Status = Execution.Status


class Acceptance(Options):
    columns: dict[str, str | None] = Field(
        {}, description="By lost column, one of the candidates, or null for none. By default, the proposed one."
    )
    file_options: dict[str, Any] | None = Field(None, description="Those of one of the repair's readings.")


@dataclass
class Waiting:
    """The deliveries that a repair is for, in order of arrival."""

    replayed: list[Execution] = field(default_factory=list)
    superseded: list[Execution] = field(default_factory=list)
    """A newer delivery has been loaded, which may well be the same data sent again. A person decides on each."""


def open_repair(execution: Execution) -> Repair | None:
    report = execution.parsed_report
    if not report or not report.repair or execution.status != Status.NEEDS_REVIEW or reviewing.successor_of(execution):
        return None
    return report.repair


def may_accept(actor: Actor, pipeline: Pipeline, repair: Repair) -> bool:
    is_bound = not actor.is_staff and fixes_columns(pipeline.template)
    if repair.readings:
        is_bound = "fileOptions" in fixed_fields(pipeline.template)
    return {"edit", "fix"} <= actor.rights and actor.template_id in (None, pipeline.template_id) and not is_bound


@transaction.atomic
def accept(actor: Actor, execution: Execution, wanted: Acceptance) -> list[Execution]:
    """Gives the new executions, in the order in which they run."""
    actor.require("edit")
    actor.require("fix")
    pipeline = execution.pipeline
    lock_unpaused(pipeline)
    execution.refresh_from_db(fields=["status", "report"])
    if successor := reviewing.successor_of(execution):
        raise Conflict("taken_over", f"Execution {successor.number} has taken this delivery over.")
    if (repair := open_repair(execution)) is None:
        raise Conflict("no_repair", "This execution waits for no repair.")
    if repair.readings:
        _save_reading(actor, pipeline, repair, wanted)
    else:
        headers = _chosen_headers(repair, wanted)
        _save(actor, pipeline, headers, {each.column: each.proposed for each in repair.spellings})
    queued = list(pipeline.executions.filter(status=Status.QUEUED, attempts=0, parent=None).order_by("number"))
    replays = [reviewing.retry(actor, each, reviewing.Retry()) for each in waiting_for(execution, repair).replayed]
    _move_behind(pipeline, queued, replays)
    return replays


def waiting_for(execution: Execution, repair: Repair) -> Waiting:
    own = execution.pipeline.executions.filter(parent=None)
    loaded = own.filter(status=Status.SUCCEEDED, developer_mode=False, report__counts__rowsRead__gt=0)
    newest = loaded.aggregate(at=Max("delivery__created_at"))["at"]
    waiting = Waiting()
    for each in awaiting_repair(execution.pipeline).select_related("delivery"):
        assert each.delivery and each.report
        if each == execution:
            waiting.replayed.append(each)
        elif _troubles(Repair.model_validate(each.report["repair"])) & _troubles(repair) and not each.is_expired:
            is_superseded = newest and each.delivery.created_at < newest
            (waiting.superseded if is_superseded else waiting.replayed).append(each)
    return waiting


def _troubles(repair: Repair) -> set[tuple[str, str | None]]:
    return {
        *((each.column, None) for each in repair.columns),
        *((each.column, each.proposed) for each in repair.spellings),
        *(("", option) for each in repair.readings for option in each.file_options),
    }


def _save_reading(actor: Actor, pipeline: Pipeline, repair: Repair, wanted: Acceptance) -> None:
    if wanted.file_options is None or wanted.file_options not in [each.file_options for each in repair.readings]:
        raise Invalid.at("fileOptions", "Choose those of one of the repair's readings.")
    before = pipeline.version.document.get("fileOptions") or {}
    remember(pipeline, "fileOptions", wanted.file_options)
    change_pipeline(actor, pipeline, {"fileOptions": before | wanted.file_options})


def _chosen_headers(repair: Repair, wanted: Acceptance) -> dict[str, str]:
    proposed = {each.column: each.proposed for each in repair.columns}
    offered = {None, *(each.header for each in repair.candidates)}
    for column, header in wanted.columns.items():
        if column not in proposed or header not in offered:
            raise Invalid.at(f"columns.{column}", "The repair did not offer this choice.")
    chosen = {column: header for column, header in (proposed | wanted.columns).items() if header}
    if len(set(chosen.values())) < len(chosen):
        raise Invalid.at("columns", "One column of the file cannot stand for two. Choose another for one of them.")
    if proposed and not chosen:
        raise Invalid.at("columns", "Choose the column of the file that stands for the lost one.")
    return chosen


def _save(actor: Actor, pipeline: Pipeline, headers: dict[str, str], spellings: dict[str, str]) -> None:
    if has_own_mappings(pipeline):  # Another repair may have been accepted since this one was proposed.
        renames = pipeline.version.first_read.renamed_columns
        names = {earlier: name for name, others in renames.items() for earlier in others}
        headers = {name: new for old, new in headers.items() if (name := names.get(old, old)) != new}
    renamed = headers if has_own_mappings(pipeline) else {}
    # Saving unpins a column whose mapping has changed, but this is still the same column.
    pinned = keyed_anew(pipeline.pinned_formats, renamed)
    remember(pipeline, "renamedColumns", headers)
    remember(pipeline, "formats", spellings)
    change_pipeline(actor, pipeline, repaired(pipeline, headers, spellings))
    pipeline.pinned_formats = pinned | {column: spellings[column] for column in spellings.keys() & pinned.keys()}
    pipeline.save(update_fields=["pinned_formats"])
    # By way of other names, since two columns may have swapped theirs.
    passing = {old: uuid.uuid4().hex for old in headers}
    for old, new in [*passing.items(), *((passing[old], new) for old, new in headers.items())]:
        rename_column(pipeline, old, new)


def _move_behind(pipeline: Pipeline, queued: list[Execution], replays: list[Execution]) -> None:
    """What has arrived but not begun needs the repair too, and must not overtake the older deliveries."""
    for number, each in enumerate(queued, replays[-1].number + 1):
        pipeline.executions.filter(pk=each.pk).update(number=number, version=pipeline.version)
