"""Whether a column's cells suit a target."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import polars as pl

from tdm.matching.lexicon import Concepts, lexicon
from tdm.matching.relations import relations
from tdm.matching.shapes import NUMERIC, TEXTUAL, Shape
from tdm.matching.sources import Source
from tdm.matching.spelling import squashed, words_of
from tdm.matching.targets import Wanted
from tdm.matching.terms import TermFinder
from tdm.types.base import Cells, Spelling, column_types

_MISFIT = 0.35
_NO_VALUES = 0.5
_PATCHY = 0.95
_MOST_OPTIONS = 300

# Cells that do not convert as they are, but are the right thing in another format or unit.
_NEARLY = {
    "date": {Shape.DATE: 1.0, Shape.DIGITS: 0.7},
    "datetime": {Shape.DATE: 1.0, Shape.DIGITS: 0.7},
    "time": {Shape.CLOCK: 1.0, Shape.DATE: 0.6, Shape.DIGITS: 0.6},
    "integer": dict.fromkeys(NUMERIC, 0.85) | {Shape.CODE: 0.4},
    "decimal": dict.fromkeys(NUMERIC, 0.95) | {Shape.CLOCK: 0.7, Shape.CODE: 0.4},
    "float": dict.fromkeys(NUMERIC, 0.95) | {Shape.CLOCK: 0.7, Shape.CODE: 0.4},
    "percentage": dict.fromkeys(NUMERIC, 0.95),
    "boolean": {Shape.WORDS: 0.7, Shape.DIGITS: 0.5},
    "url": {Shape.LINK: 1.0, Shape.WORDS: 0.6, Shape.CODE: 0.6},
    "phone": dict.fromkeys((Shape.PHONE, Shape.DIGITS, Shape.NUMBER, Shape.CODE, Shape.PROSE), 0.9),
    "country": dict.fromkeys(TEXTUAL, 0.7) | {Shape.DIGITS: 0.4},
    "currency_code": {Shape.WORDS: 0.6, Shape.FULL_NAME: 0.6, Shape.DIGITS: 0.4},
    "email": {Shape.EMAIL: 1.0},
    "json": {Shape.NESTED: 1.0},
}
_NEARLY_A_CODE = dict.fromkeys((Shape.CODE, Shape.DIGITS, Shape.NUMBER, Shape.MEASURE, Shape.PHONE), 0.85) | {
    Shape.WORDS: 0.5
}
# Cells of these shapes suit a text target only if its name has one of the concepts.
_ONLY_FOR = {
    Shape.DATE: {"date", "time", "period", "month", "version", "birth"},
    Shape.YES_NO: {"flag", "status", "active", "consent"},
    Shape.LINK: {"url", "website", "image", "file", "social", "source"},
    Shape.HONORIFIC: {"salutation", "title", "gender"},
}
_IDENTIFIERS = {"id", "code", "sku", "barcode", "postcode"}


class Fits:
    """The share of each column's cells that a target's type accepts."""

    def __init__(self, pairs: Iterable[tuple[Wanted, Source]]) -> None:
        # One conversion for each type: a call costs milliseconds, however few the cells.
        cells: dict[str, set[str]] = {}
        for wanted, source in pairs:
            cells.setdefault(wanted.target.type, set()).update(source.cells)
        self._accepted = {name: _accepted(name, texts) for name, texts in cells.items()}
        self._options: dict[Wanted, set[str | Concepts]] = {}
        self._meanings: dict[str, set[str | Concepts]] = {}

    def share(self, wanted: Wanted, source: Source) -> float:
        if wanted.target.type == "category":
            fitting = sum(self._is_option(cell, wanted) for cell in source.cells)
        else:
            fitting = sum(cell in self._accepted[wanted.target.type] for cell in source.cells)
        return fitting / max(len(source.cells), 1)

    def weight(self, wanted: Wanted, source: Source) -> float:
        """What is left of the names' agreement once the cells have been seen."""
        if not source.cells:
            return 1 if source.shape is Shape.UNSEEN else _NO_VALUES
        return self._suitability(wanted, source) * _variety(wanted, source) * (_PATCHY if source.is_patchy else 1)

    def _suitability(self, wanted: Wanted, source: Source) -> float:
        if wanted.target.type == "string":
            return _as_text(wanted, source.shape)
        share = self.share(wanted, source)
        if wanted.target.type == "category":
            # Systems word their categories differently, so other words are only a small doubt.
            return share + (1 - share) * 0.88 * _as_text(wanted, source.shape)
        if wanted.target.type == "integer" and "stock" in wanted.own and set(source.cells) <= {"0", "1"}:
            return 0.7  # `in_stock` is as often a flag as a count.
        nearly = _NEARLY.get(wanted.target.type, _NEARLY_A_CODE).get(source.shape, 0)
        return _MISFIT + (1 - _MISFIT) * max(share, nearly)

    def _is_option(self, cell: str, wanted: Wanted) -> bool:
        if wanted not in self._options:
            options = wanted.target.options
            known = map(self._meaning, options[:_MOST_OPTIONS])
            self._options[wanted] = set[str | Concepts](map(squashed, options)).union(*known)
        return not self._options[wanted].isdisjoint(self._meaning(cell))

    def _meaning(self, text: str) -> set[str | Concepts]:
        """So that "canceled" and "storniert" both count as the option "Cancelled"."""
        if text not in self._meanings:
            terms = self._finder.terms(words) if len(words := words_of(text)) < 4 else []
            senses = (sense for term in terms if len(term) > 2 for sense in lexicon().senses.get(term, ()))
            self._meanings[text] = {
                squashed(text),
                *(sense.concepts for sense in senses if sense.concepts and not sense.rare),
            }
        return self._meanings[text]

    @cached_property
    def _finder(self) -> TermFinder:
        return TermFinder()


def _accepted(type_name: str, texts: set[str]) -> set[str]:
    if type_name in ("string", "category") or type_name not in column_types:
        return set()
    column_type = column_types[type_name]
    refused: Sequence[str] = sorted(texts)
    # The cells come from many columns, so any one spelling may suit a cell.
    for spelling in [*column_type.spellings] or (None,):
        if refused:
            text = pl.Series(refused, dtype=pl.String)
            values = column_type(column_type.options_model(), Spelling(given=spelling)).convert(Cells(text)).values
            refused = text.filter(values.is_null()).to_list()
    return texts.difference(refused)


def _variety(wanted: Wanted, source: Source) -> float:
    """A row's own id differs from row to row, while a bank statement's own account does not."""
    if len(source.cells) < 3:
        return 1
    distinct = len(set(source.cells))
    core = wanted.own - wanted.subject - {"id", "code", "reference"}
    if any(core <= relations().steady.get(subject, set()) for subject in wanted.subject) and core:
        return 0.5 if distinct == len(source.cells) else 1
    return 0.7 if distinct == 1 and (not core or core & {"counterparty", "description"}) else 1


def _as_text(wanted: Wanted, shape: Shape) -> float:
    own = wanted.own
    if shape in _ONLY_FOR:
        return 1 if own & _ONLY_FOR[shape] else 0.5
    if shape is Shape.EMAIL:
        return 1 if own & {"email", "username"} else 0.5 if own & {"name", *_IDENTIFIERS} else 0.9
    if own & _IDENTIFIERS:
        as_a_word = 0.68 if "id" in own else 0.9
        return {Shape.PROSE: 0.5, Shape.FULL_NAME: 0.55, Shape.WORDS: as_a_word, Shape.NESTED: 0.6}.get(shape, 1)
    if shape in TEXTUAL and "account" in own and "name" not in own:
        return 0.7
    if shape in (Shape.DIGITS, Shape.NUMBER) and own & {"name", "title", "description", "city"}:
        return 0.45
    if own & {"street", "address"} and shape is not Shape.STREET:
        return 0.5 if shape in NUMERIC else 0.85
    if shape is Shape.FULL_NAME and "description" in own:
        return 0.85
    if shape is Shape.CODE and own & {"name", "city"}:
        return 0.7
    return {Shape.DIGITS: 0.92, Shape.NUMBER: 0.85, Shape.CODE: 0.95, Shape.NESTED: 0.8}.get(shape, 1)
