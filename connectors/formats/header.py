"""Which row of a grid is its header.

Rows above the header are not read, so a wrong guess downwards loses data. The first row therefore stands until a later
one gives good reasons to take its place.
"""

import re
from collections.abc import Iterable

from connectors.formats.base import ReadOptions, Row
from connectors.formats.names import tidy_name
from connectors.formats.refusals import Refusal

SEARCHED_ROWS = 100
_ROWS_COMPARED = 20
_USUAL_PREAMBLE = 10
_PERIOD = re.compile(r"\b(19|20)\d\d\b")
_COMMENT = re.compile(r"//|#(?!\w| of )")  # But `#id` and `# of items` are names.
_VALUE = re.compile(
    r"[-+(]?[$€£¥]? ?[.,]?\d[\d\s.,:/'TZ+-]*[%€)]?|\d{1,2}[ -]\w{3,9}[ -]\d{2,4}|\S+@\S+\.\w+|true|false|n/?a|null",
    re.IGNORECASE,
)


def rows_with_text(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if any(cell and not cell.isspace() for cell in row[1])]


def filled(cells: list[str | None]) -> dict[int, str]:
    return {index: text for index, cell in enumerate(cells) if cell and (text := cell.strip())}


def is_label(cell: str) -> bool:
    return not _VALUE.fullmatch(cell.strip()[:200])


def choose_header(rows: list[Row], options: ReadOptions) -> int:
    """The header's index among `rows`, none of which is blank."""
    chosen = next((index for index, (number, _) in enumerate(rows) if number == options.header_row), None)
    if options.header_names:
        searched = rows[: SEARCHED_ROWS + (options.header_row or 0)]
        if (match := _best_match(searched, options.header_names, chosen)) is not None:
            return match
    if options.header_row is None:
        return find_header(rows, options.expected_columns)
    if chosen is None:
        raise Refusal(
            "header_not_found", f"has nothing in row {options.header_row}, its header row", "Choose another row."
        )
    return chosen


def find_header(rows: list[Row], expected_columns: list[str]) -> int:
    header = width = 0
    for index in range(1, min(len(rows), SEARCHED_ROWS)):
        if index == header + 1:
            width = 0 if _is_comment(names := filled(rows[header][1])) else len(names)
        elif len(rows[index][1]) <= width and rows[index][0] == rows[index - 1][0] + 1:
            continue  # As most rows are: no wider than the header, and after no gap.
        if _displaces(rows, index, header):
            header = index
    match = _best_match(rows[:SEARCHED_ROWS], expected_columns, header)
    return header if match is None else match


def heads_values(rows: list[Row], index: int) -> bool:
    """Whether the row has words above a column of numbers or dates."""
    below = [filled(cells) for _, cells in rows[index + 1 : index + 1 + _ROWS_COMPARED]]
    for column, name in filled(rows[index][1]).items():
        values = [cells[column] for cells in below if column in cells]
        if values and is_label(name) and sum(map(is_label, values)) <= len(values) // 5:
            return True
    return False


def _best_match(rows: list[Row], names: list[str], preferred: int | None) -> int | None:
    """The row with most of `names`, if it has at least half of them."""
    wanted = {tidy_name(name).casefold() for name in names} - {""}
    if not wanted:
        return None

    def score(row: Row) -> int:
        return len(wanted & {tidy_name(cell).casefold() for cell in row[1] if cell})

    if preferred is not None and score(rows[preferred]) == len(wanted):
        return preferred
    scores = list(map(score, rows))
    best = max(scores)
    if best * 2 < len(wanted) or best < min(len(wanted), 2):
        return None
    return preferred if preferred is not None and scores[preferred] == best else scores.index(best)


def _displaces(rows: list[Row], index: int, current: int) -> bool:
    """Whether the row at `index` shows that the one at `current` is only a title or a note."""
    old, new = filled(rows[current][1]), filled(rows[index][1])
    after_gap = rows[index][0] > rows[index - 1][0] + 1
    labels = [cell for cell in new.values() if is_label(cell)]
    all_labels = len(labels) == len(new)
    if all_labels and index == current + 1 and _is_title_in_cells(old):
        is_far_wider = len(set(labels)) > len(old) + any(": " not in cell for cell in old.values())
        if is_far_wider or (after_gap and 2 * len(new) > len(old) and heads_values(rows, index)):
            return True
    if len(new) < len(old) + (not after_gap and not _is_comment(old)) or _heads_a_table(rows, current, index):
        return False
    if after_gap and all_labels and _is_caption(old):
        return True
    if len(new) == len(old):
        is_aside = (len(old) == 1 or _is_note(old)) and not heads_values(rows, current)
        return is_aside and index <= _USUAL_PREAMBLE and all_labels and heads_values(rows, index)

    below = [filled(cells).keys() for _, cells in rows[index + 1 : index + 1 + _ROWS_COMPARED]]
    outgrown = bool(below) and 2 * sum(bool(columns - old.keys()) for columns in below) >= len(below)
    # `,value` is no title, but a header whose first column has no name.
    if len(old) == 1 and not (len(new) == 2 and max(new) in old and not after_gap):
        if outgrown:
            names_periods = all(is_label(cell) or _PERIOD.search(cell) for cell in new.values())
            return after_gap or names_periods or len(rows[current][1]) < len(new) or heads_values(rows, index)
        only_titles_above = all(len(filled(cells)) == 1 for _, cells in rows[current:index])
        # In a list of one column, a value with separators in it is no header.
        has_table_below = any(len(columns) > 1 for columns in below) or index == 1
        return only_titles_above and all_labels and (after_gap or (len(new) > 2 and index <= 3 and has_table_below))
    if index > current + 1 and _may_be_data(rows, current, index, after_gap):
        return False
    twice_as_wide = len(new) >= 2 * max(len(old), 2)
    if not outgrown:
        return all_labels and after_gap and twice_as_wide
    if not all_labels:
        return twice_as_wide and (after_gap or (len(labels) * 2 > len(new) and heads_values(rows, index)))
    if after_gap or _is_note(old) or (twice_as_wide and len(new) >= 3 * len(old)):
        return True
    return (len(set(labels)) == len(labels) or len(new) > len(old) + 1) and heads_values(rows, index)


def _heads_a_table(rows: list[Row], start: int, end: int) -> bool:
    """Whether the rows from `start` to `end` are data, which a footer or a second table must not push aside."""
    header = filled(rows[start][1])
    height, height_of_rest = end - start, len(rows) - end
    if height < 2 or _is_note(header):
        return False
    if len(header) == 1:
        return height > max(_USUAL_PREAMBLE, height_of_rest)
    # A preamble is short, and has words such as "Account" down its left side.
    first_cells = [next(iter(filled(cells).values())) for _, cells in rows[start + 1 : end]]
    return height > min(2 * _USUAL_PREAMBLE, height_of_rest) or not any(map(is_label, first_cells))


def _may_be_data(rows: list[Row], start: int, end: int, after_gap: bool) -> bool:
    """Whether the rows from `start` on may be one table, whose rows merely have a value or two more from `end` on."""
    header, wider = filled(rows[start][1]), filled(rows[end][1])
    above = [filled(cells) for _, cells in rows[start:end]]
    if any(_is_note(cells) or _is_title_in_cells(cells) or cells.keys() != header.keys() for cells in above):
        return False
    if heads_values(rows, end):
        return not after_gap and len(wider) == len(header) + 1
    return len(wider) <= len(header) + 2


def _is_title_in_cells(cells: dict[int, str]) -> bool:
    """Like `Sales, March 2024` or `By: Ann, Page: 1`."""
    return 1 < len(cells) <= 4 and any(_PERIOD.search(cell) or ": " in cell for cell in cells.values())


def _is_comment(cells: dict[int, str]) -> bool:
    first = next(iter(cells.values()))
    return bool(_COMMENT.match(first)) or (len(cells) == 1 and first.startswith("#"))


def _is_caption(cells: dict[int, str]) -> bool:
    """Like `Account:, Savings`, but not the header `Name:, City:`."""
    first, *others = cells.values()
    return first.endswith(":") and bool(others) and not others[0].endswith(":")


def _is_note(cells: dict[int, str]) -> bool:
    """A caption, a comment, or a pair like `Exported, 2024-03-01`."""
    first, *others = cells.values()
    is_pair = len(others) == 1 and not is_label(others[0])
    return is_pair or _is_caption(cells) or (_is_comment(cells) and len(first) > 1)
