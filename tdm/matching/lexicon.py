"""The words of all languages, and the concepts that they stand for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, cached_property
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import NamedTuple

from tdm.matching.spelling import romanised

VOCABULARY = files("tdm.matching") / "vocabulary"
ENGLISH = "en"

# How these letters are typed where a system allows only ASCII.
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})

Concepts = frozenset[str]


class Kind(StrEnum):
    """The part that a concept plays in a name, which decides how much it matters when only one side has it."""

    FILLER = "filler"  # of, field
    HEAD = "head"  # id, date, amount: the sort of value, which says little by itself
    ATTRIBUTE = "attribute"  # city, weight: enough to name a column
    ENTITY = "entity"  # order, product: a thing that has attributes
    PARTY = "party"  # customer, manager: someone who has attributes
    QUALIFIER = "qualifier"  # created, net, billing: tells alike columns apart
    MARKER = "marker"  # previous, maximum: makes it another column than the plain one
    SOFT = "soft"  # primary, current: often left out
    UNIT = "unit"  # kg, USD
    UNKNOWN = "unknown"


class Sense(NamedTuple):
    concepts: Concepts
    language: str
    rare: bool


@dataclass
class Lexicon:
    senses: dict[str, list[Sense]] = field(default_factory=dict)
    """By term. A phrase is held without spaces, so that it is found however a header joins it."""
    kinds: dict[str, Kind] = field(default_factory=dict)

    def kind(self, concept: str) -> Kind:
        return self.kinds.get(concept) or (Kind.MARKER if concept.isdigit() else Kind.UNKNOWN)

    @cached_property
    def terms_by_initial(self) -> dict[str, list[str]]:
        terms: dict[str, list[str]] = {}
        for term in self.senses:
            terms.setdefault(term[0], []).append(term)
        return terms

    def add(self, concepts: list[str], terms: str, language: str) -> None:
        meaning = frozenset(concept for concept in concepts if self.kinds[concept] is not Kind.FILLER)
        usual, rare = Sense(meaning, language, False), Sense(meaning, language, True)
        if not terms.isascii():
            terms = romanised(f"{terms} {terms.translate(_DIGRAPHS)}")
        for term in dict.fromkeys(terms.replace("-", "").split()):
            self.senses.setdefault(term.removesuffix("?"), []).append(rare if term.endswith("?") else usual)


@cache
def lexicon() -> Lexicon:
    loaded = Lexicon()
    for file in files_in("concepts"):
        for kind, line in lines_of(file):
            concept, _, terms = line.partition(":")
            loaded.kinds[concept] = Kind(kind)
            loaded.add([concept], f"{concept} {terms}", ENGLISH)
    for file in files_in("words"):
        language = file.name.removesuffix(".txt")
        for _, line in lines_of(file):
            concepts, _, terms = line.partition(":")
            loaded.add(concepts.split(), terms, language)
    return loaded


def is_ordinal(concept: str) -> bool:
    return concept.isdigit() or concept in ("primary", "secondary", "third")


def lines_of(file: Traversable) -> Iterator[tuple[str, str]]:
    """Each line of a vocabulary file, after the name of the `[section]` that it stands in."""
    section = ""
    for line in file.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif line and not line.startswith("#"):
            yield section, line


def files_in(folder: str) -> list[Traversable]:
    found = (file for file in (VOCABULARY / folder).iterdir() if file.name.endswith(".txt"))
    return sorted(found, key=lambda file: file.name)
