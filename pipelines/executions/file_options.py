"""How an execution reads its files: the version's options, and what the pipeline has learnt since."""

from collections.abc import Callable, Mapping

from connectors.formats.base import FileTable, ReadOptions
from connectors.formats.guessing import Hints
from pipelines.engine.steps.map import MapOptions
from pipelines.models import Execution, Version

ENCODING = "(encoding)"
"""The delivery's code page is pinned like a column's spelling, under this name."""


def for_loading(execution: Execution, step: str) -> ReadOptions:
    if execution.parent:
        return as_read(execution.root, step)
    version = execution.version
    hints = Hints(execution.pipeline.pinned_formats.get(_pin(version, step)), execution.answers, must_be_sure=True)
    loaded = version.executions.filter(status=Execution.Status.SUCCEEDED, report__counts__rowsRead__gt=0)
    return _informed(version, step, hints, lambda: loaded.order_by("-number").first())


def as_read(execution: Execution, step: str | None = None, version: Version | None = None) -> ReadOptions:
    """Gives the same cells again, whatever has been learnt since. By default of the delivery, in its own version."""
    version = version or execution.version
    step = step or next(iter(version.reads))
    settled = (execution.report or {}).get("spellings", {}).get(_pin(version, step))
    own = execution if execution.version_id == version.pk else None
    return _informed(version, step, Hints(settled, execution.answers), lambda: own)


def settled_code_pages(version: Version, sources: Mapping[str, FileTable]) -> dict[str, str]:
    return {_pin(version, step): settled for step, table in sources.items() if (settled := table.guesser.settled)}


def _pin(version: Version, step: str) -> str:
    return ENCODING if step == next(iter(version.reads)) else f"(encoding of {step})"


def _informed(version: Version, step: str, hints: Hints, example: Callable[[], Execution | None]) -> ReadOptions:
    options = version.reads[step].file
    expected = options.expected_columns or _columns_in(example(), step) or _mapped_columns(version, step)
    return options.model_copy(update={"expected_columns": expected}).with_hints(hints)


def _columns_in(execution: Execution | None, step: str) -> list[str]:
    if execution is None:
        return []
    sources = dict(zip(execution.version.reads, (execution.report or {}).get("sources", ()), strict=False))
    return list(sources[step]["columns"]) if step in sources else []


def _mapped_columns(version: Version, step: str) -> list[str]:
    following = (each.options for each in version.parsed_definition.steps if each.inputs == [step])
    mappings = (mapping for options in following if isinstance(options, MapOptions) for mapping in options.mappings)
    return [mapping.source for mapping in mappings if mapping.source]
