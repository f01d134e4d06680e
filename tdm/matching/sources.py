"""The file's side of a match: what each column's header may mean, and what its cells look like."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tdm.matching.lexicon import Concepts, Kind, lexicon
from tdm.matching.readings import Reader, Reading, terms_of
from tdm.matching.shapes import Shape, sample_cells, shape_of
from tdm.matching.terms import TermFinder

_NAME = frozenset({"name"})
_FIRST_NAME, _LAST_NAME = _NAME | {"first"}, _NAME | {"last"}
_WITHOUT_PREFIX = 0.96


@dataclass(frozen=True, eq=False)
class Source:
    header: str
    readings: list[Reading]
    cells: list[str]
    shape: Shape


def read_sources(columns: Sequence[str], rows: Sequence[Sequence[str | None]], finder: TermFinder) -> list[Source]:
    names = [terms_of(column, finder) for column in columns]
    reader = Reader(names)
    prefixes = _shared_prefixes(names, reader)
    sources: dict[str, Source] = {}
    for place, (header, terms) in enumerate(zip(columns, names, strict=True)):
        readings = reader.read(terms)
        while len(terms) > 1 and terms[0] in prefixes:
            terms = terms[1:]
            readings += [Reading(concepts, odds * _WITHOUT_PREFIX) for concepts, odds in reader.read(terms)]
        cells = sample_cells(rows, place)
        sources.setdefault(header, Source(header, readings, cells, shape_of(cells) if rows else Shape.UNSEEN))
    return _with_name_halves(list(sources.values()))


def _shared_prefixes(names: Sequence[Sequence[str]], reader: Reader) -> set[str]:
    """Terms that lead so many headers that they name the table, as in `hs_email` or `Lead.Owner`."""
    prefixes: set[str] = set()
    while leading := Counter(terms[0] for terms in names if len(terms) > 1):
        term, count = leading.most_common(1)[0]
        kinds = {lexicon().kind(concept) for concept in reader.read([term])[0].concepts}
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
