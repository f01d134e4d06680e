"""How well a header's meaning agrees with a target's.

Agreement starts at 1. Each concept that only one side has takes a share of it, by the part that the concept plays.
"""

import math
from collections.abc import Iterator, Sequence
from enum import IntEnum

from tdm.matching.lexicon import Concepts, Kind, is_ordinal, lexicon
from tdm.matching.relations import relations
from tdm.matching.shapes import NUMERIC, TEXTUAL, Shape
from tdm.matching.sources import Source
from tdm.matching.targets import DATE_TYPES, LAST_RESORT, NUMBER_TYPES, Wanted

_CONTRADICTED = 0.3
_UNSAID = 0.93
_SET_APART = 0.62
_CLAIMED = 0.65
_HARMLESS = 0.96
_ONLY_THE_SUBJECT = 0.88
_BELONGS_ELSEWHERE = 0.85


class Anchor(IntEnum):
    """The most telling concept that both sides have. Sharing "city" excuses more than sharing "date"."""

    HEAD = 0
    THING = 1
    ATTRIBUTE = 2


# What is left of the agreement, for each Anchor.
_WHEN_MISSING = {
    Kind.HEAD: (0.4, 0.4, 0.8),
    Kind.ATTRIBUTE: (0.1, 0.2, 0.56),
    Kind.ENTITY: (0.4, 0.65, 0.8),
    Kind.PARTY: (0.4, 0.6, 0.78),
    Kind.QUALIFIER: (0.35, 0.5, 0.75),
    Kind.MARKER: (0.3, 0.4, 0.45),
    Kind.SOFT: (0.8, 0.85, 0.88),
    Kind.UNIT: (0.9, 0.95, 0.95),
    Kind.UNKNOWN: (0.3, 0.55, 0.68),
}
_WHEN_ADDED = {
    Kind.HEAD: (0.4, 0.35, 0.35),
    Kind.ATTRIBUTE: (0.3, 0.35, 0.48),
    Kind.ENTITY: (0.45, 0.68, 0.76),
    Kind.PARTY: (0.4, 0.62, 0.66),
    Kind.QUALIFIER: (0.5, 0.62, 0.74),
    Kind.MARKER: (0.4, 0.45, 0.5),
    Kind.SOFT: (0.85, 0.88, 0.9),
    Kind.UNIT: (0.8, 0.8, 0.8),
    Kind.UNKNOWN: (0.55, 0.72, 0.78),
}
_ANCHORS = {
    Kind.ATTRIBUTE: Anchor.ATTRIBUTE,
    Kind.UNKNOWN: Anchor.ATTRIBUTE,
    Kind.ENTITY: Anchor.THING,
    Kind.PARTY: Anchor.THING,
    Kind.QUALIFIER: Anchor.THING,
    Kind.MARKER: Anchor.THING,
}
# Ways to give a target such as "Department" that does not say how it wants to be given.
_WAYS_TO_NAME = {"name": 0.97, "title": 0.88, "description": 0.85, "code": 0.8, "id": 0.72, "reference": 0.72}
_WAYS_TO_REACH = {"email": 0.7, "username": 0.7}
_CHARGES = {"ship", "deliver", "handling"}
# Heads that a header can leave out, because its cells show them.
_SHOWN_BY = {
    "date": {Shape.DATE, Shape.DIGITS},
    "time": {Shape.DATE, Shape.CLOCK},
    "amount": NUMERIC,
    "quantity": NUMERIC,
    "rate": NUMERIC,
    "percent": NUMERIC,
    "url": {Shape.LINK},
    "flag": {Shape.YES_NO},
    "name": TEXTUAL,
    "title": TEXTUAL,
    "id": {Shape.DIGITS, Shape.CODE},
    "code": {Shape.DIGITS, Shape.CODE},
    "reference": {Shape.DIGITS, Shape.CODE},
}


class Headers:
    """A file's headers, indexed by concept so that a target meets only those that could agree with it."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._kind = lexicon().kind
        self._relations = relations()
        self._holders: dict[str, set[tuple[Concepts, Shape]]] = {}
        self._sources: dict[tuple[Concepts, Shape], list[tuple[Source, float]]] = {}
        for source in sources:
            for concepts, likelihood in source.readings:
                self._sources.setdefault((concepts, source.shape), []).append((source, likelihood))
                for concept in concepts:
                    self._holders.setdefault(concept, set()).add((concepts, source.shape))

    def agreements(self, wanted: Wanted) -> dict[Source, float]:
        best: dict[Source, float] = {}
        for asked, worth in wanted.readings:
            for given, shape in self._candidates(asked, wanted):
                if worth < 1 and self._strays_too_far(asked, worth, given, wanted):
                    continue
                agreement = worth * self._agreement(asked, given, shape, wanted)
                for source, likelihood in self._sources[given, shape]:
                    best[source] = max(best.get(source, 0), agreement * likelihood)
        return best

    def _strays_too_far(self, asked: Concepts, worth: float, given: Concepts, wanted: Wanted) -> bool:
        """A paraphrase is already one step away from the target, so a header has less room to differ from it."""
        absent = asked - given - wanted.subject
        if worth <= LAST_RESORT:
            return bool(absent - {"date", "name"} if len(asked) > 1 else absent)
        telling = (concept for concept in absent - wanted.aliases if self._kind(concept) in _ANCHORS)
        return any(given.isdisjoint(self._relations.stand_ins.get(concept, ())) for concept in telling)

    def _candidates(self, asked: Concepts, wanted: Wanted) -> set[tuple[Concepts, Shape]]:
        telling = {concept for concept in asked - wanted.subject - wanted.aliases if self._kind(concept) in _ANCHORS}
        if telling and all(self._kind(concept) is Kind.PARTY for concept in telling):
            telling |= asked & {"name"}
        stand_ins = (self._relations.stand_ins.get(concept, ()) for concept in telling or asked)
        return set().union(*(self._holders.get(concept, ()) for concept in (telling or asked).union(*stand_ins)))

    def _agreement(self, asked: Concepts, given: Concepts, shape: Shape, wanted: Wanted) -> float:
        agreement, missing, added = self._pair_off(asked, given, wanted)
        met = asked - missing
        if all(map(is_ordinal, met)):
            return 0
        if met <= wanted.subject:
            if any(self._kind(concept) is not Kind.HEAD for concept in missing):
                return 0
            agreement *= _ONLY_THE_SUBJECT
        if given - wanted.subject - wanted.aliases in wanted.claimed:
            agreement *= _CLAIMED
        if any(self._contradictions(missing, added, wanted)):
            agreement *= _CONTRADICTED
        anchor = max((_ANCHORS.get(self._kind(concept), Anchor.HEAD) for concept in met - wanted.subject), default=0)
        # A header that has what sets this target apart from the others need not say the rest.
        distinctive = (given & wanted.own) - wanted.elsewhere - wanted.subject
        is_set_apart = any(self._kind(concept) in _ANCHORS and not is_ordinal(concept) for concept in distinctive)
        for concept in missing:
            is_excused = is_set_apart and self._kind(concept) not in (Kind.HEAD, Kind.MARKER)
            agreement *= max(self._when_missing(concept, anchor, shape, wanted), _SET_APART if is_excused else 0)
        # A wordy header is doubted for its worst word, and less for each further one.
        worst, *others = sorted(self._when_added(concept, anchor, asked, wanted) for concept in added) or [1.0]
        return agreement * worst * math.pow(math.prod(others), 0.6)

    def _pair_off(self, asked: Concepts, given: Concepts, wanted: Wanted) -> tuple[float, set[str], set[str]]:
        """What the stand-ins are worth, and the concepts of the target and of the header that have no partner."""
        worth_of_all, missing, added = 1.0, set(), set(given - asked)
        for concept in sorted(asked - given):
            stand_ins = self._relations.stand_ins.get(concept, {})
            worth, stand_in = max(((stand_ins[other], other) for other in added & stand_ins.keys()), default=(0, ""))
            if stand_in and concept not in wanted.subject and not self._is_another_moment(concept, stand_in, wanted):
                worth_of_all *= worth
                added.remove(stand_in)
            else:
                missing.add(concept)
        return worth_of_all, missing, added

    def _is_another_moment(self, concept: str, stand_in: str, wanted: Wanted) -> bool:
        """A shipping address is a delivery address, but a shipping date is no delivery date."""
        return wanted.target.type in DATE_TYPES and stand_in in self._relations.rivals.get(concept, ())

    def _when_missing(self, concept: str, anchor: int, shape: Shape, wanted: Wanted) -> float:
        kind = self._kind(concept)
        if (concept, shape) in (("amount", Shape.DIGITS), ("quantity", Shape.NUMBER)):
            return 0.85
        if concept in wanted.subject or shape in _SHOWN_BY.get(concept, ()):
            return _UNSAID
        if concept in wanted.aliases:
            return 0.85
        if concept in _SHOWN_BY and (shape in (Shape.UNSEEN, Shape.EMPTY) or concept == "date"):
            return 0.75
        if kind is Kind.PARTY and shape is Shape.FULL_NAME:
            return 0.65
        if kind is Kind.HEAD and concept not in _SHOWN_BY and anchor > Anchor.HEAD:
            return 0.5 if shape in NUMERIC else 0.8 if anchor == Anchor.ATTRIBUTE else 0.6
        return _WHEN_MISSING[kind][anchor]

    def _when_added(self, concept: str, anchor: int, asked: Concepts, wanted: Wanted) -> float:
        kind = self._kind(concept)
        if concept in wanted.subject:
            return 0.99
        if concept in wanted.context or (kind is Kind.UNIT and wanted.target.type in NUMBER_TYPES):
            return _HARMLESS
        if concept in wanted.aliases or any(concept in self._relations.context.get(other, ()) for other in asked):
            return 0.88
        if any(concept in self._relations.stand_ins.get(other, ()) for other in asked if other not in wanted.subject):
            return 0.8
        is_text = wanted.target.type in ("string", "category")
        if concept in _WAYS_TO_NAME and is_text and asked.isdisjoint(_SHOWN_BY.keys() | _WAYS_TO_NAME.keys()):
            return _WAYS_TO_NAME[concept]
        if concept in _WAYS_TO_REACH and is_text and all(self._kind(other) is Kind.PARTY for other in asked):
            return _WAYS_TO_REACH[concept]
        if concept == "id" and wanted.target.type in NUMBER_TYPES and anchor == Anchor.ATTRIBUTE:
            return 0.8  # "No. pages" is a count.
        if concept in _CHARGES and "unit" in wanted.own:
            return _CONTRADICTED  # A delivery cost is no unit cost.
        is_elsewhere = concept in wanted.elsewhere and kind is not Kind.SOFT
        return _WHEN_ADDED[kind][anchor] * (_BELONGS_ELSEWHERE if is_elsewhere else 1)

    def _contradictions(self, missing: set[str], added: set[str], wanted: Wanted) -> Iterator[bool]:
        for concept in missing - wanted.subject:
            for other in added - wanted.own - wanted.subject:
                two_parties = self._kind(concept) is self._kind(other) is Kind.PARTY
                yield two_parties or other in self._relations.rivals.get(concept, ())
