"""Which separator and quote a delimited text uses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from connectors.formats.base import ReadOptions, Row
from connectors.formats.captions import is_label
from connectors.formats.header import find_header, heads_values, rows_with_text
from connectors.formats.limits import MAX_ROW_BYTES
from connectors.formats.quoting import Quoting

# In order of preference: a comma is the likeliest to be mere punctuation.
_SEPARATORS = "\t;|,\x1f\x01^~"
_NO_SEPARATOR = "\x1c"
_SAMPLE_ROWS = 200
_FOREIGN_SEPARATOR = re.compile(r"[\t;|]|,(?<!\d,)(?! )")

csv.field_size_limit(4 * MAX_ROW_BYTES)


def split_rows(text: str, quoting: Quoting) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=quoting.separator, quotechar=quoting.quote)


def numbered(rows: Iterable[list[str]], first: int = 1) -> Iterator[Row]:
    return ((number, [cell or None for cell in cells]) for number, cells in enumerate(rows, first))


def find_quoting(head: bytes, separator: str | None, options: ReadOptions) -> Quoting:
    lines = head.lstrip(b"\r\n").splitlines(keepends=True)
    sample = b"".join(lines[: _SAMPLE_ROWS + (options.header_row or 0)]) + b"\n"
    separators = separator or [candidate for candidate in _SEPARATORS if candidate.encode() in sample]
    fits = {candidate: _fit(sample, _quoting(sample, candidate), options) for candidate in separators}
    plausible = {candidate: fit for candidate, fit in fits.items() if fit}
    return _quoting(sample, separator or max(plausible, key=plausible.__getitem__, default=_NO_SEPARATOR))


def _quoting(sample: bytes, separator: str) -> Quoting:
    """Apostrophes count as quotes only where they enclose neighbouring cells in most lines."""
    mark = separator.encode()
    lines = [line for line in sample.splitlines() if line]
    enclosing = sum(b"'" + mark + b"'" in line for line in lines)
    in_apostrophes = 2 * enclosing > len(lines) and mark + b'"' not in sample
    if in_apostrophes and (quoting := Quoting(separator, "'")).cut(sample)[0] and not quoting.mended:
        return quoting
    return Quoting(separator)


def _fit(sample: bytes, quoting: Quoting, options: ReadOptions) -> tuple[float, ...] | None:
    """How much like a table the sample is when split this way. None if it is better left as one column."""
    rows = rows_with_text(numbered(split_rows(str(quoting.cut(sample)[0], "utf-8"), quoting)))
    if not rows:
        return (0.0,)  # Nothing but separators, or an unclosed quote: reading it will say so.
    if options.has_header:
        header = find_header(rows, options.expected_columns + (options.header_names or []))
        width = len(rows[header][1])
    else:
        header, width = 0, Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    table = [cells for _, cells in rows[header:]]
    if width == 1:
        ends_lines = any(cells[1:] for cells in table) and not any(any(cells[1:]) for cells in table)
        return (0.0,) if ends_lines else None
    if header and _is_punctuation(rows, header, quoting.separator):
        return None
    even = sum(len(cells) >= width and not any(cells[width:]) for cells in table)
    split = sum(len(cells) > 1 for cells in table)
    if quoting.separator in "^~" and even < max(len(rows), 2):
        return None
    cells = [cell for row in table for cell in row if cell]
    clean = sum(count for cell, count in Counter(cells).items() if not _FOREIGN_SEPARATOR.search(cell))
    # Quotes that close in mid-cell are a sign of the wrong separator.
    return (even + split - min(quoting.mended, len(table)) / 2) / len(rows), clean / len(cells)


def _is_punctuation(rows: list[Row], header: int, separator: str) -> bool:
    """Whether a supposed title is really the header of one column, with values like `1,5` or `Smith, Ann`."""
    number, cells = rows[header]
    if number > header + 1 or any(len(above) > 1 for _, above in rows[:header]):
        return False
    if len(cells) <= 3 and not is_label(cells[0] or ""):
        return True
    spaced = separator in ",;" and all((cell or "").startswith(" ") for cell in cells[1:])
    return spaced and not heads_values(rows, header)
