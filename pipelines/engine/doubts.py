"""Holding a delivery whose file can be read in several ways, each of which is offered as a repair."""

from collections.abc import Iterable, Mapping
from typing import Any

from config.core.errors import ReviewNeeded
from config.core.words import quoted
from connectors.formats.base import FileTable
from pipelines.engine.attempt import Attempt
from pipelines.engine.fates import Fate
from pipelines.engine.report import Reading, Repair

_MOST_SHEETS_OFFERED = 24


class ReadingInDoubt(ReviewNeeded):
    def __init__(self, code: str, cause: str, fix: str, readings: Mapping[str, dict[str, Any]]) -> None:
        super().__init__(code, cause, fix)
        self.repair = Repair(readings=[Reading(label=label, file_options=each) for label, each in readings.items()])


def require_chosen_sheet(table: FileTable) -> None:
    """They may be further months, or last week's copy."""
    if alike := table.alike_sheets:
        sheets = [*filter(None, [table.sheet]), *alike][:_MOST_SHEETS_OFFERED]
        raise ReadingInDoubt(
            "several_sheets",
            f'Nothing was loaded: "{table.name}" has rows with the same columns in several places: {quoted(sheets)}.',
            "Choose whether to read all of them, or which one.",
            {"Read all of them": {"allSheets": True}} | {f"Only “{sheet}”": {"sheet": sheet} for sheet in sheets},
        )


def unread_notes(tables: Iterable[FileTable]) -> list[str]:
    return [f'Not read from "{table.name}": {quoted(table.unread)}.' for table in tables if table.unread]


def require_settled_totals(attempt: Attempt) -> None:
    """A row that a person has fixed is a record. Only the first source's file options can be repaired."""
    environment = attempt.environment
    harmless = {Fate.FILTERED, Fate.REJECTED} if environment.good_rows_only else {Fate.FILTERED}
    for mark, objection in {"subtotal": _subtotals, "doubtful": _doubtful_totals}.items():
        for file, row, place in attempt.totals[mark] if environment.only_rows is None else ():
            if attempt.fates.of(file, row) in harmless:
                continue
            if not file:
                raise objection(place)
            attempt.warnings.append(f'In "{attempt.tables[file].table.name}", row {place} may be a line of totals.')


def _subtotals(place: str) -> ReadingInDoubt:
    return ReadingInDoubt(
        "subtotals",
        f"Nothing was loaded: row {place} is the last of several subtotals, which would be loaded as records.",
        "Leave them out with a row filter, or send the file without them.",
        {"Load totals like any row": {"totals": "load"}},
    )


def _doubtful_totals(place: str) -> ReadingInDoubt:
    return ReadingInDoubt(
        "doubtful_totals",
        f"Nothing was loaded: row {place} looks like a line of totals, but could be a record.",
        "Say which it is.",
        {"It is a line of totals": {"totals": "leave_out"}, "It is a record": {"totals": "only_certain"}},
    )


def totals_note(attempt: Attempt) -> str:
    rows = [place for *_, place in attempt.totals["certain"]]
    if rows[1:]:
        more = " and more" if rows[8:] else ""
        return f" Rows {', '.join(rows[:8])}{more} are totals or notes under them, and were left out."
    return f" Row {rows[0]} is a line of totals, and was left out." if rows else ""
