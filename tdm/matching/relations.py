"""Which concepts stand in for one another, which contradict, and which names are paraphrases."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import chain, permutations

from tdm.matching.lexicon import VOCABULARY, Concepts, files_in, lines_of

ALIKE = 0.87
FALLBACK = 0.68

Links = dict[str, set[str]]


@dataclass(frozen=True)
class Paraphrase:
    subjects: Concepts
    """Empty where it holds for every table."""
    equals: list[Concepts]
    fallbacks: list[Concepts]


@dataclass(frozen=True)
class Relations:
    """The files in vocabulary/relations say what each of these means."""

    stand_ins: dict[str, dict[str, float]]
    rivals: Links
    context: Links
    cues: Links
    signs: Links
    subjects: Links
    steady: Links
    paraphrases: list[Paraphrase]


@cache
def relations() -> Relations:
    links: dict[str, Links] = defaultdict(dict)
    for section, line in chain.from_iterable(map(lines_of, files_in("relations"))):
        left, directed, right = line.partition(":")
        pairs = [(left, other) for other in right.split()] if directed else permutations(line.split(), 2)
        for concept, other in pairs:
            links[section].setdefault(concept, set()).add(other)
    stand_ins: dict[str, dict[str, float]] = {}
    for section, worth in (("fallback", FALLBACK), ("alike", ALIKE)):
        for concept, others in links[section].items():
            stand_ins.setdefault(concept, {}).update(dict.fromkeys(others, worth))
    paraphrases = [_paraphrase(section, line) for section, line in lines_of(VOCABULARY / "paraphrases.txt")]
    return Relations(
        stand_ins,
        links["rivals"],
        links["context"],
        links["cues"],
        links["signs"],
        links["subjects"],
        links["steady"],
        paraphrases,
    )


def _paraphrase(section: str, line: str) -> Paraphrase:
    equals, _, fallbacks = line.partition("~")
    return Paraphrase(
        frozenset(section.split()) - {"any"},
        [frozenset(name.split()) for name in equals.split("=")],
        [frozenset(name.split()) for name in fallbacks.split(",") if name],
    )
