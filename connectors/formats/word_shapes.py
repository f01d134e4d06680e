"""Whether decoded text looks like writing. In a few names, that tells more than the frequencies of their letters."""

import re
import unicodedata
from functools import cache

_ALPHABETS = [
    set(letters)
    for letters in (
        *("àâçéèêëîïôœùûüÿ", "äéößü", "áéíñóúü", "àáâãçéêíóôõúü", "àèéìíòóùú", "àçèéíïòóúü", "áèéëïóöü"),
        *("åæéòóôøü", "åäéöšüž", "áæðéíóöúýþ", "ąćęłńóśźż", "áčďéěíňóöřšťúůüýž", "áäčďéíĺľňóôöŕšťúüýž", "áéíóöőúüű"),
        *("čćđšž", "ăâîşţ", "ąčęėįšųūž", "āčēģīķļņšūž", "äöõüšž", "âçğıîöşûü"),
    )
]
_WORD = re.compile(r"[A-Za-z]*[^\x00-\x7f][^\x00-\x40\x5b-\x60\x7b-\x7f]*")
_SHAPES = {
    "!": "¤¦¨¯¸ˆ˜ˇ˘˙˛˝˚ƒ¬¶‡†∂∑∏∫√∆◊≈⁄‗ﬁﬂ",
    "-": "\xa0’´–—…·×",
    "(": "‚„«¡¿•µ",
    "$": "£¥¢§©",
    ")": "®™²³¹ºª”",
    "s": "ß",
}
_ODD = re.compile(
    r"""!
    | [aAéÉ][жЖ] | [жЖ][aAéÉ] | 字[aé]  # Two scripts
    | \w[()*$]+\w | \w\( | \)\w | [()*$]{3} | \$(\w{4}|\w?[éÉ])  # A sign where a letter belongs
    | [éж][AÉЖ] | aÉ | É[AÉ][aé] | A[AÉ]é | AÉa  # A capital out of place
    """,
    re.VERBOSE,
)
# What "Gdańsk", "Michał" and a Mac's "García" come to in the Western code page.
_MISREAD = re.compile(r"\wñ(?![aeiouáéíóú])|\w{3}³|\w{3}’a\b", re.IGNORECASE)


def words_of(text: str) -> list[str]:
    """Those that are not ASCII."""
    return list(dict.fromkeys(_WORD.findall(text)))


def is_odd(word: str) -> bool:
    return bool(_ODD.search("".join(map(_shape, word))) or _MISREAD.search(word)) or not is_one_language(
        accents_of([word])
    )


def accents_of(words: list[str]) -> set[str]:
    """The Latin letters beyond ASCII, in lower case. One that stands alone is a sign, as in "Ø 20"."""
    letters = set("".join(word for word in words if len(word) > 1).lower())
    return {letter for letter in letters if _shape(letter) in "és"}


def is_one_language(accents: set[str]) -> bool:
    return any(accents <= alphabet for alphabet in _ALPHABETS)


@cache
def _shape(character: str) -> str:
    """A letter stands for its script and case. Signs open `(`, close `)`, go with numbers `$`, or are junk `!`."""
    if character.isascii():
        return "A" if character.isupper() else "a"
    if shape := next((shape for shape, members in _SHAPES.items() if character in members), None):
        return shape
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category in ("Cc", "Co", "Cn") or "\u2500" <= character <= "\u25a0":
        return "!"
    if category[0] not in "LM":
        return "-" if character >= "\u3000" else "*"
    if name.startswith("LATIN"):
        return "É" if character.isupper() else "é"
    return "Ж" if character.isupper() else "ж" if character < "\u3000" or "HALFWIDTH" in name else "字"
