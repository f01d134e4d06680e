"""Finds the vocabulary's terms in a header's words: phrases, inflections, compounds, slips and abbreviations."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from rapidfuzz import fuzz, process
from rapidfuzz.distance import LCSseq

from tdm.matching.lexicon import ENGLISH, lexicon

_LONGEST_PHRASE = 6
_LONGEST_WORD = 48
_ENGLISH_ENDINGS = (("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e"))
_FOREIGN_ENDING = re.compile(r"(?:[aeiouy]{1,2}(?:[nrst]|go|[ck]h|v)?|[ns])$")
_FOREIGN_BASE_ENDINGS = ("", "a", "e", "o", "i", "y", "ie", "ia", "iya", "os", "is")
_VOWEL = re.compile("[aeiou]")
_LINKS = ("", "s", "n", "e", "en", "es")
# Nearly any word can be cut into two-letter terms, so only these may be part of one.
_SHORT_PARTS = frozenset("id no nr dt cd nm is at on to of by po wo tx ts ad kd".split())  # noqa: SIM905


class TermFinder:
    """Knows the words of the targets too, since headers may join, shorten or misspell those as well."""

    def __init__(self, target_words: Iterable[str] = ()) -> None:
        self._senses = lexicon().senses
        self._found: dict[str, list[str]] = {}
        self._own_words: set[str] = set()
        self._target_words = sorted(word for word in set(target_words) if not word.isdigit())
        self._own_words = self._lacking(self._target_words)
        self._found.clear()

    def terms(self, words: Sequence[str]) -> list[str]:
        """Terms of the vocabulary, and in the singular the words that it lacks."""
        terms: list[str] = []
        start = 0
        while start < len(words):
            for end in range(min(len(words), start + _LONGEST_PHRASE), start + 1, -1):
                if phrase := self._phrase(words[start:end]):
                    terms.append(phrase)
                    start = end
                    break
            else:
                terms += self._in_word(words[start])
                start += 1
        return terms

    def _phrase(self, words: Sequence[str]) -> str | None:
        joined = "".join(words)
        return next((term for term in (joined, _singular(joined)) if self._is_known(term)), None)

    def _is_known(self, term: str) -> bool:
        return term in self._senses or term in self._own_words

    def _in_word(self, word: str) -> list[str]:
        if word in self._senses or word.isdigit() or len(word) > _LONGEST_WORD:
            return [word]
        if word not in self._found:
            self._found[word] = self._search(word)
        return self._found[word]

    def _lacking(self, words: list[str]) -> set[str]:
        """What the vocabulary does not know of the targets' words."""
        found = {word: self._in_word(word) for word in words}
        foreign = {word for word in words if any(ENGLISH not in self._languages(term) for term in found[word])}
        if len(foreign) < len(words) / 2:
            # In an English model "call" is a word of its own, and not a form of the Spanish "calle".
            doubtful = (word for word in words if word in foreign or not all(map(self._is_known, found[word])))
            found |= {word: [_singular(word)] for word in doubtful if word not in self._senses}
        return {term for terms in found.values() for term in terms if term not in self._senses}

    def _search(self, word: str) -> list[str]:
        if not word.isascii():
            return self._unspaced(word)
        if base := self._uninflected(word):
            return [base]
        if parts := self._compound(word):
            return parts
        if meant := self._shortened(word) or self._misspelt(word):
            return [meant]
        return self._half_known(word) or [_singular(word)]

    def _uninflected(self, word: str) -> str | None:
        if _singular(word) in self._own_words:
            return _singular(word)
        for ending, base_ending in _ENGLISH_ENDINGS:
            base = word.removesuffix(ending) + base_ending
            if word.endswith(ending) and len(base) > 2 and self._is_known(base) and ENGLISH in self._languages(base):
                return base
        for stem in (word[:-1] if word[-1] in "aeiouyns" else word, _FOREIGN_ENDING.sub("", word), word):
            for ending in _FOREIGN_BASE_ENDINGS if len(stem) > 3 else ():
                if stem + ending in self._senses and self._languages(stem + ending) - {ENGLISH, "erp"}:
                    return stem + ending
        return None

    def _languages(self, term: str) -> set[str]:
        return {sense.language for sense in self._senses.get(term, ())} or {ENGLISH}

    def _compound(self, word: str) -> list[str] | None:
        """The fewest known parts that make up the word, all English or of one other language."""
        splits: dict[int, list[str]] = {0: []}
        for start in range(len(word)):
            for end, part in self._parts_at(word, start) if start in splits else ():
                parts = [*splits[start], part]
                if (end not in splits or _rank(parts) < _rank(splits[end])) and self._share_a_language(parts):
                    splits[end] = parts
        whole = splits.get(len(word))
        return whole if whole and len(word) >= 3 * len(whole) - 1 else None

    def _parts_at(self, word: str, start: int) -> Iterator[tuple[int, str]]:
        for end in range(start + 2, len(word) + 1):
            part = word[start:end]
            if part in _SHORT_PARTS or (len(part) > 2 and self._is_known(part)):
                links = _LINKS if self._languages(part) != {ENGLISH} else _LINKS[:2]
                yield from ((end + len(link), part) for link in links if word.startswith(link, end))
            elif len(part) > 4 and f"{part}e" in self._senses:  # Adresse, but Adresszusatz.
                yield end, f"{part}e"

    def _share_a_language(self, parts: list[str]) -> bool:
        foreign = [languages for part in parts if ENGLISH not in (languages := self._languages(part))]
        return not foreign or bool(set.intersection(*foreign))

    def _unspaced(self, word: str) -> list[str]:
        """For Chinese, Japanese and Korean: the longest known term at each place."""
        terms: list[str] = []
        unknown = ""
        while word:
            term = next((word[:end] for end in range(len(word), 0, -1) if self._is_known(word[:end])), "")
            if term:
                terms += [unknown, term]
            unknown = "" if term else unknown + word[0]
            word = word[len(term) or 1 :]
        return [term for term in (*terms, unknown) if term]

    def _shortened(self, word: str) -> str | None:
        """The word of a target that this is the start of, or any English word with its vowels dropped."""
        if len(word) < 3:
            return None
        if fitting := [own for own in self._target_words if _abbreviates(word, own)]:
            closest = min(fitting, key=len)
            return closest if closest in self._senses else self._uninflected(closest)
        if len(word) < 4 or _VOWEL.search(word.removesuffix("e"), 1):
            return None
        alike = (term for term in lexicon().terms_by_initial.get(word[0], ()) if _skeleton(term) == _skeleton(word))
        return next((term for term in alike if ENGLISH in self._languages(term)), None)

    def _misspelt(self, word: str) -> str | None:
        if len(word) < 6:
            return None
        candidates = [*sorted(self._own_words), *lexicon().terms_by_initial.get(word[0], ())]
        closest = process.extractOne(word, candidates, scorer=fuzz.ratio, score_cutoff=87)
        return closest[0] if closest else None

    def _half_known(self, word: str) -> list[str] | None:
        """A long known end or start beside an unknown rest."""
        for cut in range(3, len(word) - 1):
            end = word[cut:]
            if self._is_known(end) and (len(end) > 4 or end in ("id", "nr", "name", "date", "code", "type")):
                return [_singular(word[:cut]), end]
        cuts = range(len(word) - 4, 4, -1)
        return next(([word[:cut], _singular(word[cut:])] for cut in cuts if self._is_known(word[:cut])), None)


def _rank(parts: list[str]) -> tuple[int, int]:
    return len(parts), -sum(map(len, parts))


def _singular(word: str) -> str:
    if len(word) < 4 or word.endswith(("ss", "us", "is")):
        return word
    return f"{word[:-3]}y" if word.endswith("ies") else word.removesuffix("s")


@lru_cache(maxsize=16_384)
def _skeleton(word: str) -> str:
    return "".join(letter for letter, _ in groupby(word[0] + _VOWEL.sub("", word[1:])))


def _abbreviates(short: str, word: str) -> bool:
    if word.startswith(short):
        return True
    return short[0] == word[0] and not _VOWEL.search(short, 1) and LCSseq.similarity(short, word) == len(short)
