"""The fix grid's requests, for an execution and for the wizard alike."""

import re
from typing import Any

from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from config.web.pages import PageRequest, paged
from pipelines.engine.fixes import Fixes, Replacement
from pipelines.engine.renaming import find_header
from pipelines.engine.steps.read import ReadOptions
from pipelines.review import edits, keeping
from pipelines.review.problem_rows import Cell, ProblemRows, Row

_CELLS_PER_PAGE, _LEAST_ROWS, _MOST_ROWS = 800, 5, 25
_MOST_CELLS_RECOUNTED = 5000
_ROW_LISTS = {"drop": "dropped_rows", "accept": "accepted_rows"}


def is_edit(request: PageRequest) -> bool:
    return "row" in request.POST


def grid_context(request: PageRequest, problems: ProblemRows) -> dict[str, Any]:
    wanted = request.GET.get("group", "")
    groups = {str(place): group for place, group in enumerate(problems.groups)}
    group, shown = groups.get(wanted), _shown_columns(problems)
    size = max(_LEAST_ROWS, min(_MOST_ROWS, _CELLS_PER_PAGE // len(shown)))
    page = paged(request, range(group.cells if group else problems.report.counts.rows_rejected), size)
    return {
        "groups": groups,
        "group": wanted if group else "",
        "page": page,
        "titles": [name for name in problems.columns if name in shown],
        "rows": [
            _narrowed(row, shown) for row in problems.rows(problems.numbers(group, (page.number - 1) * size, size))
        ],
    } | _progress(problems)


def edit_row(request: PageRequest, problems: ProblemRows) -> HttpResponse:
    data, subject = request.POST, problems.subject
    numbers = [int(data["row"])] if re.fullmatch(r"[0-9]{1,9}", str(data["row"])) else []
    with transaction.atomic():
        subject.lock()
        if not (found := problems.rows(numbers)):
            raise Http404
        row, fixes = found[0], problems.fixes
        cells = {str(cell.place): cell for cell in row.cells}
        typed = {
            cell.column: data[f"cell-{place}"]
            for place, cell in cells.items()
            if _differs(data.get(f"cell-{place}"), cell)
        }
        fixes = edits.with_cells(fixes, row.number, {column: str(text) or None for column, text in typed.items()})
        if field := _ROW_LISTS.get(data.get("toggle", "")):
            fixes = edits.toggled(fixes, field, row.number)
        if alike := cells.get(data.get("alike") or data.get("keep", "")):
            # The button may have been pressed straight after typing, before that edit was saved.
            alike.value = str(typed[alike.column]) or None if alike.column in typed else alike.value
            fixes = _with_all_alike(problems, fixes, alike)
            if "keep" in data:
                keeping.keep(
                    request.actor, subject, Replacement(column=alike.column, old=alike.before, new=alike.value)
                )
        subject.pending_fixes = fixes.as_json()
        subject.save(update_fields=["pending_fixes"])
    if alike:
        return redirect(request.get_full_path())
    row = _narrowed(problems.rows(numbers)[0], _shown_columns(problems))
    return render(request, "review/_row_update.html", {"row": row} | _progress(problems))


def _progress(problems: ProblemRows) -> dict[str, int | None]:
    """The rows that are left are counted only where checking them all is quick."""
    made, rejected, left = edits.count(problems.fixes), problems.report.counts.rows_rejected, None
    if made and rejected * len(problems.columns) <= _MOST_CELLS_RECOUNTED:
        left = sum(row.state == "rejected" for row in problems.rows(problems.numbers(None, 0, rejected)))
    return {"edits": made, "left": left}


def _with_all_alike(problems: ProblemRows, fixes: Fixes, alike: Cell) -> Fixes:
    """Done a second time, it also takes along the cell that was typed into for the first."""
    earlier = {each.new for each in fixes.replacements if (each.column, each.old) == (alike.column, alike.before)}
    typed = [cell.row for cell in fixes.cells if cell.column == alike.column and cell.value in earlier]
    for row in problems.rows(typed):
        if row.cells[alike.place].before == alike.before:
            fixes = edits.with_cells(fixes, row.number, {alike.column: alike.value})
    return edits.with_replacement(fixes, alike.column, alike.before, alike.value)


def _differs(typed: Any, cell: Cell) -> bool:
    """Browsers send every kind of line end as CR LF, and NUL as a replacement character."""
    as_sent = (cell.value or "").replace("\0", "\ufffd")
    return typed is not None and re.sub(r"\r\n?", "\n", typed) != re.sub(r"\r\n?", "\n", as_sent)


def _shown_columns(problems: ProblemRows) -> set[str]:
    """Those that the pipeline reads."""
    read, *_ = problems.definition.options_of(ReadOptions).values()
    found = {find_header(name, problems.columns, read.renamed_columns) for name in read.file.expected_columns}
    return {name for name in found if name} or set(problems.columns)


def _narrowed(row: Row, shown: set[str]) -> Row:
    row.cells = [cell for cell in row.cells if cell.column in shown]
    return row
