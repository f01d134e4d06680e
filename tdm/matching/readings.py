"""What a header may mean, judged by its own words and by the headers beside it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tdm.matching.lexicon import ENGLISH, Concepts, Sense, lexicon
from tdm.matching.relations import relations
from tdm.matching.spelling import words_of
from tdm.matching.terms import TermFinder

UNLIKELY = 0.78
_OVERRULED = 0.66
_MOST_READINGS = 12
_MOST_WORDS = 24


class Reading(NamedTuple):
    concepts: Concepts
    likelihood: float = 1.0


def terms_of(name: str, finder: TermFinder) -> list[str]:
    # The end of a long path or question is what names the column.
    return finder.terms(words_of(name)[-_MOST_WORDS:])


class Reader:
    """Reads the names of one table. "Land" and "State" mean what the other names make likely."""

    def __init__(self, names: Sequence[Sequence[str]]) -> None:
        self._senses = lexicon().senses
        self._languages, self._is_foreign = self._detect_languages(names)
        plain = (self._in_languages(term) for terms in names for term in terms)
        self._present = {concept for senses in plain if len(senses) == 1 for concept in next(iter(senses))}
        self._meanings: dict[str, dict[Concepts, float]] = {}

    def read(self, terms: Sequence[str]) -> list[Reading]:
        """The likeliest first."""
        readings = [Reading(frozenset())]
        for term in terms:
            if term not in self._meanings:
                self._meanings[term] = self._cued(self._in_languages(term))
            readings = likeliest(
                [
                    Reading(reading.concepts | concepts, reading.likelihood * likelihood)
                    for reading in readings
                    for concepts, likelihood in self._meanings[term].items()
                ]
            )[:_MOST_READINGS]
        return readings

    def _detect_languages(self, names: Sequence[Sequence[str]]) -> tuple[set[str], bool]:
        votes: Counter[str] = Counter()
        foreign_names = 0
        for terms in names:
            telling = (term for term in terms if len(term) > 3 or not term.isascii())
            spoken = ({sense.language for sense in self._senses.get(term, ())} for term in telling)
            foreign = {language for languages in spoken if ENGLISH not in languages for language in languages}
            votes.update(foreign)
            foreign_names += bool(foreign)
        enough = max(0.6 * max(votes.values(), default=0), min(2, len(names) / 5))
        return {language for language, count in votes.items() if count >= enough}, foreign_names > len(names) / 4

    def _in_languages(self, term: str) -> dict[Concepts, float]:
        senses = self._senses.get(term, [])
        native = [sense for sense in senses if sense.language in self._languages]
        english = [sense for sense in senses if sense.language == ENGLISH]
        weighted: list[tuple[Sense, float]] = [(sense, 1.0) for sense in native]
        weighted += [(sense, UNLIKELY if native and self._is_foreign else 1.0) for sense in english]
        if not weighted and (len(term) > 2 or not term.isascii()):
            weighted = [(sense, 0.95 if len(term) > 3 else UNLIKELY) for sense in senses]
        meanings: dict[Concepts, float] = {}
        for sense, weight in weighted:
            meanings[sense.concepts] = max(meanings.get(sense.concepts, 0), weight * (UNLIKELY if sense.rare else 1))
        return meanings or {frozenset([term]): 1.0}

    def _cued(self, meanings: dict[Concepts, float]) -> dict[Concepts, float]:
        if len(meanings) == 1:
            return dict.fromkeys(meanings, 1.0)
        cues = {meaning: relations().cues.get(min(meaning)) for meaning in meanings if len(meaning) == 1}
        cued = {meaning for meaning, wanted in cues.items() if wanted and wanted & self._present}
        if cued:
            return {meaning: 1.0 if meaning in cued else _OVERRULED for meaning in meanings}
        return {meaning: min(odds, UNLIKELY) if cues.get(meaning) else odds for meaning, odds in meanings.items()}


def likeliest(readings: Sequence[Reading]) -> list[Reading]:
    """Each meaning once, the likeliest first."""
    best: dict[Concepts, Reading] = {}
    for reading in sorted(readings, key=lambda reading: -reading.likelihood):
        best.setdefault(reading.concepts, reading)
    return list(best.values())
