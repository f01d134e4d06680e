"""Why a file is not read. The readers say what is wrong, and `naming` adds which file it is."""

from collections.abc import Iterator
from contextlib import contextmanager

from config.core.errors import HeadraceError
from connectors.formats.limits import GB, MAX_COLUMNS, MAX_NESTING_DEPTH, MAX_ROW_BYTES, MAX_ROWS, MB

CALCULATE = "Open the workbook in a spreadsheet program and save it."


class Refusal(Exception):
    """`problem` goes on from the file's name: `is empty`. With `sheets`, choosing one of them is the remedy."""

    def __init__(self, code: str, problem: str, fix: str, sheets: list[str] | None = None) -> None:
        super().__init__(problem)
        self.code = code
        self.problem = problem
        self.fix = fix
        self.sheets = sheets

    def at_row(self, row: int) -> "Refusal":
        return Refusal(self.code, f"{self.problem} (row {row})", self.fix)


class SheetNeeded(HeadraceError):
    """The file can be read once one of `sheets` is chosen."""

    sheets: list[str]


@contextmanager
def naming(file_name: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        cause = f'"{file_name}" {refusal.problem}.'
        if refusal.sheets is None:
            raise HeadraceError(refusal.code, cause, refusal.fix) from refusal
        error = SheetNeeded(refusal.code, cause, refusal.fix)
        error.sheets = refusal.sheets
        raise error from refusal


def empty() -> Refusal:
    return Refusal("empty_file", "is empty", "Check the export, and send a file with a header and rows.")


def no_records() -> Refusal:
    return Refusal("no_records", "holds no records", "Check the export, and send a file with records in it.")


def no_table(problem: str) -> Refusal:
    return Refusal("not_a_table", problem, "Send the data as a CSV, Excel, JSON, XML or Parquet file.")


def damaged(kind: str, detail: str = "") -> Refusal:
    problem = f"is {kind} that is cut short or damaged"
    return Refusal(
        "damaged_file", f"{problem} ({detail})" if detail else problem, "Export it again and send the new file."
    )


def password_protected() -> Refusal:
    return Refusal("password_protected", "is protected by a password", "Save a copy without one and send that.")


def uncalculated() -> Refusal:
    return Refusal("uncalculated_formulas", "has formulas without a saved result", CALCULATE)


def over_limit(problem: str, fix: str = "Split it into smaller files.") -> Refusal:
    return Refusal("over_limit", problem, fix)


def too_wide() -> Refusal:
    return over_limit(f"has more than {MAX_COLUMNS:,} columns, which is the limit", "Remove those that are not needed.")


def too_many_rows() -> Refusal:
    return over_limit(f"has more than {MAX_ROWS:,} rows, which is the limit")


def too_deep() -> Refusal:
    return over_limit(f"is nested more than {MAX_NESTING_DEPTH} levels deep, which is the limit", "Flatten it.")


def row_too_long() -> Refusal:
    return over_limit(
        f"has a row or cell of more than {size_in_words(MAX_ROW_BYTES)}, which is the limit", "Shorten or remove it."
    )


def size_in_words(size: int) -> str:
    return f"{size / GB:g} GB" if size >= GB else f"{size / MB:g} MB"
