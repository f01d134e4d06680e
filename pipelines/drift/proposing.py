"""The repair for a delivery that lacks columns. Earlier deliveries are read only here, so a usual load pays nothing."""

from contextlib import suppress

import polars as pl
from django.db.models import Exists, OuterRef, QuerySet

from config.core.errors import HeadraceError
from config.core.sources import Table
from config.core.words import quoted
from config.web.storage import local_path
from connectors.formats.sample import take_sample
from pipelines.dialects.mapped import MappedPipeline
from pipelines.drift.resemblance import Comparison
from pipelines.engine.renaming import find_header
from pipelines.engine.report import Candidate, LostColumn, Repair, SourceSummary
from pipelines.engine.steps.map import find_column
from pipelines.executions.file_options import as_read
from pipelines.models import Execution, Pipeline
from pipelines.samples import read_sample
from tdm.matching.suggest import Target
from tdm.types.base import Cells
from tdm.types.guess import guess_type

ROWS_COMPARED = 2000
_MOST_TOLD = 8
_MOST_COMPARED = 50
"""Columns, on either side. Beyond that it is another file rather than a changed one."""


class Change:
    """How a delivery's header differs from that of the last one loaded."""

    def __init__(self, execution: Execution, table: Table, source: SourceSummary, last: Execution | None) -> None:
        self._execution, self._table, self._last = execution, table, last
        version = execution.version
        self._document = MappedPipeline.parse(version.document) if version.dialect == MappedPipeline.dialect else None
        self._renames = version.first_read.renamed_columns
        self._names = {header: source.read_as.get(header, header) for header in source.columns}
        self._earlier = source_of(last)
        self._used = self._document.used_columns if self._document else []

    @property
    def free_headers(self) -> list[str]:
        """Those that a lost column could have."""
        if self._document is None:
            return self.new_headers if self._earlier else list(self._names)
        return [header for header, name in self._names.items() if not find_header(name, self._used, {})]

    @property
    def new_headers(self) -> list[str]:
        if self._earlier is None:
            return []
        # One whose repair has been taken out of the document is new again.
        present, read_as = list(self._names.values()), self._earlier.read_as
        unrepaired = {header for header, name in read_as.items() if not find_header(name, present, self._renames)}
        earlier = {*self._earlier.columns, *read_as.values()} - unrepaired | {*self._used}
        unknown = (header for header, name in self._names.items() if name not in earlier)
        return [header for header in unknown if not find_header(header, earlier, self._renames)]

    def lost(self, missed: list[str]) -> list[str]:
        """`missed` is what the first step to miss something has named."""
        present, earlier = set(self._names.values()), self._earlier
        if self._document:
            return [name for name in self._used if not find_column(name, list(present))]
        had = [earlier.read_as.get(header, header) for header in earlier.columns] if earlier else []
        if len(self._execution.version.reads) > 1:
            missed = [name for name in missed if find_column(name, had)]  # The others may be another source's.
        written = [earlier.read_as.get(header, header) for header in earlier.written] if earlier else []
        names = dict.fromkeys([*(find_column(name, had) or name for name in missed), *written])
        return [name for name in names if name not in present]

    def repair(self, lost: list[str]) -> Repair:
        frame = take_sample(self._table, ROWS_COMPARED, count=False).frame
        now = pl.DataFrame([frame[header] for header in self._names])
        before = self._earlier_cells(lost)
        comparison = Comparison(before, now)
        # A column that was there beside the lost one is not that one under a new name.
        headers = (self.new_headers if self._earlier else self.free_headers)[:_MOST_COMPARED]
        targets = {name: self._targets(name, before) for name in lost[:_MOST_COMPARED]}
        matches = comparison.matches(targets, headers) if headers else {}
        return Repair(
            columns=[
                LostColumn(
                    column=name,
                    examples=comparison.old[name].examples if name in comparison.old else [],
                    proposed=matches[name].header if name in matches else None,
                    reason=matches[name].reason if name in matches else "",
                )
                for name in lost
            ],
            candidates=[
                Candidate(header=header, examples=comparison.new[header].examples)
                for header in dict.fromkeys([*headers, *self.free_headers])
            ],
        )

    def _earlier_cells(self, lost: list[str]) -> pl.DataFrame:
        """Under the names that the columns have now, or that they are missed by."""
        cells = first_cells(self._last) if self._last else pl.DataFrame()
        names = {find_header(name, cells.columns, self._renames): name for name in (*self._names, *lost)}
        read_as = self._earlier.read_as if self._earlier else {}
        names |= {header: name for header, name in read_as.items() if name in lost}
        return pl.DataFrame({names.get(header, header): cells[header] for header in cells.columns})

    def _targets(self, name: str, before: pl.DataFrame) -> list[Target]:
        tdm, mappings = self._execution.pipeline.tdm, self._document.mappings if self._document else []
        keys = {mapping.target for mapping in mappings if mapping.source == name and not mapping.transformations}
        of_model = [
            Target(column.key, column.title, column.type, getattr(column.type_options, "options", ()))
            for column in (tdm.parsed_columns() if tdm else ())
            if column.key in keys
        ]
        if of_model:
            return [Target(name, name, of_model[0].type, of_model[0].options), *of_model]
        return [Target(name, name, guess_type(Cells(before[name])) if name in before else "string")]


def first_cells(execution: Execution) -> pl.DataFrame:
    """Without columns if its delivery is no longer kept."""
    if (delivery := execution.delivery) and not execution.is_expired:
        options = as_read(execution)
        # The file may expire meanwhile.
        with suppress(HeadraceError, OSError), local_path(delivery.stored_as) as path:
            return read_sample(path, delivery.file_name, options, ROWS_COMPARED, count=False).cells
    return pl.DataFrame()


def last_loaded(execution: Execution) -> Execution | None:
    loaded = execution.pipeline.executions.filter(
        status=Execution.Status.SUCCEEDED, parent=None, report__counts__rowsRead__gt=0
    )
    return loaded.order_by("-number").first()


def awaiting_repair(pipeline: Pipeline) -> QuerySet[Execution]:
    """In order of arrival."""
    own = pipeline.executions.filter(parent=None)
    later = own.filter(delivery=OuterRef("delivery"), number__gt=OuterRef("number"))
    stopped = own.filter(~Exists(later), status=Execution.Status.NEEDS_REVIEW, report__has_key="repair")
    return stopped.order_by("delivery__created_at", "delivery__number")


def source_of(execution: Execution | None) -> SourceSummary | None:
    sources = (execution.report or {}).get("sources") if execution else None
    return SourceSummary.model_validate(sources[0]) if sources else None


def described(repair: Repair, new_headers: list[str]) -> str:
    """In names alone, since a message is kept for longer than the values."""
    sentences = [f"Nothing was loaded: the delivery has no column {quoted(each.column for each in repair.columns)}."]
    proposed = [each for each in repair.columns if each.proposed]
    told, untold = proposed[:_MOST_TOLD], len(proposed[_MOST_TOLD:])
    sentences += [f'"{each.column}" seems to be called "{each.proposed}" now: {each.reason}.' for each in told]
    sentences += [f"The repair has a new name for {untold} more."] if untold else []
    if len(proposed) == len(repair.columns):
        return " ".join([*sentences, "Accept this repair, or correct the file and upload it again."])
    taken = {each.proposed for each in proposed}
    if others := [name for name in new_headers or [each.header for each in repair.candidates] if name not in taken]:
        unmatched = quoted(each.column for each in repair.columns if not each.proposed)
        which = "the new" if new_headers else "its other"
        sentences.append(f"None of {which} columns ({quoted(others)}) is clearly {unmatched}.")
    return " ".join([*sentences, "Choose another column, edit the pipeline, or correct the file and upload it again."])
