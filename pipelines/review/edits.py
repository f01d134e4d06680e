"""One more hand edit, on top of those made so far."""

from config.core.errors import HeadraceError
from pipelines.engine.fixes import CellFix, Fixes, Replacement

MOST_EDITS = 20_000


def with_cells(fixes: Fixes, row: int, values: dict[str, str | None]) -> Fixes:
    kept = [cell for cell in fixes.cells if cell.row != row or cell.column not in values]
    if len(kept) + len(values) > MOST_EDITS:
        raise HeadraceError(
            "too_many_edits", f"A delivery takes at most {MOST_EDITS:,} edits.", "Correct the file instead."
        )
    added = [CellFix(row=row, column=column, value=value) for column, value in values.items()]
    return fixes.model_copy(update={"cells": kept + added})


def with_replacement(fixes: Fixes, column: str, old: str | None, new: str | None) -> Fixes:
    """`old` is the value as the grid shows it, which may itself come from an earlier replacement."""
    replacements = [
        earlier.model_copy(update={"new": new}) if (earlier.column, earlier.new) == (column, old) else earlier
        for earlier in fixes.replacements
        if (earlier.column, earlier.old) != (column, old)
    ]
    cells = [
        cell.model_copy(update={"value": new}) if (cell.column, cell.value) == (column, old) else cell
        for cell in fixes.cells
    ]
    return fixes.model_copy(
        update={"cells": cells, "replacements": [*replacements, Replacement(column=column, old=old, new=new)]}
    )


def toggled(fixes: Fixes, field: str, row: int) -> Fixes:
    """`field` is one of the lists of rows."""
    return fixes.model_copy(update={field: sorted(set(getattr(fixes, field)) ^ {row})})


def count(fixes: Fixes) -> int:
    """A cell that was typed into and then replaced with all like it is one edit."""
    replaced = {(each.column, each.new) for each in fixes.replacements}
    alone = sum((cell.column, cell.value) not in replaced for cell in fixes.cells)
    return alone + len(fixes.replacements) + len(fixes.dropped_rows) + len(fixes.accepted_rows)
