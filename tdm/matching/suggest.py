"""Which of a file's columns fills which column of a target data model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from tdm.matching.lexicon import Kind, is_ordinal, lexicon
from tdm.matching.names import Headers
from tdm.matching.shapes import NUMERIC
from tdm.matching.sources import Source, read_sources
from tdm.matching.spelling import squashed, words_of
from tdm.matching.targets import Target, Wanted, read_targets, words_in
from tdm.matching.terms import TermFinder
from tdm.matching.values import Fits

__all__ = ["Suggestion", "Target", "suggest_mappings"]

LEAST_CONFIDENCE = 0.5
_SURE = 0.8
_BY_VALUES_ALONE = 0.55
_MOST_CANDIDATES = 12
_INTERNAL_KEYS = {"id", "key", "uuid", "guid"}
_VAGUE = {Kind.UNKNOWN, Kind.SOFT}
# Types whose cells could hardly be anything else, and what their header may hold all the same.
_TELLING_TYPES = {
    "email": _VAGUE | {Kind.HEAD, Kind.ATTRIBUTE},
    "iban": _VAGUE | {Kind.HEAD},
    "currency_code": _VAGUE | {Kind.HEAD, Kind.ATTRIBUTE},
    "country": _VAGUE,
    "url": _VAGUE,
    "category": set(Kind) - {Kind.PARTY, Kind.MARKER},
}


@dataclass(frozen=True)
class Suggestion:
    source: str
    target: str
    confidence: float
    reason: str


def suggest_mappings(
    targets: Sequence[Target],
    columns: Sequence[str],
    rows: Sequence[Sequence[str | None]],
    confirmed: Sequence[tuple[str, str]] = (),
) -> list[Suggestion]:
    """At most one suggestion for each target and each column, in the order of the targets.

    `confirmed` holds (header, target key) pairs, oldest first: of two that disagree, the later one holds.
    """
    finder = TermFinder(words_in(targets))
    wanted, sources = read_targets(targets, finder), read_sources(columns, rows, finder)
    choice = _Choice()
    choice.take(_confirmed(targets, columns, confirmed))
    choice.take(_same_name(targets, sources))
    choice.take(_by_meaning(*choice.left(wanted, sources)))
    choice.take(_by_values(*choice.left(wanted, sources)))
    return [choice.by_target[key] for key in dict.fromkeys(t.key for t in targets) if key in choice.by_target]


class _Choice:
    """Keeps each suggestion whose column and target are both still free."""

    def __init__(self) -> None:
        self.by_target: dict[str, Suggestion] = {}
        self._sources: set[str] = set()

    def is_free(self, suggestion: Suggestion) -> bool:
        return suggestion.target not in self.by_target and suggestion.source not in self._sources

    def take(self, suggestions: Iterator[Suggestion]) -> None:
        for suggestion in filter(self.is_free, suggestions):
            self.by_target[suggestion.target] = suggestion
            self._sources.add(suggestion.source)

    def left(self, wanted: Sequence[Wanted], sources: Sequence[Source]) -> tuple[list[Wanted], list[Source]]:
        return (
            [one for one in wanted if one.target.key not in self.by_target],
            [source for source in sources if source.header not in self._sources],
        )


def _confirmed(
    targets: Sequence[Target], columns: Sequence[str], confirmed: Sequence[tuple[str, str]]
) -> Iterator[Suggestion]:
    keys, present = {target.key for target in targets}, set(columns)
    respelt = {squashed(column): column for column in reversed(columns)}
    for header, key in reversed(confirmed):
        column = header if header in present else respelt.get(squashed(header))
        if column is not None and key in keys:
            yield Suggestion(column, key, 1.0, "This mapping was confirmed before.")


def _same_name(targets: Sequence[Target], sources: Sequence[Source]) -> Iterator[Suggestion]:
    named: dict[str, list[Source]] = {}
    for source in sources:
        named.setdefault(squashed(source.header), []).append(source)
    pairs = [
        (source, target)
        for target in targets
        for name in (target.label, target.key)
        for source in named.get(squashed(name), ())
        if name.strip()
    ]
    pairs.sort(key=lambda pair: (not pair[0].cells, pair[0].header not in (pair[1].key, pair[1].label)))
    return (Suggestion(source.header, target.key, 1.0, "The names are the same.") for source, target in pairs)


def _by_meaning(wanted: Sequence[Wanted], sources: Sequence[Source]) -> Iterator[Suggestion]:
    headers = Headers(sources)
    places = {source: place for place, source in enumerate(sources)}
    agreements: dict[tuple[Wanted, Source], float] = {}
    for one in wanted:
        found = [(source, worth) for source, worth in headers.agreements(one).items() if worth >= LEAST_CONFIDENCE]
        found.sort(key=lambda pair: (not pair[0].cells, -round(pair[1], 6), places[pair[0]]))
        agreements.update(((one, source), worth) for source, worth in found[:_MOST_CANDIDATES])
    fits = Fits(agreements)
    scores = {pair: round(worth * fits.weight(*pair), 6) for pair, worth in agreements.items()}
    for one, source in sorted(scores, key=lambda pair: -scores[pair] - _spelt_alike(*pair)):
        score = scores[one, source]
        is_toss_up = score < _SURE and any(scores.get((other, source)) == score for other in wanted if other is not one)
        if score > LEAST_CONFIDENCE and not is_toss_up:
            reason = _reason(one, agreements[one, source], fits.share(one, source))
            yield Suggestion(source.header, one.target.key, round(min(score, 0.98), 2), reason)


def _spelt_alike(wanted: Wanted, source: Source) -> float:
    """Decides between synonyms: "Number" is a better "Invoice number" than "ID" is."""
    label, header = words_of(wanted.target.label), words_of(source.header)
    is_internal = "number" in label and not _INTERNAL_KEYS.isdisjoint(header)
    return fuzz.ratio("".join(label), "".join(header)) / 100 * 0.04 - 0.08 * is_internal


def _reason(wanted: Wanted, agreement: float, share: float) -> str:
    names = "means the same as" if agreement > 0.9 else "is close in meaning to"
    values = "are among its options" if wanted.target.type == "category" else "fit its type"
    return f'The header {names} "{wanted.target.label}"' + (f", and the values {values}." if share > 0.5 else ".")


def _by_values(wanted: Sequence[Wanted], sources: Sequence[Source]) -> Iterator[Suggestion]:
    """For headers that say little, such as "Column 3" or a word of an unknown language."""
    kinds = {source: _kinds_in(source) for source in sources if len(source.cells) > 1 and source.shape not in NUMERIC}
    pairs = [
        (one, source)
        for one in wanted
        if one.target.type in _TELLING_TYPES
        for source in kinds
        if kinds[source] <= _TELLING_TYPES[one.target.type]
        and (one.target.type != "category" or len(set(source.cells)) > 1)
    ]
    fits = Fits(pairs)
    fitting = [(one, source) for one, source in pairs if fits.share(one, source) >= 0.6]
    for one, source in fitting:
        if sum(other is one or rival is source for other, rival in fitting) == 1:
            reason = f'The header says little, but only this column has values that suit "{one.target.label}".'
            yield Suggestion(source.header, one.target.key, _BY_VALUES_ALONE, reason)


def _kinds_in(source: Source) -> set[Kind]:
    return {lexicon().kind(concept) for concept in source.readings[0].concepts if not is_ordinal(concept)}
