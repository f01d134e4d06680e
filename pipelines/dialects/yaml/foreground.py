"""Running a file without storing it."""

import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl
from django.utils import timezone

from config.access.actors import Actor
from config.access.customers import owner_for
from config.core.csv_writing import csv_blocks
from config.core.errors import HeadraceError
from connectors.formats.base import FileTable
from connectors.formats.guessing import Hints
from connectors.formats.reading import open_stack, open_table
from connectors.formats.stacking import FILE_COLUMN, ROW_COLUMN
from connectors.kinds.fetches import Arrival, Fetch
from pipelines.dialects.base import Resolver
from pipelines.dialects.yaml.graph import Graph
from pipelines.dialects.yaml.server_places import ServerPlaces
from pipelines.dialects.yaml.text import YamlText
from pipelines.engine import records
from pipelines.engine.doubts import ReadingInDoubt, require_chosen_sheet, unread_notes
from pipelines.engine.environment import Environment
from pipelines.engine.first_read import with_repairs
from pipelines.engine.load_settings import LoadOptions
from pipelines.engine.report import Report, SourceSummary
from pipelines.engine.runner import execute, stopped
from pipelines.engine.steps.read import ReadOptions
from pipelines.executions.file_options import ENCODING
from pipelines.fetching.asking import pages_of
from pipelines.retention.erasing import fix_external_id, leave_trace, rejected_folder
from pipelines.variables import NEVER, resolve

_OPERATOR = Actor("run_pipeline", None)


class ForegroundRun:
    def __init__(self, text: str, env: Mapping[str, str], secrets: Mapping[str, str], customer_id: str | None) -> None:
        graph, self._customer = Graph(YamlText(text), env, secrets), owner_for(_OPERATOR, customer_id)
        outline = graph.outline
        self._places = ServerPlaces(Resolver(_OPERATOR, self._customer, variables=outline.variables))
        definition = graph.definition(self._places, outline.error_threshold)
        self._definition = with_repairs(definition, outline.renamed_columns, outline.formats, outline.file_options)
        self.name = outline.name
        zone = ZoneInfo(outline.schedule.timezone if outline.schedule else self._customer.timezone)
        self._variables = resolve(outline.variables, timezone.now().astimezone(zone), NEVER)
        self._pinned = outline.pinned_formats
        self._may_shrink = bool(outline.guards and not outline.guards.shrinking)
        self.quarantine: Path | None = None

    def execute(self, on_progress: Callable[[int, float], None], *, may_shrink: bool) -> Report:
        prefix, name = f"run_{self._customer.pk}_", uuid.uuid4().hex
        id, loads = prefix + name, self._definition.options_of(LoadOptions).values()
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            reads = self._definition.options_of(ReadOptions)
            sources = {name: self._source(name, read, stack) for name, read in reads.items()}
            try:
                require_chosen_sheet(next(iter(sources.values())))
            except ReadingInDoubt as doubt:
                return stopped(doubt)
            environment = Environment(
                execution_id=id,
                sources=sources,
                destinations={load.connector: self._places.opened(load.connector) for load in loads},
                folder=folder,
                customer=self._customer.external_id,
                variables=self._variables,
                pinned=self._pinned,
                ask=lambda id, request, more: pages_of(
                    self._places.opened(id), request, variables={**self._variables, **more}
                ),
                on_progress=on_progress,
                shrinking_confirmed=may_shrink or self._may_shrink,
            )
            fix_external_id(self._customer, loads)
            leave_trace(self._customer, loads, [prefix], is_running=True)
            stack.callback(leave_trace, self._customer, loads, [prefix], is_running=False)
            report = execute(self._definition, environment)
            if report.problems:
                self.quarantine = rejected_folder(self._customer.pk) / name
                _write_quarantine(folder, self.quarantine, report.sources)
        return report.model_copy(update={"warnings": [*report.warnings, *unread_notes(sources.values())]})

    def first_bad_cells(self, most: int) -> Iterator[str]:
        if self.quarantine:
            cells = pl.read_csv(self.quarantine / "bad-cells.csv", infer_schema=False, n_rows=most)
            for file, row, column, value, message in cells.iter_rows():
                yield f"{file}, row {row}{f', {column} = {(value or str())[:60]!r}' if column else ''}: {message}"

    def _source(self, step: str, read: ReadOptions, stack: ExitStack) -> FileTable:
        options = read.file.with_hints(Hints(self._pinned.get(ENCODING), must_be_sure=True))
        if files := self._places.local_files.get(read.connector):
            return stack.enter_context(open_stack(files, step, options))
        kind = self._places.opened(read.connector)
        if not kind.request_model:
            cause = f'The step "{step}" reads uploads, which only a stored pipeline gets.'
            raise HeadraceError("needs_import", cause, "Import the file, or read from a path.")
        folder, paths = Path(stack.enter_context(tempfile.TemporaryDirectory())), list[tuple[Path, str]]()
        (folder / "fetch").mkdir()
        with closing(
            kind.fetch(kind.request_model.parse(read.request or {}), Fetch(folder / "fetch", self._variables))
        ) as results:
            for result in results:
                if isinstance(result, Arrival):
                    paths.append((result.path.rename(folder / str(len(paths))), result.name))
                elif result.refusal:
                    raise result.refusal
        if len(paths) != 1:
            cause = f'The step "{step}" reads one file, and finds {len(paths)}.'
            raise HeadraceError("source_ambiguous", cause, 'Check what it asks for, or set "combine".')
        return stack.enter_context(open_table(*paths[0], options))


def _write_quarantine(folder: Path, target: Path, sources: list[SourceSummary]) -> None:
    """Each source's rejected rows as they arrived, and each bad cell at its place in its own file."""
    target.mkdir(parents=True)
    errors, places = pl.scan_parquet(folder / records.ERRORS), []
    for file, source in enumerate(sources) if (folder / records.REJECTED_ROWS).exists() else ():
        cells = {name: pl.col("cells").list.get(index) for index, name in enumerate(source.columns)}
        rows = pl.scan_parquet(folder / records.REJECTED_ROWS).filter(file=file)
        origin = {
            "name": cells.get(FILE_COLUMN, pl.lit(source.name)),
            "line": cells.get(ROW_COLUMN, pl.col("row").cast(pl.String)),
        }
        places.append(rows.select("file", "row", **origin))
        if rows.head(1).collect().height:
            _write_csv(rows.select(cell.alias(name) for name, cell in cells.items()), target / f"rows-{file + 1}.csv")
    nowhere = errors.select("file", "row", name=pl.lit(None, pl.String), line=pl.lit(None, pl.String)).clear()
    placed = errors.join(pl.concat([nowhere, *places]), on=["file", "row"], how="left", maintain_order="left")
    shown = placed.select(
        "column", "value", "message", file="name", row=pl.coalesce("line", pl.col("row").cast(pl.String))
    )
    _write_csv(shown.select("file", "row", "column", "value", "message"), target / "bad-cells.csv")


def _write_csv(rows: pl.LazyFrame, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(csv_blocks(rows.collect_batches(), for_spreadsheets=True))
