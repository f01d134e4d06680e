"""What the engine has to say about one execution."""

from typing import Any, Literal

from pydantic import Field

from config.core.options import Options


class Counts(Options):
    rows_read: int = 0
    rows_rejected: int = 0
    rows_deduplicated: int = 0
    rows_filtered: int = 0
    rows_merged: int = 0
    """Into rows that count under another's number, by a join or a group."""
    rows_loaded: int = 0
    rows_inserted: int = 0
    rows_updated: int = 0
    rows_unchanged: int = 0
    """These three are of the loaded rows, summed over all loads."""
    rows_removed: int = 0
    """Rows of the destination that were deleted, or marked as absent."""
    error_cells: int = 0
    warning_cells: int = 0


class Question(Options):
    """A column whose dates or numbers can be read in more than one way, or a file whose letters can."""

    column: str = Field(description="Or the file's name, where the question is its encoding.")
    reason: str
    choices: dict[str, str]
    was: str | None = None
    """The spelling that the pipeline expects, if that no longer fits."""
    proposed: str | None = None
    """The one that fits instead."""


class Candidate(Options):
    header: str
    examples: list[str]


class LostColumn(Options):
    column: str = Field(description="The name that the pipeline looks for.")
    examples: list[str] = Field(description="Of the last delivery that was loaded, while that is kept.")
    proposed: str | None = Field(None, description="The header that it has now, if the evidence is clear.")
    reason: str = ""


class ChangedSpelling(Options):
    column: str
    was: str
    proposed: str
    choices: dict[str, str] = Field(description="Each spelling with its label.")


class Reading(Options):
    label: str
    file_options: dict[str, Any]


class Repair(Options):
    """A change to the pipeline that would let the delivery load."""

    columns: list[LostColumn] = []
    candidates: list[Candidate] = Field([], description="The columns of the file that a lost one could be.")
    spellings: list[ChangedSpelling] = []
    readings: list[Reading] = Field([], description="The ways to read the file, of which one is to be chosen.")


class ProblemGroup(Options):
    column: str | None = None
    source: str | None = None
    """The column of the file."""
    message: str
    level: str
    cells: int
    first_row: int


class SourceSummary(Options):
    name: str
    columns: list[str]
    read_as: dict[str, str] = {}
    """By header, the name that the steps know it by, where that is another."""
    written: list[str] = []
    """The headers whose values go to a destination."""


class StepFigures(Options):
    name: str
    rows_in: int
    rows_out: int
    seconds: float


class Report(Options):
    status: Literal["succeeded", "needs_review", "failed"]
    code: str
    message: str
    retryable: bool = False
    """It failed for a reason that may pass by itself."""
    counts: Counts = Counts()
    error_rate: float = 0
    problems: list[ProblemGroup] = []
    """The most frequent first."""
    questions: list[Question] = []
    missing_columns: list[str] = []
    repair: Repair | None = None
    spellings: dict[str, str] = {}
    """By column, what this delivery settled."""
    sources: list[SourceSummary] = []
    reconciled: bool = False
    steps: list[StepFigures] = []
    warnings: list[str] = []
    sections: dict[str, Any] = {}
    """What steps have to add, each under a name of its own."""
