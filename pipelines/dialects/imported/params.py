"""The spec names few of the rules' parameters, so the names and spellings that people would guess all work."""

import re
from typing import Any

_OTHER_NAMES = {
    "to_date": {"format": "inputFormat sourceFormat dateFormat pattern"},
    "to_decimal": {"scale": "decimalPlaces decimals places precision"},
    "pad_trim": {"padChar": "char padCharacter", "side": "direction position padSide padDirection"},
    "regex": {"pattern": "regex"},
    "range": {"min": "minValue minimum", "max": "maxValue maximum"},
    "min_length": {"length": "value min minLength"},
    "max_length": {"length": "value max maxLength"},
    "deduplicate": {"keyFields": "keys fields"},
    "outlier_detection": {"threshold": "multiplier"},
    "completeness_check": {"threshold": "min minCompleteness minShare minRatio minPercent"},
}
_WORDS = {"start": "left", "end": "right", "z_score": "zscore", "z-score": "zscore"}
_DATE_PARTS = {
    **dict.fromkeys(["yyyy", "uuuu"], "%Y"),
    **dict.fromkeys(["mmmm", "month", "mmm", "mon"], "%b"),
    **dict.fromkeys(["dddd", "ddd", "eeee", "eee"], "%a"),
    **dict.fromkeys(["dd", "d"], "%d"),
    **dict.fromkeys(["hh24", "hh", "h"], "%H"),
    **dict.fromkeys(["mm", "m"], "%m"),
    **dict.fromkeys(["xxx", "zz", "z", "x"], "%z"),
    "yy": "%y",
    "mi": "%M",
    "ss": "%S",
    ".sss": "%.f",
    "a": "%p",
}
_DATE_PART = re.compile("'([^']*)'|" + "|".join(map(re.escape, sorted(_DATE_PARTS, key=len, reverse=True))), re.I)


def canonical(rule: str, given: dict[str, Any]) -> dict[str, Any]:
    params = {name: value for name, value in given.items() if value is not None}
    if rule == "to_decimal" and params.keys() & {"scale", "decimalPlaces", "decimals", "places"}:
        params.pop("precision", None)  # It then counts all digits, of which the column holds any number.
    if type(params.get("minPercent")) in (int, float):
        params["minPercent"] /= 100 if params["minPercent"] <= 1 else 1
    for name, others in _OTHER_NAMES.get(rule, {}).items():
        if name not in params and (other := next((each for each in others.split() if each in params), None)):
            params[name] = params.pop(other)
    for name in ("side", "method", "action"):
        if isinstance(word := params.get(name), str):
            params[name] = _WORDS.get(word.lower(), word.lower())
    if type(params.get("padChar")) is int:
        params["padChar"] = str(params["padChar"])
    if rule == "regex" and params.get("flags") in ("i", "") and isinstance(params.get("pattern"), str):
        params["pattern"] = "(?i)" * len(params.pop("flags")) + params["pattern"]
    if rule == "to_date" and isinstance(params.get("format"), str):
        params["format"] = _date_format(params["format"])
    return params


def _date_format(format: str) -> str:
    """From the letters of JavaScript, Java or SQL, in which "mm" is the minute only after an hour."""
    if re.fullmatch("(?i)iso[-_ ]?(8601)?", format):
        return "YMD"
    if "%" in format or "yy" not in format.lower().replace("uu", "yy"):
        return format
    pattern = _DATE_PART.sub(lambda part: _DATE_PARTS[part[0].lower()] if part[1] is None else part[1], format)
    pattern = re.sub("(%H[:.]?)%m", r"\1%M", pattern)
    return pattern.replace("%H", "%I") if "%p" in pattern else pattern
