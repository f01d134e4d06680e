"""Whether a delivery may load."""

from fractions import Fraction

from config.core.errors import ReviewNeeded
from config.core.words import counted
from pipelines.engine.report import Counts, ProblemGroup, Question


def error_rate(counts: Counts, output_columns: int) -> Fraction:
    return Fraction(100 * counts.error_cells, max(1, counts.rows_read * output_columns))


def objection(
    counts: Counts, rate: Fraction, threshold: float, problems: list[ProblemGroup], questions: list[Question]
) -> ReviewNeeded | None:
    if questions:
        doubts = " ".join(f'Column "{question.column}": {question.reason}' for question in questions)
        return ReviewNeeded(
            "ambiguous_spelling", f"Nothing was loaded. {doubts}", "Say how it is meant, and run it again."
        )
    if not counts.error_cells:
        return None
    worst = problems[0]
    place = f'in "{worst.column}", first in row' if worst.column else "first in row"
    detail = f"Most often ({place} {worst.first_row}): {worst.message}"
    if counts.rows_rejected == counts.rows_read:
        cause = f"Nothing was loaded, because every row has a bad cell. {detail}"
        return ReviewNeeded("all_rows_rejected", cause, "Check the mapping, or correct the file and upload it again.")
    # Through its text, so that a threshold of 0.1 is one tenth and not the float next to it.
    if rate >= Fraction(str(threshold)):
        share = f"{counted(counts.error_cells, 'cell is', 'cells are')} bad ({percent(rate)})"
        return ReviewNeeded(
            "too_many_errors",
            f"Nothing was loaded: {share}, and the error threshold is {threshold:g}%. {detail}",
            "Correct the file and upload it again, or raise the threshold to load the good rows.",
        )
    return None


def percent(rate: Fraction | float) -> str:
    return "under 0.01%" if 0 < rate < 0.01 else f"{round(float(rate), 2):g}%"
