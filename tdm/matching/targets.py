"""The model's side of a match: every name under which a target's column may come."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tdm.matching.lexicon import Concepts, Kind, lexicon
from tdm.matching.readings import Reader, Reading, likeliest, terms_of
from tdm.matching.relations import relations
from tdm.matching.spelling import words_of
from tdm.matching.terms import TermFinder

DATE_TYPES = ("date", "datetime")
NUMBER_TYPES = ("integer", "decimal", "float", "percentage")

_PARAPHRASED = 0.92
LAST_RESORT = 0.72
_FIRST_OF_ITS_KIND = 0.62
_DESCRIBED = 0.85
_LONGEST_DESCRIPTION = 6

_BARE_NAMES = (("date",), ("date", "create"), ("name",), ("description",), ("amount",), ("quantity",), ("status",))

# What a type says about its column, whatever the column is called.
_TYPE_CONCEPTS = {
    "date": "date",
    "datetime": "date",
    "email": "email",
    "phone": "phone",
    "country": "country",
    "currency_code": "currency",
    "iban": "iban",
    "bic": "bic",
    "vat_number": "taxid",
    "gtin": "barcode",
    "postal_code": "postcode",
}
_TYPE_CONTEXT = {
    "date": "time",
    "datetime": "time",
    "time": "time",
    "integer": "quantity total",
    "decimal": "amount quantity total",
    "float": "amount quantity total",
    "percentage": "percent rate",
    "boolean": "flag status consent active",
    "url": "url",
    "uuid": "id",
}


@dataclass(frozen=True)
class Target:
    key: str
    label: str
    type: str
    options: Sequence[str] = ()
    description: str = ""


@dataclass(frozen=True, eq=False)
class Wanted:
    target: Target
    readings: list[Reading]
    own: Concepts
    """The concepts of its key and label."""
    context: Concepts
    """What a header may add without changing its meaning."""
    subject: Concepts
    """What the model's rows are, such as orders. It goes without saying on both sides."""
    aliases: Concepts
    """Other names for the subject."""
    elsewhere: Concepts
    """The concepts of the other targets."""
    claimed: frozenset[Concepts]
    """The meanings of the other targets, without the subject."""


def words_in(targets: Sequence[Target]) -> Iterator[str]:
    return (word for target in targets for name in (target.key, target.label) for word in words_of(name))


def read_targets(targets: Sequence[Target], finder: TermFinder) -> list[Wanted]:
    names = [[terms_of(name, finder) for name in _names(target)] for target in targets]
    reader = Reader([terms for spellings in names for terms in spellings])
    direct = [_direct(target, spellings, reader) for target, spellings in zip(targets, names, strict=True)]
    owns = [frozenset().union(*(reading.concepts for reading in readings)) for readings in direct]
    subject = _subject(owns)
    aliases = frozenset(alias for concept in subject for alias in relations().subjects.get(concept, ()))
    # A paraphrase may not claim another target's name, unless the values will tell the two apart.
    steady = {"id"}.union(*(relations().steady.get(concept, ()) for concept in subject))
    meanings = (reading.concepts - subject for readings in direct for reading in readings)
    taken = frozenset(meaning for meaning in meanings if meaning == {"id"} or not meaning <= steady)
    uses = Counter(concept for own in owns for concept in own)
    everywhere = frozenset(uses)
    firsts = {frozenset(name): _first_with(name[0], owns) for name in _BARE_NAMES}
    wanted = []
    for target, readings, own in zip(targets, direct, owns, strict=True):
        others = [other for reading in readings for other in _paraphrases(reading, subject)]
        others += _implied(target, reader, finder)
        others += (Reading(name, _FIRST_OF_ITS_KIND) for name, first in firsts.items() if first is own)
        claimed = taken - {reading.concepts - subject for reading in readings}
        elsewhere = everywhere - {concept for concept in own if uses[concept] == 1}
        readings = likeliest([*readings, *(other for other in others if other.concepts - subject not in taken)])
        wanted.append(
            Wanted(target, readings, own, _context(target, own), subject, aliases - everywhere, elsewhere, claimed)
        )
    return wanted


def _names(target: Target) -> list[str]:
    """ "State / province" is two names, and "Weight (kg)" is also known without its remark."""
    bare = re.sub(r"\(.*?\)", "", target.label)
    alternatives = re.split(r" / | or ", bare)
    return list(dict.fromkeys([target.label, target.key, bare, *alternatives]))


def _direct(target: Target, spellings: list[list[str]], reader: Reader) -> list[Reading]:
    readings = []
    for terms in spellings:
        found = reader.read(terms)
        # A model's names are chosen with care, so only their plainest senses count.
        readings += [Reading(concepts) for concepts, odds in found if concepts and odds == found[0].likelihood]
    if target.type in DATE_TYPES:
        readings = [Reading(reading.concepts - {"time"} | {"date"}) for reading in readings]
    return likeliest(readings)


def _implied(target: Target, reader: Reader, finder: TermFinder) -> Iterator[Reading]:
    """Names that follow from a target's type, initials and description."""
    if concept := _TYPE_CONCEPTS.get(target.type):
        label = reader.read(terms_of(target.label, finder))[0].concepts
        owners = {other for other in label if lexicon().kind(other) not in (Kind.HEAD, Kind.ATTRIBUTE)}
        if target.type not in DATE_TYPES:
            yield Reading(frozenset({concept, *owners}), _PARAPHRASED)
    words = words_of(target.label)
    if len(words) > 2:
        yield Reading(frozenset(["".join(word[0] for word in words)]), LAST_RESORT)
    described = terms_of(target.description, finder)
    if len(described) <= _LONGEST_DESCRIPTION and (concepts := reader.read(described)[0].concepts):
        yield Reading(concepts, _DESCRIBED)


def _first_with(head: str, owns: Sequence[Concepts]) -> Concepts | None:
    """A bare "Date" or "Name" is most likely the one that a model lists first, unless that is a special one."""
    first = next((own for own in owns if head in own), frozenset())
    return None if any(lexicon().kind(concept) in (Kind.MARKER, Kind.ATTRIBUTE) for concept in first) else first


def _context(target: Target, own: Concepts) -> Concepts:
    by_type = set(_TYPE_CONTEXT.get(target.type, "").split())
    by_type.difference_update(*(relations().rivals.get(concept, ()) for concept in own))
    return own.union(by_type, *(relations().context.get(concept, ()) for concept in own))


def _subject(owns: Sequence[Concepts]) -> Concepts:
    """The thing that the first columns, the status and the type are about."""
    votes: Counter[str] = Counter()
    for place, own in enumerate(owns):
        things = sorted(concept for concept in own if lexicon().kind(concept) in (Kind.ENTITY, Kind.PARTY))
        if not things and place == 0 and own & {"id", "name"}:
            things = sorted(concept for concept in own if lexicon().kind(concept) in (Kind.UNKNOWN, Kind.QUALIFIER))
        names_the_row = bool(own & {"id", "name", "code", "reference", "title"})
        vote = (6 if place == 0 else 3 if place == 1 else 1) if names_the_row else 0
        vote += 4 * ("status" in own) + 2 * ("type" in own) + ("date" in own) * (4 if place < 2 else 2)
        votes.update(dict.fromkeys(things, vote))
        votes.update({thing: 5 for thing, signs in relations().signs.items() if own & signs and place < 3})
    return frozenset(thing for thing, count in votes.most_common(1) if count >= 3)


def _paraphrases(reading: Reading, subject: Concepts) -> Iterator[Reading]:
    concepts = reading.concepts
    core = frozenset(concept for concept in concepts - subject if concept not in ("primary", "current"))
    cores = {core, frozenset("id" if concept in ("code", "reference") else concept for concept in core)}
    for paraphrase in relations().paraphrases:
        if paraphrase.subjects and not paraphrase.subjects & subject:
            continue
        for name in paraphrase.equals:
            if name - subject in cores and (name & concepts or "id" in name):
                yield from (Reading(other, _PARAPHRASED) for other in paraphrase.equals)
                yield from (Reading(other, LAST_RESORT) for other in paraphrase.fallbacks)
            elif name < concepts and not paraphrase.subjects:
                yield from (Reading(concepts - name | other, _PARAPHRASED) for other in paraphrase.equals)
    if core == {"date"}:
        yield from (Reading(frozenset({moment, "date"}), LAST_RESORT) for moment in ("create", "start"))
