"""Whether a delivery may load."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from config.core.destinations import Sizes
from config.core.errors import ReviewNeeded
from config.core.words import counted, quoted
from pipelines.engine.report import Counts, ProblemGroup, Question


def error_rate(counts: Counts, output_columns: int) -> Fraction:
    return Fraction(100 * counts.error_cells, max(1, counts.rows_read * output_columns))


@dataclass(frozen=True)
class Gate:
    threshold: float
    good_rows_only: bool
    replacements: Mapping[str, int]
    """For each table whose old rows would be removed, how many the delivery brings."""
    deletes_old_copies: bool = False
    """Of rejected rows too, which a sync can spare."""
    unreadable_key: int | None = None
    """The first rejected row that a sync could not tell from an absent one."""
    sizes: Mapping[str, Sizes] = field(default_factory=dict)
    """Of the tables that may not lose most of their rows unasked."""

    def objection(
        self, counts: Counts, rate: Fraction, problems: list[ProblemGroup], questions: list[Question]
    ) -> ReviewNeeded | None:
        if questions:
            doubts = " ".join(f'Column "{question.column}": {question.reason}' for question in questions)
            cause = f"Nothing was loaded. {doubts}"
            if all(question.proposed for question in questions):
                return ReviewNeeded("changed_spelling", cause, "Accept the new spelling, or correct the file.")
            return ReviewNeeded("ambiguous_spelling", cause, "Say how it is meant, and run it again.")
        if counts.error_cells and (objection := self._to_errors(counts, rate, problems[0])):
            return objection
        if counts.rows_read and (emptied := [table for table, rows in self.replacements.items() if not rows]):
            cause = f"Nothing was changed: no row of the delivery is left to replace those of {quoted(emptied)}."
            return ReviewNeeded("replace_with_nothing", cause, "Check the row filters and the file.")
        for table, rows in self.sizes.items():
            if 2 * rows.after < rows.before:
                return ReviewNeeded(
                    "shrinks",
                    f'Nothing was changed: only {rows.after:,} of the {rows.before:,} rows in "{table}" would be left.',
                    "The file may be cut off. Send all of it, or confirm that the other rows are to go.",
                )
        return None

    def _to_errors(self, counts: Counts, rate: Fraction, worst: ProblemGroup) -> ReviewNeeded | None:
        detail = _detail(worst)
        if counts.rows_rejected == counts.rows_read - counts.rows_filtered:
            return nothing_left(worst)
        if self.good_rows_only:
            return None
        if self.unreadable_key is not None:
            cause = (
                f"Nothing was loaded: row {self.unreadable_key} is rejected and its key cannot be read,"
                f" so the stored row that it stands for would be taken for absent. {detail}"
            )
            fix = "Correct that row. Or load the good rows only, which takes no row for absent."
            return ReviewNeeded("sync_with_unreadable_key", cause, fix)
        if self.deletes_old_copies:
            rejected = counted(counts.rows_rejected, "row is", "rows are")
            cause = f"Nothing was loaded: {rejected} rejected, and replacing would delete the old copies. {detail}"
            return ReviewNeeded("replace_with_rejected", cause, "Correct the bad cells, or load the good rows only.")
        # Through its text, so that a threshold of 0.1 is one tenth and not the float next to it.
        if rate >= Fraction(str(self.threshold)):
            share = f"{counted(counts.error_cells, 'cell is', 'cells are')} bad ({percent(rate)})"
            return ReviewNeeded(
                "too_many_errors",
                f"Nothing was loaded: {share}, and the error threshold is {self.threshold:g}%. {detail}",
                "Correct the file and upload it again, or raise the threshold to load the good rows.",
            )
        return None


def nothing_left(worst: ProblemGroup) -> ReviewNeeded:
    cause = f"Nothing was loaded, because every row has a bad cell. {_detail(worst)}"
    return ReviewNeeded("all_rows_rejected", cause, "Check the mapping, or correct the file and upload it again.")


def _detail(worst: ProblemGroup) -> str:
    place = f'in "{worst.column}", first in row' if worst.column else "first in row"
    return f"Most often ({place} {worst.first_row}): {worst.message}"


def percent(rate: Fraction | float) -> str:
    return "under 0.01%" if 0 < rate < 0.01 else f"{round(float(rate), 2):g}%"
