"""What titles, notes and names look like, as against values."""

import re

from connectors.formats.base import Row

PERIOD = re.compile(r"\b(19|20)\d\d\b")
DATE = re.compile(r"\d[-/]\w|\d\.\d\d?\.\d|\d [^\W\d]+ \d")
"""Found in a date, and in no amount."""
_COMMENT = re.compile(r"//|#(?!\w| of )")  # But `#id` and `# of items` are names.
_VALUE = re.compile(
    r"[-+(]?[$€£¥]? ?[.,]?\d[\d\s.,:/'TZ+-]*[%€)]?|\d{1,2}[ -]\w{3,9}[ -]\d{2,4}|\S+@\S+\.\w+|true|false|n/?a|null",
    re.IGNORECASE,
)
_NO_VALUE = re.compile(r"[-–—?.]+|none|unknown|missing|pending|tb[acd]|nan|#n/a", re.IGNORECASE)
_TOTALS_WORD = (
    r"(?:(?:grand|sub)[ -]?)?totals?|\w*summen?|(?:ins)?gesamt(?:betrag|ergebnis)?|sum|somme|suma|summa|soma|totaal"
    r"|totale|totalt|i alt|razem|celkem|yhteensä|összesen|toplam|итого|всего|合计|总计|合計|총계|합계"
)
MENTIONS_TOTALS = re.compile(rf"(?i)\b(?:{_TOTALS_WORD})\b")
SAYS_TOTALS = re.compile(rf"\W*(?:{_TOTALS_WORD})\W*", re.IGNORECASE)


def is_placeholder(cell: str) -> bool:
    """What people write where they have no number or date."""
    return bool(_NO_VALUE.fullmatch(cell))


def is_label(cell: str) -> bool:
    return not _VALUE.fullmatch(cell.strip()[:200])


def is_title_in_cells(cells: dict[int, str]) -> bool:
    """Like `Sales, March 2024` or `By: Ann, Page: 1`."""
    return 1 < len(cells) <= 4 and any(PERIOD.search(cell) or ": " in cell for cell in cells.values())


def is_comment(cells: dict[int, str]) -> bool:
    first = next(iter(cells.values()))
    return bool(_COMMENT.match(first)) or (len(cells) == 1 and first.startswith("#"))


def is_caption(cells: dict[int, str]) -> bool:
    """Like `Account:, Savings`, but not the header `Name:, City:`."""
    first, *others = cells.values()
    return first.endswith(":") and bool(others) and not others[0].endswith(":")


def is_note(cells: dict[int, str]) -> bool:
    """A caption, a comment, or a pair like `Exported, 2024-03-01`."""
    first, *others = cells.values()
    is_pair = len(others) == 1 and not is_label(others[0])
    return is_pair or is_caption(cells) or (is_comment(cells) and len(first) > 1)


def is_one_line(row: Row) -> bool:
    """A single cell, or text that was split at its commas."""
    _, *others = (cell for cell in row[1] if cell)
    return all(cell.startswith(" ") for cell in others)
