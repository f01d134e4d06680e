"""Which rejected row a returned row is, and which of its cells a person has changed."""

import numpy as np
import polars as pl

from config.core.sources import HIDDEN, ROW
from config.core.workbook_writing import mark_of

_PLACE = f"{HIDDEN}place"
_MOST_PATTERNS = 50
_MOST_RIVALS = 20
_EXACT_DIGITS = 15
_FORMULA = r"^\s*[=+@-]"


def by_good_cells(returned: pl.DataFrame, rejected: pl.DataFrame, columns: list[str]) -> pl.Series:
    """For each returned row, the number of a rejected row that it equals wherever that one is not marked."""
    numbers = pl.Series(ROW, dtype=pl.UInt32).extend_constant(None, returned.height)
    places = returned[columns].with_row_index(_PLACE)
    patterns = rejected.partition_by([mark_of(name) for name in columns], maintain_order=True)
    for alike in sorted(patterns, key=len, reverse=True)[:_MOST_PATTERNS]:
        if good := [name for name in columns if not alike[mark_of(name)][0]]:
            # Rows that are the same in all of those pair off in their order.
            cells = [
                pl.nth(index).fill_null("").str.strip_chars().str.strip_chars_start("0'") for index in range(len(good))
            ]
            key = pl.struct(cells).hash().alias("key")
            turn = pl.int_range(pl.len()).over("key").alias("turn")
            ours = places.filter(numbers.is_null())[[*good, _PLACE]].select(key, _PLACE).with_columns(turn)
            pairs = ours.join(alike[[*good, ROW]].select(key, ROW).with_columns(turn), on=["key", "turn"])
            numbers.scatter(pairs[_PLACE], pairs[ROW])
    return numbers


def by_likeness(returned: pl.DataFrame, earlier: pl.DataFrame) -> pl.Series:
    """For each returned row, the number of an earlier one that has the same in at least half of its filled cells."""
    numbers = pl.Series(ROW, dtype=pl.UInt32).extend_constant(None, returned.height)
    candidates, taken = earlier[returned.columns].to_numpy(), np.zeros(earlier.height, bool)
    pairs = []
    for place, cells in enumerate(returned.to_numpy()):
        filled = cells.astype(bool)
        alike = (candidates[:, filled] == cells[filled]).sum(axis=1)
        best = np.argsort(-alike, kind="stable")[:_MOST_RIVALS]
        pairs += [(-alike[other], place, int(other)) for other in best if 2 * alike[other] >= filled.sum()]
    for _, place, other in sorted(pairs):
        if numbers[place] is None and not taken[other]:
            numbers[place], taken[other] = earlier[ROW][other], True
    return numbers


def contents(rows: pl.DataFrame) -> pl.Series:
    """Equal for equal rows."""
    return rows.select(pl.struct(pl.all().fill_null("")).hash()).to_series()


def as_meant(old: pl.Expr, new: pl.Expr) -> pl.Expr:
    """Without the apostrophe that kept a spreadsheet from running the cell of a CSV file."""
    is_defused = old.str.contains(_FORMULA) & new.str.starts_with("'") & new.str.slice(1).str.contains(_FORMULA)
    return pl.when(is_defused).then(new.str.slice(1)).otherwise(new)


def differs(old: pl.Expr, new: pl.Expr) -> pl.Expr:
    """Spreadsheets have their own line ends, and no empty text."""
    before, after = (cell.fill_null("").str.replace_all(r"\r\n?", "\n") for cell in (old, new))
    return before != after


def is_respelt(old: pl.Expr, new: pl.Expr) -> pl.Expr:
    """What a spreadsheet does by itself to a cell that it does not keep as text, as with 00123 and 123."""
    digits = _digits(old)
    is_number = (digits.str.len_bytes() <= _EXACT_DIGITS) & (_number(old) == _number(new))
    is_regrouped = (new == digits) & old.str.contains(r"^[$€£]?[0-9]{1,3}([,.][0-9]{3})+")
    is_date = (_date_parts(old) == _date_parts(new)) & (_shape(old) != _shape(new))
    is_truth = old.str.to_lowercase().is_in(["true", "false"]) & (old.str.to_lowercase() == new.str.to_lowercase())
    return pl.any_horizontal(is_number, is_regrouped, is_date, is_truth).fill_null(False)


def is_damaged(old: pl.Expr, new: pl.Expr) -> pl.Expr:
    """What else it does, and no person means as a correction: 1.23E+18 for an id, or #NAME? for =x."""
    gap, size = (_number(old) - _number(new)).abs(), _number(old).abs()
    is_rounded = new.str.contains("[eE]") & (gap <= size * 0.005)
    is_long = _digits(old).str.len_bytes() > _EXACT_DIGITS
    is_cut = is_long & new.str.ends_with("0") & (gap <= size * 1e-14)
    was_run = old.str.contains(_FORMULA) & new.str.contains(r"^(#[A-Z/0]+[?!]|Err:[0-9]+)$")
    lost_letters = (_in_ascii(old) == _in_ascii(new)) & (new.str.count_matches(r"\?") > old.str.count_matches(r"\?"))
    return ((old != new) & pl.any_horizontal(is_rounded, is_cut, was_run, lost_letters)).fill_null(False)


def _number(cell: pl.Expr) -> pl.Expr:
    return cell.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)


def _digits(cell: pl.Expr) -> pl.Expr:
    return cell.str.replace_all("[^0-9]", "")


def _date_parts(cell: pl.Expr) -> pl.Expr:
    """In no order, and without the century or the zeros of a time."""
    is_date = cell.str.contains(r"^[0-9]{1,4}[./-][0-9]{1,2}[./-][0-9]{1,4}([ T][0-9:]+)?$")
    parts = pl.when(is_date).then(cell).str.extract_all("[0-9]{1,4}").cast(pl.List(pl.Int32)) % 100
    return parts.list.filter(pl.element() > 0).list.sort()


def _shape(cell: pl.Expr) -> pl.Expr:
    return cell.str.replace_all("[0-9]", "9")


def _in_ascii(cell: pl.Expr) -> pl.Expr:
    return cell.str.replace_all(r"[^\x00-\x7f]", "?")
