"""A line of totals at a grid's end, which would double every sum if it were loaded as a record.

A glance at each batch's last rows is all that a file without one costs. Only a suspect end has the columns summed.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from config.core.sources import ROW, TOTALS, native_mask
from connectors.formats.base import Batches, TotalsRule
from connectors.formats.batching import joined

_END_ROWS = 5
"""Notes may follow the line."""
_WORD = (
    r"(?:(?:grand|sub)[ -]?)?totals?|\w*summen?|(?:ins)?gesamt(?:betrag|ergebnis)?|sum|somme|suma|summa|soma|totaal"
    r"|totale|totalt|i alt|razem|celkem|yhteensä|összesen|toplam|итого|всего|合计|总计|合計|총계|합계"
)
_HAS_WORD = re.compile(rf"(?i)\b(?:{_WORD})\b")
_IS_WORD = re.compile(rf"\W*(?:{_WORD})\W*", re.IGNORECASE)
_LONGEST_LABEL = 50
_NUMBER = re.compile(r"\W*(?:[A-Z]{3}|Fr\.|kr\.?|R\$)?\W*\d[\d\s.,'’]*\W*(?:[A-Z]{3}|kr\.?|zł|Kč)?\W*")
_MANY_TERMS, _MANY_DIGITS = 4, 3
"""With either, a number does not equal a sum by chance."""


@dataclass(frozen=True)
class _Line:
    number: int
    cells: dict[str, str]
    """Those with a letter or a digit."""
    figures: dict[str, str]
    label: str | None
    """The column that has a word for totals."""

    @classmethod
    def of(cls, number: int, columns: Sequence[str], row: Sequence[str | None]) -> "_Line":
        cells = {name: text for name, text in zip(columns, row, strict=True) if text and any(map(str.isalnum, text))}
        labels = (name for name, text in cells.items() if len(text) <= _LONGEST_LABEL and _HAS_WORD.search(text))
        label = next(labels, None)
        figures = {name: text for name, text in cells.items() if name != label and _NUMBER.fullmatch(text)}
        return cls(number, cells, figures, label)

    def is_suspect(self, usual: Sequence[str]) -> bool:
        """`usual` are the columns that most rows fill. One text may be a word for totals that is not known here."""
        is_bare = len(self.cells) - len(self.figures) < 2 and any(name not in self.cells for name in usual)
        return bool(self.figures) and (self.label is not None or is_bare)

    @property
    def is_note(self) -> bool:
        return self.label is not None or (len(self.cells) < 2 and not self.figures)


@dataclass
class _Above:
    """What the rows above a line come to."""

    line: _Line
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
        self.repeated.update({name: int((batch[name] == text).sum()) for name, text in self.line.cells.items()})
        for name in self.line.figures:
            self.terms[name] += int(batch[name].str.contains("[1-9]").sum())
            is_native = batch.get_column(native_mask(name), default=pl.repeat(False, batch.height, eager=True))
            # A workbook's own numbers always have the point.
            native = float(batch[name].filter(is_native).cast(pl.Float64, strict=False).sum())
            for mark in ".,":
                written = float(_numbers(batch[name].filter(~is_native), mark).sum())
                self.sums[name, mark] = self.sums.get((name, mark), 0) + native + written

    def adds_up(self, name: str) -> bool:
        text = self.line.figures[name]
        fraction = re.search(r"[.,](\d+)\D*$", text)
        # Each term may have been rounded for display.
        rounding = self.terms[name] * 10 ** -len(fraction[1] if fraction else "") / 2
        figures = pl.concat(_numbers(pl.Series([text]), mark) for mark in ".,").drop_nulls()
        totals = [self.sums.get((name, mark), 0) for mark in ".,"]
        return any(abs(one - total) < min(rounding, abs(total) / 1000) for one in figures for total in totals)

    def is_beyond_chance(self, name: str) -> bool:
        digits = len(re.sub(r"\D", "", self.line.figures[name]).strip("0"))
        return self.terms[name] >= _MANY_TERMS or (self.terms[name] > 1 and digits >= _MANY_DIGITS)

    def is_totals(self, columns: Sequence[str]) -> bool | None:
        """None where the line could as well be a record."""
        line = self.line
        usual = [name for name in columns if 2 * self.filled[name] > self.rows]
        if not usual:
            return False
        identity, gaps = usual[0], [name for name in usual if name not in line.cells]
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
        if not sums:
            is_bare = gaps and identity not in own and _IS_WORD.fullmatch(line.cells[line.label])
            return None if not has_text and is_bare else False
        if is_proven:
            return (identity not in own and bool(gaps or not has_text)) or None
        if identity in own or (own and not _IS_WORD.fullmatch(line.cells[line.label]) and not gaps):
            return False
        return (not own and bool(gaps or (self.rows > 1 and _IS_WORD.fullmatch(line.cells[line.label])))) or None


def _numbers(cells: pl.Series, mark: str) -> pl.Series:
    plain = cells.cast(pl.Float64, strict=False)
    if mark == "." and plain.null_count() == cells.null_count():
        return plain
    sizes = cells.str.replace_all(f"[^0-9{mark}]", "").str.replace(",", ".").cast(pl.Float64, strict=False)
    return (-sizes).zip_with(cells.str.contains(r"^\D*[-−(]|\d\s*-\s*$").fill_null(False), sizes)


def marking_totals(read: Callable[[], Batches], columns: Sequence[str], rule: TotalsRule | None) -> Batches:
    """The same batches, with TOTALS where it applies. A suspect one waits until it is known whether the grid ends."""
    held: list[tuple[pl.DataFrame, float]] = []
    end: list[_Line] = []
    usual: list[str] = []
    for batch, share in read():
        if rule != "load" and batch.height:
            usual = usual or [name for name in columns if 2 * batch[name].count() > batch.height]
            last = batch.tail(_END_ROWS)
            rows = zip(last[ROW], zip(*(last[name].to_list() for name in columns), strict=True), strict=True)
            end = [*end, *(_Line.of(number, columns, row) for number, row in rows)][-_END_ROWS:]
        held.append((batch, share))
        first = next((line.number for line in end if line.is_suspect(usual)), None)
        while held and (first is None or held[0][0].is_empty() or held[0][0][ROW][-1] < first):
            yield held.pop(0)
    if held:
        marks = _marks(read, columns, end, [line for line in end if line.is_suspect(usual)], rule)
        mark = pl.col(ROW).replace_strict(marks, default=None, return_dtype=pl.String).alias(TOTALS)
        batch = joined([batch for batch, _ in held])
        yield batch.with_columns(mark) if marks else batch, held[-1][1]


def _marks(
    read: Callable[[], Batches],
    columns: Sequence[str],
    end: list[_Line],
    suspects: list[_Line],
    rule: TotalsRule | None,
) -> dict[int, str]:
    """By row number. Further totals and notes under the first line go with it."""
    wholes, groups = [_Above(line) for line in suspects], [_Above(line) for line in suspects]
    for batch, _ in read():
        for place, line in enumerate(suspects):
            rows = batch.head(batch[ROW].search_sorted(line.number, "left"))
            wholes[place].add(rows, columns)
            if line.label and len(labelled := rows[line.label].str.contains(_HAS_WORD.pattern).arg_true()):
                groups[place], rows = _Above(line), rows.slice(labelled[-1] + 1)
            groups[place].add(rows, columns)
    for whole, group in zip(wholes, groups, strict=True):
        if (
            group.rows < whole.rows
            and group.is_totals(columns) is not False
            and any(map(group.adds_up, group.line.figures))
        ):
            return {group.line.number: "subtotal"}
    verdicts = [(above.line, verdict) for above in wholes if (verdict := above.is_totals(columns)) is not False]
    if not verdicts:
        return {}
    line, is_certain = verdicts[0]
    below = [other for other in end if other.number > line.number]
    footer = [line, *(other for other in below if other.is_note)]
    if rule == "leave_out" or (is_certain and len(footer) > len(below)):
        return dict.fromkeys((each.number for each in footer), "certain")
    return dict.fromkeys((each.number for each in footer), "doubtful") if rule is None else {}
