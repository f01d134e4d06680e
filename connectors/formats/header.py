"""Which row of a grid is its header.

Rows above the header are not read, so a wrong guess downwards loses data. The first row therefore stands until a later
one gives good reasons to take its place.
"""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from connectors.formats.base import ReadOptions, Row
from connectors.formats.captions import (
    PERIOD,
    is_caption,
    is_comment,
    is_label,
    is_note,
    is_one_line,
    is_placeholder,
    is_title_in_cells,
)
from connectors.formats.names import tidy_name
from connectors.formats.refusals import Refusal

SEARCHED_ROWS = 100
ROWS_COMPARED = 20
_USUAL_PREAMBLE = 10


def rows_with_text(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if any(cell and not cell.isspace() for cell in row[1])]


def filled(cells: list[str | None]) -> dict[int, str]:
    return {index: text for index, cell in enumerate(cells) if cell and (text := cell.strip())}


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
    header, width = _after_notes(rows), 0
    for index in range(header + 1, min(len(rows), SEARCHED_ROWS)):
        if index == header + 1:
            width = 0 if is_comment(names := filled(rows[header][1])) else len(names)
        elif len(rows[index][1]) <= width and not _follows_gap(rows, index):
            continue  # As most rows are: no wider than the header, and after no gap.
        if _displaces(rows, index, header):
            header = index
    match = _best_match(rows[:SEARCHED_ROWS], expected_columns, header)
    return header if match is None else match


def heads_values(rows: list[Row], index: int) -> bool:
    """Whether the row has words above a column of numbers or dates."""
    names = filled(rows[index][1])
    return any(is_label(names[column]) for column in value_columns(rows, index))


def value_columns(rows: list[Row], index: int) -> Iterator[int]:
    """Those of the row's that have numbers or dates below it."""
    below = [filled(cells) for _, cells in rows[index + 1 : index + 1 + ROWS_COMPARED]]
    for column in filled(rows[index][1]):
        values = [cells[column] for cells in below if column in cells]
        if values and sum(map(is_label, values)) <= len(values) // 5:
            yield column


def _after_notes(rows: list[Row]) -> int:
    """Where a table begins below sentences, however many they are. Else 0."""
    lines = list(takewhile(is_one_line, rows[: min(SEARCHED_ROWS, len(rows) - 1)]))
    sentences = sum(any(len(cell.split()) > 3 for cell in cells if cell) for _, cells in lines)
    index = len(lines)
    if 2 * sentences <= index or is_one_line(rows[index]) or not all(map(is_label, filled(rows[index][1]).values())):
        return 0
    return index if _follows_gap(rows, index) or heads_values(rows, index) else 0


def _follows_gap(rows: list[Row], index: int) -> bool:
    return rows[index][0] > rows[index - 1][0] + 1


def _heads_table_as_wide(rows: list[Row], index: int) -> bool:
    """Whether a row of names shows the one above, with as many cells, to be a title."""
    old, names = filled(rows[index - 1][1]), filled(rows[index][1])
    if len(set(names.values())) < len(old) or len(rows) < index + 3 or _follows_gap(rows, index + 1):
        return False
    typed = sum(not is_placeholder(names[column]) for column in value_columns(rows, index))
    captions = [cell.partition(": ")[0] for cell in old.values() if ": " in cell]
    # `Account: Name, Account: City` is a header.
    if _follows_gap(rows, index) or len(set(captions)) == len(captions) > 0:
        return typed > 0
    # One word in a column of numbers may be a bad cell. Several may be units, but not under a title.
    return typed > 1 and is_title_in_cells(old)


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
    after_gap = _follows_gap(rows, index)
    labels = [cell for cell in new.values() if is_label(cell)]
    all_labels = len(labels) == len(new)
    if all_labels and index == current + 1 and len(new) == len(old) > 1 and _heads_table_as_wide(rows, index):
        return True
    if all_labels and index == current + 1 and is_title_in_cells(old):
        is_far_wider = len(set(labels)) > len(old) + any(": " not in cell for cell in old.values())
        if is_far_wider or (after_gap and 2 * len(new) > len(old) and heads_values(rows, index)):
            return True
    if len(new) < len(old) + (not after_gap and not is_comment(old)) or _heads_a_table(rows, current, index):
        return False
    if after_gap and all_labels and is_caption(old):
        return True
    if len(new) == len(old):
        is_aside = (len(old) == 1 or is_note(old)) and not heads_values(rows, current)
        return is_aside and index <= _USUAL_PREAMBLE and all_labels and heads_values(rows, index)

    below = [filled(cells).keys() for _, cells in rows[index + 1 : index + 1 + ROWS_COMPARED]]
    outgrown = bool(below) and 2 * sum(bool(columns - old.keys()) for columns in below) >= len(below)
    # `,value` is no title, but a header whose first column has no name.
    if len(old) == 1 and not (len(new) == 2 and max(new) in old and not after_gap):
        if outgrown:
            names_periods = all(is_label(cell) or PERIOD.search(cell) for cell in new.values())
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
    if after_gap or is_note(old) or (twice_as_wide and len(new) >= 3 * len(old)):
        return True
    return (len(set(labels)) == len(labels) or len(new) > len(old) + 1) and heads_values(rows, index)


def _heads_a_table(rows: list[Row], start: int, end: int) -> bool:
    """Whether the rows from `start` to `end` are data, which a footer or a second table must not push aside."""
    header = filled(rows[start][1])
    height, height_of_rest = end - start, len(rows) - end
    if height < 2 or is_note(header):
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
    if any(is_note(cells) or is_title_in_cells(cells) or cells.keys() != header.keys() for cells in above):
        return False
    if heads_values(rows, end):
        return not after_gap and len(wider) == len(header) + 1
    return len(wider) <= len(header) + 2
