"""Whether a line is the sum of the rows above it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isclose

import polars as pl

from config.core.frames import constant
from config.core.sources import native_mask
from connectors.formats.captions import DATE, MENTIONS_TOTALS, SAYS_TOTALS

_LONGEST_CELL = 50
"""That can be a label or a figure."""
_NUMBER = re.compile(r"\W*(?:[A-Z]{3}|Fr\.|kr\.?|R\$)?\W*\d[\d\s.,'’]*\W*(?:[A-Z]{3}|kr\.?|zł|Kč)?\W*")
_MANY_TERMS, _MANY_DIGITS = 4, 3
"""With either, a number does not equal a sum by chance."""


@dataclass(frozen=True)
class Line:
    number: int
    cells: dict[str, str]
    """Those with a letter or a digit."""
    figures: dict[str, str]
    label: str | None
    """The column that has a word for totals."""

    @classmethod
    def of(cls, number: int, columns: Sequence[str], row: Sequence[str | None]) -> "Line":
        cells = {name: text for name, text in zip(columns, row, strict=True) if text and any(map(str.isalnum, text))}
        short = {name: text for name, text in cells.items() if len(text.strip()) <= _LONGEST_CELL}
        label = next((name for name, text in short.items() if MENTIONS_TOTALS.search(text)), None)
        figures = {name: text for name, text in short.items() if name != label and _NUMBER.fullmatch(text.strip())}
        return cls(number, cells, figures, label)

    def is_suspect(self, usual: Sequence[str]) -> bool:
        """`usual` are the columns that most rows fill. One text may be a word for totals that is not known here."""
        is_bare = len(self.cells) - len(self.figures) < 2 and any(name not in self.cells for name in usual)
        has_id = any(name in self.figures or DATE.search(self.cells.get(name, "")) for name in usual[:1])
        return bool(self.figures) and (self.label is not None or (is_bare and not has_id))

    def amount(self, name: str, mark: str) -> float:
        """0 where the figure is no number with this decimal mark."""
        return float(_numbers(pl.Series([self.figures[name]]), mark).sum())

    @property
    def is_note(self) -> bool:
        return self.label is not None or (len(self.cells) < 2 and not self.figures)


@dataclass
class Above:
    """What the rows above a line come to."""

    line: Line
    rows: int = 0
    filled: Counter[str] = field(default_factory=Counter)
    terms: Counter[str] = field(default_factory=Counter)
    """How many are numbers other than zero."""
    repeated: Counter[str] = field(default_factory=Counter)
    """How many have the line's own text, such as a currency."""
    sums: dict[tuple[str, str], float] = field(default_factory=dict)
    """By column and decimal mark, since the spelling is not settled yet."""

    def add(self, batch: pl.DataFrame, columns: Sequence[str]) -> None:
        self.rows += batch.height
        self.filled.update({name: batch[name].count() for name in columns})
        self.repeated.update(
            {name: int((column_of(batch, name) == text).sum()) for name, text in self.line.cells.items()}
        )
        for name in self.line.figures:
            cells = column_of(batch, name)
            self.terms[name] += int(cells.str.contains("[1-9]").sum())
            is_native = batch.get_column(native_mask(name), default=constant(False, batch.height))
            # A workbook's own numbers always have the point.
            native = float(cells.filter(is_native).cast(pl.Float64, strict=False).sum())
            for mark in ".,":
                written = float(_numbers(cells.filter(~is_native), mark).sum())
                self.sums[name, mark] = self.sums.get((name, mark), 0) + native + written

    def adds_up(self, name: str) -> bool:
        if DATE.search(text := self.line.figures[name]):
            return False
        fraction = re.search(r"[.,](\d+)\D*$", text)
        # Each term may have been rounded for display.
        rounding = self.terms[name] * 10 ** -len(fraction[1] if fraction else "") / 2
        figures = [self.line.amount(name, mark) for mark in ".,"]
        totals = [self.sums.get((name, mark), 0) for mark in ".,"]
        return any(abs(one - total) < min(rounding, abs(total) / 1000) for one in figures for total in totals)

    def is_beyond_chance(self, name: str) -> bool:
        digits = len(re.sub(r"\D", "", self.line.figures[name]).strip("0"))
        return self.terms[name] >= _MANY_TERMS or (self.terms[name] > 1 and digits >= _MANY_DIGITS)

    @property
    def usual(self) -> list[str]:
        return [name for name, count in self.filled.items() if 2 * count > self.rows]

    @property
    def gaps(self) -> list[str]:
        return [name for name in self.usual if name not in self.line.cells]

    def is_totals(self) -> bool | None:
        """None where the line could as well be a record."""
        if not self.usual:
            return False
        line, identity, gaps = self.line, self.usual[0], self.gaps
        # The ids 1, 2 and 3 add up too.
        sums = [
            name for name in line.figures if self.adds_up(name) and (name != identity or self.is_beyond_chance(name))
        ]
        is_proven = any(map(self.is_beyond_chance, sums))
        own = {name for name in line.cells if name not in (line.label, *sums) and self.repeated[name] < self.rows}
        has_text = not own <= line.figures.keys()
        if line.label is None:
            if identity not in gaps:
                return None if is_proven and gaps and has_text and own == {identity} else False
            if not sums or (self.rows == len(gaps) == 1):
                return False
            return (None if is_proven else False) if own else is_proven or None
        is_only_the_word = SAYS_TOTALS.fullmatch(line.cells[line.label])
        if not sums:
            return None if not has_text and gaps and identity not in own and is_only_the_word else False
        if is_proven:
            return (identity not in own and bool(gaps or not has_text)) or None
        if identity in own or (own and not gaps and (self.rows == 1 or not is_only_the_word)):
            return False
        if is_only_the_word:
            return (not own and bool(gaps or self.rows > 1)) or None
        # "Total Energies" may well have as many seats as the one customer above it.
        return (not own and bool(gaps) and any(self.terms[name] > 1 for name in sums)) or None


def is_subtotal(whole: Above, group: Above, labelled: Above) -> bool:
    """`group` are the rows since the last of those that are `labelled` with a word for totals."""
    sums = list(filter(group.adds_up, group.line.figures))
    if not labelled.rows or not sums or group.is_totals() is False:
        return False
    if group.gaps or any(map(group.is_beyond_chance, sums)):
        return True
    # Products called "Total" follow a row with the same quantity by chance. Subtotals have doubled all before them.
    return any(
        part and isclose(whole.sums[name, mark] - group.sums[name, mark], 2 * part, rel_tol=1e-3)
        for (name, mark), part in labelled.sums.items()
        if name in sums
    )


def column_of(batch: pl.DataFrame, name: str) -> pl.Series:
    """Renamed, since Polars would take a name such as ^a$ for a choice of columns."""
    return batch[name].alias("cells")


def _numbers(cells: pl.Series, mark: str) -> pl.Series:
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count():
        return plain if mark == "." else cells.str.replace_all(".", "", literal=True).cast(pl.Float64, strict=False)
    sizes = cells.str.replace_all(f"[^0-9{mark}]", "").str.replace(",", ".").cast(pl.Float64, strict=False)
    return (-sizes).zip_with(cells.str.contains(r"^\D*[-−(]|\d\s*-\s*$").fill_null(False), sizes)
