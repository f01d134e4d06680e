"""Two columns whose names have changed places while their values have stayed.

The last execution's header shows whether two names have moved so. Only then are any rows compared.
"""

from collections.abc import Iterator

import polars as pl

from config.core.sources import Table
from connectors.formats.sample import take_sample
from pipelines.dialects.mapped import MappedPipeline
from pipelines.drift.proposing import ROWS_COMPARED, first_cells, source_of
from pipelines.drift.resemblance import Comparison
from pipelines.drift.rewriting import has_own_mappings
from pipelines.engine.renaming import respelt
from pipelines.engine.report import Candidate, LostColumn, Repair, Report, SourceSummary
from pipelines.engine.steps.map import find_column
from pipelines.executions import guards
from pipelines.models import Execution


def held_for_swap(execution: Execution, table: Table, last: Execution) -> Report | None:
    if not (earlier := source_of(last)) or earlier.columns == table.columns:
        return None
    headers = {name: header for name in earlier.columns if (header := respelt(name, table.columns))}
    pairs = list(_changing_places(earlier, headers, table.columns))
    pairs = [pair for pair in pairs if _targets(execution, pair) == _targets(last, pair)]
    if not pairs or guards.is_waived(execution, guards.SWAPPED):
        return None
    if not (before := first_cells(last)).height:
        return None
    rows = take_sample(table, ROWS_COMPARED, count=False).frame
    comparison = Comparison(before, pl.DataFrame({name: rows[header] for name, header in headers.items()}))
    if not (swapped := [pair for pair in pairs if comparison.are_swapped(*pair)]):
        return None
    repair = _repair(execution, comparison, dict([*swapped, *(pair[::-1] for pair in swapped)]), headers)
    names = ", and ".join(f'"{one}" and "{other}"' for one, other in swapped)
    message = (
        f"Nothing was loaded: {names} have swapped their names, so each has the values that the other had."
        f" {'Accept this repair, or correct' if repair else 'Correct'} the file. Or confirm that the names are right."
    )
    return Report(status="needs_review", code=guards.SWAPPED, message=message, repair=repair)


def _changing_places(earlier: SourceSummary, headers: dict[str, str], columns: list[str]) -> Iterator[tuple[str, str]]:
    """`headers` are today's, by the earlier ones."""
    places = {header: place for place, header in enumerate(columns)}
    successors = dict(zip(headers, sorted(headers, key=lambda name: places[headers[name]]), strict=True))
    for one, other in successors.items():
        if one < other and successors[other] == one and not {one, other}.isdisjoint(earlier.written):
            yield one, other


def _targets(execution: Execution, pair: tuple[str, str]) -> set[tuple[str, str]]:
    """Where these differ, somebody has seen to the swap already."""
    mappings = execution.version.document.get("mappings", ())
    return {(name, each["target"]) for each in mappings if (name := respelt(each.get("source", ""), pair))}


def _repair(
    execution: Execution, comparison: Comparison, partners: dict[str, str], headers: dict[str, str]
) -> Repair | None:
    if not has_own_mappings(execution.pipeline):
        return None
    used, reason = MappedPipeline.parse(execution.version.document).used_columns, "it has this column's values"
    columns = [
        LostColumn(column=own, examples=comparison.old[name].examples, proposed=headers[partner], reason=reason)
        for name, partner in partners.items()
        if (own := find_column(name, used))
    ]
    candidates = [Candidate(header=headers[name], examples=comparison.new[name].examples) for name in partners]
    return Repair(columns=columns, candidates=candidates) if columns else None
