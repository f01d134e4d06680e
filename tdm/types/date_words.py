"""The words in a date: names of months and weekdays in the main languages, and the small words around them."""

import re
from functools import cache
from itertools import product
from typing import NamedTuple

from tdm.types.reading import unaccented

ANY_WEEKDAY = 0b1111111

_ENGLISH = ("en",)
_LANGUAGES = (*_ENGLISH, *"de de_AT fr es it pt nl sv da nb fi pl cs ro hu tr ru uk el id".split())  # noqa: SIM905
_MORE_MONTHS = {"sept": 9, "mrz": 3, "maerz": 3}
_MORE_WEEKDAYS = {"tues": 1, "weds": 2, "thur": 3, "thurs": 3}
_FILLERS = {
    *("st", "nd", "rd", "th", "er", "o", "of", "the", "de", "del", "den", "le", "el", "feira"),
    *("r", "г", "р", "года", "年", "月", "日", unaccented("년"), unaccented("월"), unaccented("일")),
}


class Wording(NamedTuple):
    month: int | None
    """None where the month is one of the numbers."""
    weekdays: int
    """One bit for each day that it may fall on, Monday lowest: a short name can differ between languages."""


def read_wording(shape: str) -> Wording | None:
    """Of a date with `0` for each of its numbers, such as "tue, 0th march 0". None if that is no date."""
    shape = re.sub("[‐‑–]", "-", unaccented(shape))
    if re.search(r"[^\w\s,./'’°-]|_|^[^0]+ 0 ?- ?0$", shape):  # The last is a span of days: "May 5-10".
        return None
    tokens = [token for token in re.findall(r"0|[^\W0]+", shape) if token not in _FILLERS]
    # English first, because loading the other languages takes a while.
    return _in_languages(tokens, _ENGLISH) or _in_languages(tokens, _LANGUAGES)


def _in_languages(tokens: list[str], languages: tuple[str, ...]) -> Wording | None:
    weekday: str | None
    month: str | None
    match ["word" if token != "0" else 0 for token in tokens]:
        case [0, 0, 0]:
            return Wording(None, ANY_WEEKDAY)
        case [0, "word", 0] | ["word", 0, 0]:
            weekday, month = None, next(token for token in tokens if token != "0")
        case ["word", 0, 0, 0] | [0, 0, 0, "word"]:
            weekday, month = next(token for token in tokens if token != "0"), None
        case ["word", 0, "word", 0] | ["word", "word", 0, 0]:
            weekday, month = (token for token in tokens if token != "0")
        case [0, "word", 0, "word"] | ["word", 0, 0, "word"]:
            month, weekday = (token for token in tokens if token != "0")
        case _:
            return None
    months, weekdays = _names(languages)
    if (month and month not in months) or (weekday and weekday not in weekdays):
        return None
    return Wording(months[month] if month else None, weekdays[weekday] if weekday else ANY_WEEKDAY)


@cache
def _names(languages: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
    from babel import Locale

    months = {name: {number} for name, number in _MORE_MONTHS.items()}
    weekdays = {name: 1 << number for name, number in _MORE_WEEKDAYS.items()}
    for locale in map(Locale.parse, languages):
        for context, width in product(("format", "stand-alone"), ("wide", "abbreviated")):
            for number, name in locale.months[context][width].items():
                months.setdefault(_word(name), set()).add(number)
            for number, name in locale.days[context][width].items():
                weekdays[_word(name)] = weekdays.get(_word(name), 0) | 1 << number
    return {name: min(numbers) for name, numbers in months.items() if len(numbers) == 1}, weekdays


def _word(name: str) -> str:
    return unaccented(name).rstrip(".").removesuffix("-feira")
