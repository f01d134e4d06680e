"""The table that a load would create, learnt by starting the engine and stopping it there."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import polars as pl

from config.core.destinations import Target
from config.core.errors import HeadraceError
from config.core.sources import ROW, Table
from config.web.storage import delete_after_commit, local_path
from connectors.formats.reading import open_table
from pipelines.engine.environment import Environment
from pipelines.engine.load_settings import LoadOptions
from pipelines.engine.preview import FrameTable
from pipelines.engine.runner import execute
from pipelines.engine.steps.filter import FilterOptions
from pipelines.engine.steps.read import ReadOptions
from pipelines.fetching.sampling import fetch_sample
from pipelines.models import Pipeline

_SAMPLE_ROWS = 1000


@dataclass
class _Opened(Exception):
    target: Target


class _Stopper:
    """Destination and transaction in one."""

    @contextmanager
    def begin(self, execution_id: str, ledger_schema: str | None) -> Iterator["_Stopper"]:
        yield self

    def receipt(self) -> None:
        return None

    def open_table(self, target: Target) -> NoReturn:
        raise _Opened(target)

    def commit(self, receipt: str) -> None:
        pass


def target_of(pipeline: Pipeline, load: LoadOptions) -> Target:
    definition = pipeline.version.parsed_definition
    # The other loads pass their rows on as they are.
    steps = [
        step.model_copy(update={"type": "filter", "options": FilterOptions(filters=[])})
        if isinstance(step.options, LoadOptions) and step.options != load
        else step
        for step in definition.steps
    ]
    with ExitStack() as stack:
        sources = {name: _sample(pipeline, read, stack) for name, read in pipeline.version.reads.items()}
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = Environment("columns", sources, {load.connector: _Stopper()}, folder)
        try:
            report = execute(definition.model_copy(update={"steps": steps}), environment)
        except _Opened as opened:
            return opened.target
    raise HeadraceError(report.code, report.message)


def _sample(pipeline: Pipeline, read: ReadOptions, stack: ExitStack) -> Table:
    if pipeline.tdm_id:  # Its model says what comes out.
        columns = read.file.expected_columns
        return FrameTable("", columns, pl.DataFrame(schema=dict.fromkeys(columns, pl.String) | {ROW: pl.UInt32}))
    connector = pipeline.connectors.get(pk=read.connector)
    if read.request is not None:
        file = fetch_sample(connector, read.request, pipeline.version.variables, pipeline.time_zone.key, _SAMPLE_ROWS)
        stack.callback(delete_after_commit, file.stored_as)
        stored_as, name = file.stored_as, file.file_name
    elif delivery := connector.deliveries.filter(corrects="").order_by("-number").first():
        stored_as, name = delivery.stored_as, delivery.file_name
    else:
        cause = "The pipeline takes its columns from its files, and none has arrived."
        raise HeadraceError("columns_unknown", cause, "Pause it, send one, and ask again.")
    return stack.enter_context(open_table(stack.enter_context(local_path(stored_as)), name, read.file))
