"""Which code page a text is in, and whether its bytes leave a doubt about that."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from connectors.formats.word_shapes import accents_of, is_odd, is_one_language, words_of

WESTERN = "cp1252"
# Of those that read a text alike, the first is named.
CODE_PAGES = {
    WESTERN: "Western (Windows)",
    "cp1250": "Central European (Windows)",
    "cp1254": "Turkish",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic (Windows)",
    "cp1253": "Greek (Windows)",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp932": "Japanese (Windows)",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp949": "Korean",
    "mac-roman": "Western (Mac)",
    "cp850": "Western (DOS)",
    "cp852": "Central European (DOS)",
    "iso8859-2": "Central European (ISO)",
    "cp866": "Cyrillic (DOS)",
    "koi8-r": "Cyrillic (KOI8)",
    "iso8859-5": "Cyrillic (ISO)",
    "iso8859-7": "Greek (ISO)",
    "euc_jis_2004": "Japanese (EUC)",
    "big5hkscs": "Chinese, Hong Kong",
    "cp1258": "Vietnamese",
    "iso8859-1": "Western (ISO)",
}

# No code page has one of these bytes inside a character.
_BETWEEN_WORDS = re.compile(rb"[\x00-\x2f\x3a-\x3f]+")
_MOST_WORDS = 1_000
# Factors on the confidence that the detector has in a reading.
_FAVOUR = 2.2
_SELDOM = 0.6
_ONE_LANGUAGE = 1.5
_ODD_WORD = 0.35
_CLOSE = 0.6
"""A reading with this share of the best score is a rival."""
_FEW_WORDS = 2
_MOST_CHOICES = 5
_ICELANDIC = re.compile("[ðþý]", re.IGNORECASE)
_INSIDE_A_WORD = re.compile(r"[a-z](?!’([stdm]|ll|re|ve)\b)[^\x00-\x7f][a-z]")


@dataclass(frozen=True)
class Reading:
    code_pages: list[str]
    """All that give this text."""
    text: str
    words: list[str]
    odd_words: int


@dataclass(frozen=True)
class Guess:
    code_pages: list[str]
    """The likeliest, and then those that read the text alike."""
    choices: list[Reading]
    """None unless there is a doubt. The likeliest comes first."""


def guess(lines: list[bytes], usual: str | None, among: Iterable[str] = CODE_PAGES) -> Guess | None:
    """`usual` is the code page of the sender's earlier files. None if none fits."""
    readings = _readings(lines, sorted(among, key=lambda code_page: code_page != usual))
    if not readings:
        return None
    fewest = min(reading.odd_words for reading in readings)
    known = readings[0] if usual in readings[0].code_pages and readings[0].odd_words == fewest else None
    western = next((reading for reading in readings if WESTERN in reading.code_pages), None)
    favourite = known or western
    if western and western is favourite and _has_only_signs(western, 0) and not _INSIDE_A_WORD.search(western.text):
        return Guess(western.code_pages, [])
    scores = {each.text: _score(each, fewest) * _favour(each, favourite, each is known) for each in readings}
    ranked = sorted(readings, key=lambda reading: -scores[reading.text])
    close = [reading for reading in ranked if scores[reading.text] >= _CLOSE * scores[ranked[0].text]]
    if known and (known is close[0] or (known in close and len(known.words) <= _FEW_WORDS)):
        return Guess(known.code_pages, [])
    if western in close:
        close.sort(key=lambda reading: reading is not western)
    elif western and (_has_only_signs(western, 1) or (len(western.words) <= _FEW_WORDS and not western.odd_words)):
        close.append(western)  # So little does not rule out the commonest.
    if len(close) == 1 and not known:
        return Guess(close[0].code_pages, [])
    others = [reading for reading in ranked if reading.odd_words == fewest]
    choices = {each.text: each for each in [close[0], *filter(None, [known]), *close, *others]}
    return Guess(close[0].code_pages, list(choices.values())[:_MOST_CHOICES])


@cache
def read_alike_by(code_pages: tuple[str, ...]) -> bytes:
    """The bytes that mean the same in all of them."""
    meanings = ({bytes([byte]).decode(each, "replace") for each in code_pages} for byte in range(256))
    return bytes(byte for byte, meant in enumerate(meanings) if len(meant) == 1)


def _readings(lines: list[bytes], code_pages: list[str]) -> list[Reading]:
    words = list(dict.fromkeys(word for word in _BETWEEN_WORDS.split(b" ".join(lines)) if not word.isdigit()))
    telling = [word for word in words if not word.isascii()]
    sample = b" ".join(words if len(words) <= _MOST_WORDS else telling[:_MOST_WORDS])
    by_text: dict[str, list[str]] = {}
    for code_page in code_pages:
        with suppress(UnicodeError):
            by_text.setdefault(sample.decode(code_page), []).append(code_page)
    return [Reading(alike, text, found := words_of(text), sum(map(is_odd, found))) for text, alike in by_text.items()]


def _has_only_signs(reading: Reading, odd_words: int) -> bool:
    """Such as "£5" and curly quotes, about which the frequencies of letters say nothing."""
    return reading.odd_words <= odd_words and not accents_of(reading.words)


def _favour(reading: Reading, favourite: Reading | None, is_known: bool) -> float:
    # Beyond the odd name, these are seldom Icelandic, and mostly Turkish or Baltic letters misread.
    if WESTERN in reading.code_pages and 5 * sum(map(bool, map(_ICELANDIC.search, reading.words))) > len(reading.words):
        return 1 if is_known else _SELDOM
    return _FAVOUR if reading is favourite else 1


def _score(reading: Reading, fewest_odd_words: int) -> float:
    import chardet

    code_page = reading.code_pages[0]
    # The detector knows prose, so capitals and digits only mislead it.
    prose = re.sub(r"[\d ]+", " ", f" {reading.text.lower()} ").encode(code_page, "ignore")
    found = chardet.detect(prose, include_encodings=reading.code_pages, no_match_encoding=None)
    more_odd = reading.odd_words - fewest_odd_words
    # Any long text has a few odd words. It counts for more where they are many of its words.
    oddness = min(more_odd, 1) + 2 * more_odd / len(reading.words)
    language = _ONE_LANGUAGE if is_one_language(accents_of(reading.words)) else 1
    return float(found["confidence"] * language * _ODD_WORD**oddness)
