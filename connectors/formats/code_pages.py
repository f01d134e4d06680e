"""Which code page chardet takes a text for, and whether a person must confirm that."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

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
_CAPITALS = re.compile(rb"(?<![\x80-\xff])[A-Z]+")
_CONTROL_CHARACTER = re.compile(r"[\x80-\x9f]")
_MOST_WORDS = 1_000
_MOST_CHOICES = 5
# Differences in the detector's confidence.
_NO_LEAD, _CLEAR_LEAD = 0.025, 0.2


@dataclass(frozen=True)
class Reading:
    code_pages: list[str]
    """All that give this text."""
    text: str
    confidence: float = 0
    language: str | None = None


@dataclass(frozen=True)
class Guess:
    code_pages: list[str]
    """The likeliest, and then those that read the text alike."""
    choices: list[Reading]
    """None unless there is a doubt. The likeliest comes first."""


def guess(lines: list[bytes], usual: str | None, among: Iterable[str] = CODE_PAGES) -> Guess | None:
    """`usual` is the code page of the sender's earlier files. None if none fits."""
    if not (ranked := _readings(_sample(lines), sorted(among, key=lambda code_page: code_page != usual))):
        return None
    best, *others = ranked
    expected = [reading for reading in ranked if (usual or WESTERN) in reading.code_pages]
    likeliest = next((reading for reading in expected if best.confidence - reading.confidence < _NO_LEAD), best)
    if likeliest in expected:
        # Turkish letters in the Western code page look Icelandic.
        is_sure = bool(usual) or (likeliest is best and best.language != "is")
    else:
        is_sure = all(best.confidence - reading.confidence > _CLEAR_LEAD for reading in others)
    legible = [reading for reading in ranked if not _CONTROL_CHARACTER.search(reading.text)]
    choices = {reading.text: reading for reading in [likeliest, *expected, *legible]}
    return Guess(likeliest.code_pages, list(choices.values())[:_MOST_CHOICES] if others and not is_sure else [])


@cache
def read_alike_by(code_pages: tuple[str, ...]) -> bytes:
    """The bytes that mean the same in all of them."""
    meanings = ({bytes([byte]).decode(each, "replace") for each in code_pages} for byte in range(256))
    return bytes(byte for byte, meant in enumerate(meanings) if len(meant) == 1)


def _sample(lines: list[bytes]) -> bytes:
    """The detector knows prose, so a table's repeats, digits and capitals only mislead it."""
    words = dict.fromkeys(word for word in _BETWEEN_WORDS.split(b" ".join(lines)) if not word.isdigit())
    return b" ".join(sorted(words, key=bytes.isascii)[:_MOST_WORDS])


def _readings(sample: bytes, code_pages: list[str]) -> list[Reading]:
    """The likeliest comes first."""
    import chardet

    by_text: dict[str, list[str]] = {}
    for code_page in code_pages:
        with suppress(UnicodeError):
            by_text.setdefault(sample.decode(code_page), []).append(code_page)
    prose = _CAPITALS.sub(lambda capitals: capitals[0].lower(), sample)
    ranking = chardet.detect_all(
        prose, ignore_threshold=True, compat_names=False, include_encodings=code_pages, no_match_encoding=None
    )
    readings = []
    for found in ranking:
        if found["encoding"] and (text := sample.decode(found["encoding"], "replace")) in by_text:
            readings.append(Reading(by_text.pop(text), text, found["confidence"], found["language"]))
    # It leaves out those that it has nothing to say for, which does not rule them out.
    return [*readings, *(Reading(alike, text) for text, alike in by_text.items())]
