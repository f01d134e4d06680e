"""The base of the number types: it settles whether the column has decimal points or decimal commas."""

import re
from abc import abstractmethod
from collections.abc import Callable

import polars as pl

from config.core.frames import has_value, nulls, only
from tdm.types.base import Cells, ColumnType, Converted, OptionsT, Problem, Settlement, Spelling
from tdm.types.currency_marks import ColumnCurrency, with_neutral_currency
from tdm.types.evidence import Evidence
from tdm.types.number_grammar import COMMA, GRAMMARS, POINT, canonical
from tdm.types.reading import leftovers, patched, text_bytes, trimmed

MARKS = {POINT: f"Decimal point ({POINT})", COMMA: f"Decimal comma ({COMMA})"}
ONLY_POINT, ONLY_COMMA, EITHER = (1, 0), (0, 1), (1, 2)

_DIGIT = re.compile(b"[0-9]")
_NOT_A_NUMBER = "This is not a number."
_MISFIT = {
    POINT: f"This number does not fit the column, which is written as {POINT} with a decimal point.",
    COMMA: f"This number does not fit the column, which is written as {COMMA} with a decimal comma.",
}


class Number(ColumnType[OptionsT]):
    spellings = MARKS

    def __init__(self, options: OptionsT, spelling: Spelling | None = None) -> None:
        super().__init__(options, spelling)
        self.evidence = Evidence(MARKS, self.spelling)
        self.currency = ColumnCurrency()

    @abstractmethod
    def first_try(self, text: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        """The values of plain cells such as -12.5, and the `places_after_point` if a point can be among them."""

    @abstractmethod
    def from_canonical(self, numbers: pl.Series, plain: pl.Series, written: pl.Series) -> Converted:
        """The values of the other cells, given as canonical text and as `written`, to go among the `plain` ones."""

    def without_unit(self, text: pl.Series) -> pl.Series:
        return with_neutral_currency(text)

    def in_other_currencies(self, amounts: pl.Series) -> pl.Series | None:
        return self.currency.strangers(amounts)

    def convert(self, cells: Cells) -> Converted:
        plain, places = self.first_try(cells.text)
        pointed = None if places is None else _typed(has_value(plain) & has_value(places), cells.native)
        if pointed is not None and self.evidence.likeliest() == COMMA:
            plain, pointed = only(~pointed, plain), None  # They do not fit, or read otherwise.
        if pointed is not None and places is not None:
            self._count_plain(cells.text, pointed, places)
        rest = self._rest(cells, plain)
        if rest:
            self._count(rest)
        spelling = self.evidence.choose()
        if spelling == COMMA and pointed is not None and pointed.any():
            plain = only(~pointed, plain)
            rest = self._rest(cells, plain)
        return self._completed(plain, rest, spelling) if rest else Converted(plain)

    def settle(self) -> Settlement:
        return self.evidence.settle()

    def _rest(self, cells: Cells, plain: pl.Series) -> "_Rest | None":
        positions = leftovers(plain, cells.text)
        if positions.is_empty():
            return None
        native = None if cells.native is None else cells.native[positions].fill_null(False)
        return _Rest(positions, trimmed(cells.text[positions]), native, self.without_unit)

    def _count_plain(self, text: pl.Series, pointed: pl.Series, places: pl.Series) -> None:
        if self.spelling.given:
            return
        doubtful = pointed & (places == 3)
        if doubtful.any():
            doubtful &= text.str.contains(r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$")
            self.evidence.add(EITHER, doubtful, text)
            pointed &= ~doubtful
        self.evidence.add(ONLY_POINT, pointed, text)

    def _count(self, rest: "_Rest") -> None:
        if self.spelling.given or not rest.fits:
            return
        point, comma = (_typed(rest.fits[spelling], rest.native) for spelling in (POINT, COMMA))
        doubtful = point & comma & rest.bare.str.contains("[.,]")
        self.evidence.add(ONLY_POINT, point & ~comma, rest.written)
        self.evidence.add(ONLY_COMMA, comma & ~point, rest.written)
        self.evidence.add(EITHER, doubtful, rest.written)

    def _completed(self, plain: pl.Series, rest: "_Rest", spelling: str) -> Converted:
        unread = has_value(rest.written)
        if not rest.fits:
            patch = Converted(nulls(plain.dtype, len(unread)), [Problem(unread, _NOT_A_NUMBER)])
        else:
            numbers = rest.canonical(spelling)
            unread &= numbers.is_null()
            misfit = unread & (rest.fits[POINT] | rest.fits[COMMA])
            problems = [Problem(unread & ~misfit, _NOT_A_NUMBER), Problem(misfit, _MISFIT[spelling])]
            if (strangers := self.in_other_currencies(only(numbers.is_not_null(), rest.written))) is not None:
                message = f"This amount is in another currency than the column's first one, {self.currency.mark}."
                problems.append(Problem(strangers, message))
                numbers = only(~strangers, numbers)
            read = self.from_canonical(numbers, plain, rest.written)
            patch = Converted(read.values, problems + read.problems)
        patch = Converted(patch.values, [problem for problem in patch.problems if problem.rows.any()])
        return patched(plain.cast(patch.values.dtype), rest.positions, patch)


class _Rest:
    """The cells that the first try left over. `fits` is empty when none of them has a digit."""

    def __init__(
        self,
        positions: pl.Series,
        written: pl.Series,
        native: pl.Series | None,
        without_unit: Callable[[pl.Series], pl.Series],
    ) -> None:
        self.positions, self.written, self.native = positions, written, native
        self.bare = written
        self.fits: dict[str, pl.Series] = {}
        if _DIGIT.search(text_bytes(written.to_arrow()).data):
            self.bare = without_unit(written)
            self.fits = {name: self.bare.str.contains(grammar).fill_null(False) for name, grammar in GRAMMARS.items()}

    def canonical(self, spelling: str) -> pl.Series:
        numbers = canonical(only(self.fits[spelling], self.bare), spelling)
        if self.native is None or spelling == POINT:
            return numbers
        return canonical(only(self.fits[POINT] & self.native, self.bare), POINT).zip_with(self.native, numbers)


def _typed(rows: pl.Series, native: pl.Series | None) -> pl.Series:
    """Those of `rows` that a person typed as text."""
    return rows if native is None else rows & ~native.fill_null(False)


def places_after_point(text: pl.Series) -> pl.Series:
    """Null where there is no point."""
    cell = pl.col("text")
    return text.to_frame("text").select(cell.str.len_bytes() - cell.str.find(".", literal=True) - 1).to_series()
