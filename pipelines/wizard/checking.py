"""Applying a draft's mapping to its sample, and to all rows of its file."""

import hashlib
import json
import tempfile
import time
from pathlib import Path

from django.db import transaction
from django.db.models import QuerySet

from config.celery import app
from config.core.errors import HeadraceError
from config.web.storage import local_path
from connectors.formats.reading import open_table
from pipelines.corrections.rules import fixes_for
from pipelines.dialects.mapped import Destination
from pipelines.engine.definition import Definition
from pipelines.engine.fixes import Fixes
from pipelines.engine.preview import FrameTable, Preview, dry_run, preview
from pipelines.engine.runner import stopped
from pipelines.models import Draft
from pipelines.samples import Sample
from pipelines.wizard import drafts, sampling
from tdm.columns import Column
from tdm.models import Tdm

_PROGRESS_SECONDS = 0.4
_SILENCE_SECONDS = 120


class _Superseded(Exception):
    """The draft has changed or is gone, so nobody waits for this check."""


def cleaning_of(draft: Draft, columns: list[Column]) -> Definition:
    """How rows are merged into the table makes no difference to how they are cleaned."""
    document = drafts.parsed(draft).model_copy(update={"developer_mode": False})
    return document.definition(columns, Destination(table_name="preview", mode="append"))


def preview_of(draft: Draft, columns: list[Column], sample: Sample) -> Preview | None:
    if not draft.document.get("mappings"):
        return None
    table = FrameTable(sample.about.name, sample.about.columns, sample.frame)
    return preview(cleaning_of(draft, columns), table, pinned(draft), fixes=fixes_of(draft, table.columns))


def fixes_of(draft: Draft, file_columns: list[str]) -> Fixes:
    """Its hand edits, over the rules of the pipeline that it edits."""
    return fixes_for(draft.pipeline, file_columns, Fixes.model_validate(draft.pending_fixes))


def recipe_of(draft: Draft, columns: list[Column]) -> str:
    """Equal recipes give equal rows, apart from the hand edits."""
    steps = cleaning_of(draft, columns).as_json()["steps"]
    rules = list(draft.pipeline.rules.values_list("pk", "column")) if draft.pipeline else []
    return hashlib.sha256(
        json.dumps([steps, rules, draft.upload, draft.delivery_id], sort_keys=True).encode()
    ).hexdigest()


def is_checked(draft: Draft, recipe: str, *, with_edits: bool) -> bool:
    """Or is being checked, by a worker that still shows signs of life."""
    alive = draft.report or time.time() < draft.checking.get("seen", 0) + _SILENCE_SECONDS
    has_edits = not with_edits or draft.checking.get("fixes") == draft.pending_fixes
    return bool(alive) and draft.checking.get("recipe") == recipe and has_edits


def start_check(draft: Draft, recipe: str, *, in_background: bool) -> None:
    now = time.time()
    draft.report, draft.checking = None, {"recipe": recipe, "fixes": draft.pending_fixes, "started": now, "seen": now}
    draft.save(update_fields=["report", "checking"])
    if in_background:
        transaction.on_commit(app.signature("pipelines.tasks.check_draft", args=[draft.pk]).delay, robust=True)
    else:
        check(draft.pk)
    draft.refresh_from_db()


def check(draft_id: str) -> None:
    draft = Draft.unscoped.filter(pk=draft_id).first()
    if draft is None or draft.report or not (file := sampling.file_of(draft)):
        return
    own: QuerySet[Draft] = Draft.unscoped.filter(pk=draft_id, checking__started=draft.checking["started"])
    noted = time.monotonic()

    def note_progress(rows: int, share: float) -> None:
        nonlocal noted
        if time.monotonic() > noted + _PROGRESS_SECONDS:
            noted = time.monotonic()
            if not own.update(checking=draft.checking | {"rows": rows, "share": share, "seen": time.time()}):
                raise _Superseded

    with tempfile.TemporaryDirectory() as name:
        try:
            definition = cleaning_of(draft, Tdm.unscoped.get(pk=draft.document["tdmId"]).parsed_columns())
            with (
                local_path(file.stored_as) as path,
                open_table(path, file.file_name, sampling.read_options(draft)) as table,
            ):
                fixes = fixes_for(draft.pipeline, table.columns, Fixes.model_validate(draft.checking["fixes"]))
                report = dry_run(
                    definition, table, Path(name), pinned=pinned(draft), fixes=fixes, on_progress=note_progress
                )
        except HeadraceError as error:
            report = stopped(error)
        except _Superseded:
            return
        if own.exists():
            draft.keep_records(Path(name))
            own.update(report=report.as_json())


def pinned(draft: Draft) -> dict[str, str]:
    return dict(draft.pipeline.pinned_formats) if draft.pipeline else {}
