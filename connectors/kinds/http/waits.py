"""How long a server asks to be left alone."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from httpx2 import Headers

_PREFIXES = ("ratelimit-", "x-ratelimit-", "x-rate-limit-")
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h)")
_EPOCH_FROM = 1e9


def asked_wait(headers: Headers, is_limited: bool) -> float | None:
    """In seconds. Most servers tell when their window resets with every reply, which counts once it is used up."""
    if (wait := _seconds(headers.get("retry-after", ""), headers)) is not None:
        return wait
    combined = dict(re.findall(r"\b(r|t|remaining|reset)=(\d+)", headers.get("ratelimit", "")))
    windows = [(combined.get("r") or combined.get("remaining"), combined.get("t") or combined.get("reset", ""))]
    for prefix in _PREFIXES:
        reset = headers.get(f"{prefix}reset-after") or headers.get(f"{prefix}reset", "")
        windows.append((headers.get(f"{prefix}remaining"), reset))
    waits = (_seconds(reset, headers) for left, reset in windows if left in ("0", "0.0") or (is_limited and not left))
    return max((wait for wait in waits if wait is not None), default=None)


def _seconds(text: str, headers: Headers) -> float | None:
    if re.fullmatch(f"({_DURATION.pattern})+", text):
        return sum(float(number) * _UNITS[unit] for number, unit in _DURATION.findall(text))
    moment: float | None
    if re.fullmatch(r"\d+(\.\d+)?", text):
        if (number := float(text)) < _EPOCH_FROM:
            return number
        moment = number / 1000 if number > 1000 * _EPOCH_FROM else number
    elif (moment := _moment(text)) is None:
        return None
    # By the server's clock, which may differ from ours.
    return max(0.0, moment - (_moment(headers.get("date", "")) or time.time()))


def _moment(text: str) -> float | None:
    for parse in (parsedate_to_datetime, datetime.fromisoformat):
        with suppress(ValueError, OverflowError):
            moment = parse(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
