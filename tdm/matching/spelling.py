"""Cuts a header into plain lower-case words, whatever its casing, accents and script."""

import re
import unicodedata

from anyascii import anyascii

_SIGNS = str.maketrans({"#": " no ", "№": " no ", "%": " percent ", "$": " usd ", "€": " eur ", "£": " gbp "})
_COMMENT_MARK = re.compile(r"^#(?=\w)")
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\x00-\x7f]+")


class _Romanised(dict[int, str]):
    """Latin, Greek and Cyrillic letters in ASCII. Other scripts would lose too much, and stay as they are."""

    def __missing__(self, point: int) -> str:
        letter = chr(point)
        if letter.isalpha() and (0x7F < point < 0x530 or 0x1E00 <= point < 0x2000):
            plain = anyascii(letter).replace("'", "")
            letter = plain.upper() if letter.isupper() else plain.lower()
        self[point] = letter
        return letter


_ROMANISED = _Romanised()


def romanised(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_ROMANISED)


def words_of(header: str) -> tuple[str, ...]:
    """`billingAddress.Straße2` gives billing, address, strasse, 2."""
    return tuple(word.lower() for word in _WORD.findall(romanised(_COMMENT_MARK.sub("", header).translate(_SIGNS))))


def squashed(header: str) -> str:
    """Equal for headers that differ only in case, spacing and punctuation."""
    letters = unicodedata.normalize("NFKC", header).casefold()
    # Marks are kept because they are the vowels of Indic scripts and Thai.
    return "".join(letter for letter in letters if unicodedata.category(letter)[0] in "LNM") or letters.strip()
