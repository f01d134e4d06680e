"""A draft's sample. It is read once and kept, so that each change of the mapping does not parse the file again."""

import io
from dataclasses import asdict
from typing import Any

import polars as pl
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from config.core.errors import HeadraceError
from config.web.storage import delete_after_commit, local_path, replace_file
from connectors.formats.base import ReadOptions
from connectors.formats.guessing import Hints
from connectors.formats.limits import MB
from pipelines.executions.file_options import ENCODING
from pipelines.intake.deliveries import StoredFile
from pipelines.models import Draft
from pipelines.samples import AboutFile, Sample, read_sample
from pipelines.wizard import drafts

# Counting the rows of a larger file would keep the person waiting.
_LARGEST_COUNTED_BYTES = 32 * MB


def file_of(draft: Draft) -> StoredFile | None:
    if delivery := draft.delivery:
        return StoredFile(delivery.file_name, delivery.stored_as, delivery.size, delivery.sha256)
    return StoredFile(**draft.upload) if draft.upload else None


def use_file(draft: Draft, file: StoredFile | None, fetched_by: Any = None) -> None:
    """`fetched_by` is what was asked of the input, unless a person uploaded the file."""
    if draft.upload:
        delete_after_commit(draft.upload["stored_as"])
    draft.upload, draft.delivery, draft.pending_fixes = file and asdict(file), None, {}
    draft.state["fetched_by"] = fetched_by
    drafts.update(draft)


def is_large(draft: Draft) -> bool:
    file = file_of(draft)
    return file is not None and file.size > _LARGEST_COUNTED_BYTES


def read_options(draft: Draft) -> ReadOptions:
    """Columns that were mapped before this file came help to find its header."""
    earlier = draft.state.get("edits") or (draft.document if "mappings" in draft.parsed_setup.fixed else {})
    mapped = [mapping["source"] for mapping in earlier.get("mappings", ()) if "source" in mapping]
    options = ReadOptions.parse((draft.document.get("fileOptions") or {}) | {"expectedColumns": mapped})
    return options.with_hints(Hints(draft.pipeline.pinned_formats.get(ENCODING) if draft.pipeline else None))


def readable_sample(draft: Draft) -> Sample | None:
    try:
        return sample_of(draft)
    except HeadraceError:
        return None


def sample_of(draft: Draft) -> Sample | None:
    """Raises a HeadraceError where the file cannot be read with the draft's options."""
    if (file := file_of(draft)) is None:
        return None
    size = draft.parsed_setup.sample_size
    recipe = [file.stored_as, draft.document.get("fileOptions"), size]
    if draft.state.get("sample", {}).get("recipe") == recipe and default_storage.exists(draft.sample_path):
        with default_storage.open(draft.sample_path) as kept:
            return Sample(AboutFile.model_validate(draft.state["sample"]["about"]), pl.read_ipc_stream(kept.read()))
    with local_path(file.stored_as) as path:
        sample = read_sample(path, file.file_name, read_options(draft), size, not is_large(draft))
    sample.frame.write_ipc_stream(content := io.BytesIO(), compat_level=pl.CompatLevel.oldest())
    replace_file(draft.sample_path, ContentFile(content.getvalue()))
    draft.state["sample"] = {"recipe": recipe, "about": sample.about.as_json()}
    draft.save(update_fields=["state"])
    return sample
