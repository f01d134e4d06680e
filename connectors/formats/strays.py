"""Records that stand above the header, as after sorting a whole sheet."""

from itertools import takewhile

from connectors.formats.base import Row
from connectors.formats.captions import DATE, SAYS_TOTALS, is_caption, is_comment, is_label
from connectors.formats.header import ROWS_COMPARED, filled, value_columns


def strays_above(rows: list[Row], header: int) -> list[Row]:
    """The rows right above the header that look like those below it."""
    names = filled(rows[header][1])
    below = [filled(cells) for _, cells in rows[header + 1 : header + 1 + ROWS_COMPARED]]
    always = set(names).intersection(*below)
    typed = always.intersection(value_columns(rows, header))
    fewest = max(2, min(map(len, below), default=0))
    colons_are_usual = any(map(_has_colon, below))

    def is_like_data(index: int) -> bool:
        cells = filled(rows[index][1])
        if rows[index][0] + 1 < rows[index + 1][0] or len(cells) < fewest or not always <= cells.keys() <= names.keys():
            return False
        kinds_suit = all(any(_kind(cells[each]) == _kind(row[each]) for row in below) for each in typed)
        return kinds_suit and not _is_heading(cells) and (colons_are_usual or not _has_colon(cells))

    count = len(list(takewhile(is_like_data, reversed(range(header)))))
    # The less there is to compare, the more rows it takes to tell them from a title.
    least = (1 if len(always) > 2 else 2) if typed else 3
    return rows[header - count : header] if count >= least else []


def _kind(cell: str) -> str:
    return "label" if is_label(cell) else "date" if DATE.search(cell) else "other"


def _has_colon(cells: dict[int, str]) -> bool:
    """As in `Printed by: Bo`."""
    return any(": " in text for text in cells.values())


def _is_heading(cells: dict[int, str]) -> bool:
    """A caption, a comment, totals, or the columns' numbers."""
    texts = list(cells.values())
    is_numbering = texts == [str(place) for place in range(1, len(texts) + 1)]
    return is_numbering or is_caption(cells) or is_comment(cells) or bool(SAYS_TOTALS.fullmatch(texts[0]))
