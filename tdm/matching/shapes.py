"""What a column's cells look like at a glance. Whether they convert is for the column types to say."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from itertools import islice

_MOST_ROWS = 500
_MOST_CELLS = 12
_LONGEST_CELL = 300
_PLACEHOLDERS = frozenset({"", "-", "--", "null", "n/a", "#n/a", "nan", "\\n", "[]", "{}"})


class Shape(StrEnum):
    UNSEEN = "unseen"  # There are no rows.
    EMPTY = "empty"
    YES_NO = "yes_no"
    EMAIL = "email"
    LINK = "link"
    DATE = "date"
    CLOCK = "clock"
    DIGITS = "digits"
    NUMBER = "number"
    PHONE = "phone"
    MEASURE = "measure"
    NESTED = "nested"
    HONORIFIC = "honorific"
    STREET = "street"
    CODE = "code"
    FULL_NAME = "full_name"
    PROSE = "prose"
    WORDS = "words"


_PATTERNS = {
    Shape.YES_NO: r"(?i:true|false|yes|no|y|n)",
    Shape.EMAIL: r"[^@\s]+@[^@\s]+\.[^@\s]+",
    Shape.LINK: r"(?i:https?://|www\.).+",
    Shape.DATE: r"(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}"
    r"|\d\d?[-. ]+[^\W\d]{3,9}[-., ]+(?:\d\d){1,2}|[^\W\d]{3,9}\.? \d\d?,? \d{4})(?:[T ,].*)?",
    Shape.CLOCK: r"\d\d?:\d\d(?::\d\d)?(?i: ?[ap]m)?",
    Shape.DIGITS: r"\d+",
    Shape.PHONE: r"\+\d[\d ().-]{8,}\d|\(?\d{2,4}\)?[ -]\d{3,4}[ -]\d{4}",
    Shape.NUMBER: r"[-+(]?[$€£¥]? ?-?\d[\d.,' ]*[-)%$€£]?",
    Shape.MEASURE: r"-?\d[\d.,]* ?[^\W\d]{1,3}[2²]?|-?\d[\d.,]* (?:sq\.? )?[^\d\s]{1,8}|(?:[A-Z]{3} |R\$ ?)-?\d[\d.,]*",
    Shape.NESTED: r"[\[{].*",
    Shape.HONORIFIC: r"(?i:mr|mrs|ms|miss|mx|dr|prof|herr|frau|mme|sr|sra)\.?",
    Shape.STREET: r"\d{1,5}[a-zA-Z]?,? (?:[^\W\d]+\.? )+[^\W\d]{2,}\b.*",
    Shape.CODE: r"(?=\S*\d)\S+|(?=.*\d)[A-Z\d -]+",
    Shape.FULL_NAME: r"[A-ZÀ-Þ][^\W\d]+,?(?:[ '-]+[A-ZÀ-Þ][^\W\d]*\.?){1,2}",
    Shape.PROSE: r"(?:\S+\s+){4}.*",
}
_SHAPES = re.compile("|".join(f"(?P<{shape}>{pattern})" for shape, pattern in _PATTERNS.items()), re.DOTALL)

NUMERIC = frozenset({Shape.DIGITS, Shape.NUMBER, Shape.MEASURE})
TEXTUAL = frozenset({Shape.FULL_NAME, Shape.PROSE, Shape.STREET, Shape.WORDS})


def sample_cells(rows: Sequence[Sequence[str | None]], place: int) -> list[str]:
    """A few filled cells of one column, looked for over all the rows."""
    spread = rows[:: len(rows) // _MOST_ROWS + 1]
    cells = (cell[:_LONGEST_CELL].strip() for row in spread if place < len(row) and (cell := row[place]))
    return list(islice((cell for cell in cells if cell.lower() not in _PLACEHOLDERS), _MOST_CELLS))


def shape_of(cells: Sequence[str]) -> Shape:
    """The commonest shape."""
    matches = (_SHAPES.fullmatch(cell) for cell in cells)
    shapes = Counter(Shape(match.lastgroup) if match and match.lastgroup else Shape.WORDS for match in matches)
    return shapes.most_common(1)[0][0] if shapes else Shape.EMPTY
