"""How often a caller may ask. Counted in Redis where that is the broker, and otherwise in each process."""

import logging
import math
import time

from django.conf import settings
from django.core.cache import caches
from django.core.cache.backends.base import BaseCache

from config.access.actors import Actor
from config.core.errors import HeadraceError

logger = logging.getLogger(__name__)

WINDOW_SECONDS = 10
"""All of a window's requests may come at once."""


class TooOften(HeadraceError):
    def __init__(self, cause: str, seconds: int) -> None:
        wait = f"{seconds} s" if seconds < 120 else f"{math.ceil(seconds / 60)} minutes"
        super().__init__("rate_limited", cause, f"Try again in {wait}.")
        self.seconds = seconds


def count_request_of(actor: Actor) -> None:
    if actor.is_embedded:
        # By customer, since tokens cost nothing to mint.
        count_request("embed", str(actor.customer_id))
    elif actor.key_id:
        count_request("key", actor.key_id)


def count_request(kind: str, caller: str) -> None:
    if not (rate := settings.REQUESTS_PER_SECOND[kind]):
        return
    window, elapsed = divmod(time.time(), WINDOW_SECONDS)
    if _count(f"{kind}:{caller}:{window:.0f}") > rate * WINDOW_SECONDS:
        cause = f"There have been more than {rate * WINDOW_SECONDS:,} requests in {WINDOW_SECONDS} seconds."
        raise TooOften(cause, math.ceil(WINDOW_SECONDS - elapsed))


def _count(name: str) -> int:
    own = caches["default"]
    if "shared" in settings.CACHES and not own.get("shared-is-down"):
        from redis import RedisError

        try:
            return _increment(caches["shared"], name)
        except RedisError:
            logger.warning("Redis cannot be reached, so this process counts requests by itself for now.")
            own.set("shared-is-down", True, WINDOW_SECONDS)
    return _increment(own, name)


def _increment(cache: BaseCache, name: str) -> int:
    try:
        return cache.incr(name)
    except ValueError:
        return 1 if cache.add(name, 1, 2 * WINDOW_SECONDS) else cache.incr(name)
