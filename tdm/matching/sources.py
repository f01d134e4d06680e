"""The file's side of a match: what each column's header may mean, and what its cells look like."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tdm.matching.lexicon import Concepts, Kind, lexicon
from tdm.matching.readings import Reader, Reading, likeliest, terms_of
from tdm.matching.shapes import Shape, sample_cells, shape_of
from tdm.matching.terms import TermFinder

_NAME = frozenset({"name"})
_FIRST_NAME, _LAST_NAME = _NAME | {"first"}, _NAME | {"last"}
_WITHOUT_PREFIX = 0.96
_WITHOUT_REMARK = 0.72
_WITHOUT_CONTAINERS = 0.88
_ONE_OF_TWO = 0.8
_LAST_WORD = 0.65
_ID_AS_A_NAME = {Shape.FULL_NAME: 1, Shape.WORDS: 0.7}
_EITHER = re.compile(r"([^\W\d]{3,30})\.?/([^\W\d]{3,30})")
_PATH_MARK = re.compile(r"(?<=[\w\]]{2})[./](?=\w\w)|__(?=\w\w)| [->] |::?")
_REMARK = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_OWNERS = (Kind.ENTITY, Kind.PARTY, Kind.QUALIFIER, Kind.MARKER)


@dataclass(frozen=True, eq=False)
class Source:
    header: str
    readings: list[Reading]
    cells: list[str]
    shape: Shape
    is_patchy: bool
    """Even the first rows have gaps."""


def read_sources(columns: Sequence[str], rows: Sequence[Sequence[str | None]], finder: TermFinder) -> list[Source]:
    names = [terms_of(column, finder) for column in columns]
    reader = Reader(names)
    prefixes = _shared_prefixes(names, reader)
    sources: dict[str, Source] = {}
    for place, (header, terms) in enumerate(zip(columns, names, strict=True)):
        cells = sample_cells(rows, place)
        shape = shape_of(cells) if rows else Shape.UNSEEN
        readings = [
            Reading(concepts, odds * worth)
            for kept, worth in _shortenings(header, terms, prefixes, reader, finder)
            for concepts, odds in reader.read(kept)
        ]
        readings += [other for reading in readings for other in _as_the_cells_show(reading, shape)]
        is_patchy = len(sample_cells(rows[:5], place)) < len(rows[:5])
        sources.setdefault(header, Source(header, likeliest(readings), cells, shape, is_patchy))
    return _with_name_halves(list(sources.values()))


def _shortenings(
    header: str, terms: list[str], prefixes: set[str], reader: Reader, finder: TermFinder
) -> Iterator[tuple[list[str], float]]:
    """The header's terms, and what is left of them without the parts that may only be packaging."""
    yield terms, 1
    while len(terms) > 1 and terms[0] in prefixes:
        terms = terms[1:]
        yield terms, _WITHOUT_PREFIX
    if _REMARK.search(header):
        yield terms_of(_REMARK.sub(" ", header), finder), _WITHOUT_REMARK
    if _EITHER.search(header):
        yield from ((terms_of(_EITHER.sub(one, header), finder), _ONE_OF_TWO) for one in (r"\1", r"\2"))
    if len(terms) > 1 and _kinds(terms[-1], reader) == {Kind.ATTRIBUTE}:
        # In English the last word says what a thing is: a "price discount" is a discount.
        yield [*(term for term in terms[:-1] if _kinds(term, reader) != {Kind.ATTRIBUTE}), terms[-1]], _LAST_WORD
    *parents, leaf = _PATH_MARK.split(header)
    if parents:
        # In `summary.beds` the parent is a mere container, but in `seller.name` it says whose name this is.
        above = (term for term in terms_of(" ".join(parents), finder) if term not in prefixes)
        owners = [term for term in above if not _kinds(term, reader).isdisjoint(_OWNERS)]
        own = terms_of(leaf, finder)
        says_enough = owners or any(_kinds(term, reader) - {Kind.HEAD} for term in own) or "date" in own
        if says_enough:
            yield [*owners, *own], _WITHOUT_CONTAINERS


def _as_the_cells_show(reading: Reading, shape: Shape) -> Iterator[Reading]:
    """Some systems export a name as `owner_id`, or call a document's number its `name`."""
    if shape in _ID_AS_A_NAME and reading.concepts > {"id"}:
        yield Reading(reading.concepts - {"id"}, reading.likelihood * _ID_AS_A_NAME[shape])
    if shape is Shape.CODE and reading.concepts == _NAME:
        yield Reading(frozenset({"id"}), reading.likelihood * _WITHOUT_CONTAINERS)


def _kinds(term: str, reader: Reader) -> set[Kind]:
    return {lexicon().kind(concept) for concept in reader.read([term])[0].concepts}


def _shared_prefixes(names: Sequence[Sequence[str]], reader: Reader) -> set[str]:
    """Terms that lead so many headers that they name the table, as in `hs_email` or `Lead.Owner`."""
    prefixes: set[str] = set()
    while leading := Counter(terms[0] for terms in names if len(terms) > 1):
        term, count = leading.most_common(1)[0]
        kinds = _kinds(term, reader)
        share = 0.25 if kinds <= {Kind.UNKNOWN} else 0.5 if kinds <= {Kind.ENTITY, Kind.PARTY} else 0.9
        if count < max(3, share * len(names)):
            break
        prefixes.add(term)
        names = [terms[1:] if terms and terms[0] == term else terms for terms in names]
    return prefixes


def _with_name_halves(sources: list[Source]) -> list[Source]:
    """Beside "Vorname" or "Prénom", a bare "Name" or "Nom" is the last name. Beside "Apellido" it is the first."""
    meanings = {source.readings[0].concepts for source in sources}
    halves: dict[Concepts, Concepts] = {}
    for meaning in meanings:
        for given, other in ((_FIRST_NAME, _LAST_NAME), (_LAST_NAME, _FIRST_NAME)):
            if given <= meaning and (meaning - given) | other not in meanings:
                halves[(meaning - given) | _NAME] = (meaning - given) | other
    return [
        replace(source, readings=[Reading(half)]) if (half := halves.get(source.readings[0].concepts)) else source
        for source in sources
    ]
