"""The step that reads the delivery, which carries a pipeline's repairs."""

from collections.abc import Mapping
from typing import Any

from connectors.formats.base import ReadOptions as FileOptions
from pipelines.engine.definition import Definition
from pipelines.engine.renaming import with_rename
from pipelines.engine.steps.read import ReadOptions


def first_read(definition: Definition) -> ReadOptions:
    return next(iter(definition.options_of(ReadOptions).values()))


def _with_first_read(definition: Definition, **changes: Any) -> Definition:
    first = first_read(definition)
    options = {"options": first.model_copy(update=changes)}
    steps = [step.model_copy(update=options) if step.options is first else step for step in definition.steps]
    return definition.model_copy(update={"steps": steps})


def with_repairs(
    definition: Definition, renames: dict[str, list[str]], formats: dict[str, str], file: FileOptions | None = None
) -> Definition:
    read = first_read(definition)
    stated = file.model_dump(exclude_defaults=True) if file else {}
    return _with_first_read(
        definition,
        renamed_columns=read.renamed_columns | renames,
        formats=read.formats | formats,
        file=FileOptions.model_validate(read.file.model_dump() | stated),
    )


def reading_as(definition: Definition, headers: Mapping[str, str]) -> Definition:
    """`headers` are by the name that they are to be read as."""
    renames = first_read(definition).renamed_columns
    for name, header in headers.items():
        renames = with_rename(renames, name, [header])
    return _with_first_read(definition, renamed_columns=renames)
