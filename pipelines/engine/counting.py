"""An execution's figures, and the sentence that sums them up."""

from config.core.errors import HeadraceError
from config.core.words import counted
from pipelines.engine.attempt import Attempt
from pipelines.engine.fates import Fate
from pipelines.engine.report import Counts, ProblemGroup
from pipelines.engine.steps.load import Load


def changes_of(loads: list[Load]) -> dict[str, int]:
    names = ("inserted", "updated", "unchanged", "removed")
    return {f"rows_{name}": sum(getattr(load.published, name) for load in loads) for name in names}


def counts_of(attempt: Attempt, problems: list[ProblemGroup], loads: list[Load]) -> Counts:
    totals = attempt.fates.totals()
    if totals[Fate.READ]:
        raise HeadraceError(
            "rows_unaccounted",
            f"Nothing was loaded, because {counted(totals[Fate.READ], 'row')} reached no load step.",
            "End each branch of the pipeline with a load.",
        )
    return Counts(
        rows_read=sum(totals.values()),
        rows_rejected=totals[Fate.REJECTED],
        rows_deduplicated=totals[Fate.DEDUPLICATED],
        rows_filtered=totals[Fate.FILTERED],
        rows_merged=totals[Fate.MERGED],
        # A step that makes rows writes more than were read.
        rows_loaded=max(totals[Fate.LOADED], *(load.rows_taken for load in loads if attempt.combines_rows), 0),
        error_cells=sum(group.cells for group in problems if group.level == "error"),
        warning_cells=sum(group.cells for group in problems if group.level == "warning"),
    )


def summary_of(counts: Counts) -> str:
    if not counts.rows_read:
        return "The delivery has a header and no rows, so nothing changed."
    others = {
        "rejected": counts.rows_rejected,
        "left out as duplicates": counts.rows_deduplicated,
        "filtered out": counts.rows_filtered,
        "merged into others": counts.rows_merged,
    }
    rest = "".join(f", {number:,} {fate}" for fate, number in others.items() if number)
    return f"{counted(counts.rows_loaded, 'row')} loaded{rest}."
