"""Spark's regular expressions are Java's. This spells them for Polars."""

import re

_NAMES = "Alpha Alnum ASCII Blank Cntrl Digit Graph Lower Print Punct Space Upper XDigit"
_CLASSES = {"w": "word", "s": "space"} | {f"p{{{name}}}": name.lower() for name in _NAMES.split()}
_ASCII = {f"\\{escape}": f"[[:{name}:]]" for escape, name in _CLASSES.items()}
_ASCII |= {f"\\{escape[0].upper()}{escape[1:]}": f"[[:^{name}:]]" for escape, name in _CLASSES.items()}
_OTHERS = {r"\<": "<", r"\>": ">", r"\v": r"[\n-\r\x85\u2028\u2029]"}
_ALL_SCRIPTS = "(?U)"
_READ_OTHERWISE = re.compile(r"\[[^\]]*?(\[:\^?\w+:\]|--|~~)")
"""Within a class, these are plain characters to Java, and a named class or an operator to Polars."""


def translated_pattern(pattern: str) -> str:
    """Java's classes hold only ASCII unless a flag says otherwise, and its dot takes no carriage return."""
    if odd := _READ_OTHERWISE.search(re.sub(r"\\.", "_", pattern)):
        raise ValueError(rf"{odd[1]} cannot stand in brackets. Write a class as \p{{Alpha}}, and a sign as \- or \~.")
    escapes = _OTHERS if pattern.startswith(_ALL_SCRIPTS) else _OTHERS | _ASCII
    rest = pattern.removeprefix(_ALL_SCRIPTS)
    return rest and "(?R)" + re.sub(r"\\[pP]\{\w+\}|\\.", lambda found: escapes.get(found[0], found[0]), rest)


def translated_replacement(replacement: str, groups: int) -> str:
    """As many digits after a $ as name a group."""

    def translated(found: re.Match[str]) -> str:
        if found[3]:
            raise ValueError(f"The pattern has no group {found[3]}. Group 0 is the whole match.")
        return f"${{{found[2]}}}" if found[2] else (found[1] or "$").replace("$", "$$")

    numbers = "|".join(map(str, range(groups, -1, -1)))
    return re.sub(rf"\\(.)|\$({numbers})|\$([0-9])|\$(?!\{{)", translated, replacement)
