"""Requests that sign in, follow redirects and are tried again."""

import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import count

import httpx2

from config.core.errors import HeadraceError
from connectors.kinds.http.calls import Call, linked, origin
from connectors.kinds.http.complaints import Refused, Secrets
from connectors.kinds.http.config import CREDENTIAL_NAME, HttpConfig
from connectors.kinds.http.credentials import Credentials
from connectors.kinds.http.waits import asked_wait
from connectors.kinds.http.wire import Reply, Sink, Wire
from connectors.kinds.site import Site

_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 10
_FIRST_BACK_OFF = 0.5
_LONGEST_BACK_OFF = 60
_SILENT = ("timed_out", "unreachable", "host_unknown")


@dataclass(frozen=True)
class Patience:
    tries: int = 6
    tries_when_silent: int = 3
    tries_when_limited: int = 10
    longest_wait: float = 900


WATCHED = Patience(tries=2, tries_when_silent=1, tries_when_limited=2, longest_wait=5)
"""While a person waits for the page."""

Stamp = Callable[[], Mapping[str, str]]
"""Headers that are made anew for each try."""


class Client:
    def __init__(
        self, config: HttpConfig, site: Site, wire: Wire, pause: Callable[[float], None], patience: Patience
    ) -> None:
        self.secrets = Secrets()
        self._config, self._wire, self._pause, self._patience = config, wire, pause, patience
        self._origin = origin(httpx2.URL(config.base_url))
        self._credentials = Credentials(config.auth, site, wire, self.secrets)
        self._owed_wait = 0.0

    def send(self, call: Call, sink: Sink | None = None, stamp: Stamp = dict, follow: bool = True) -> Reply:
        """A successful reply, or an error."""
        self._wait(self._owed_wait)
        tries, may_renew = count(1), True
        while True:
            try:
                reply = self._through_redirects(replace(call, headers={**call.headers, **stamp()}), sink, follow)
                if reply.status == 401 and may_renew and self._is_own(reply.url) and self._credentials.expire():
                    may_renew = False
                    continue
                if not reply.is_success:
                    raise Refused(reply, self.secrets, self._fix(reply))
            except HeadraceError as error:
                if (wait := self._back_off(error, next(tries))) is None:
                    error.retryable = False  # Or the execution would repeat all these tries.
                    raise
                self._wait(wait)
                may_renew = True
            else:
                self._owed_wait = asked_wait(reply.headers, is_limited=False) or 0
                return reply

    def _is_own(self, url: httpx2.URL) -> bool:
        return origin(url) == self._origin

    def _fix(self, reply: Reply) -> str:
        if reply.status in _REDIRECTS:
            return "Redirects are not followed here. Enter the final address, and check how the connector signs in."
        if reply.status in (401, 403) and not self._is_own(reply.url):
            return "The API led there, but credentials go only to the base address. Correct that if it has moved."
        return ""

    def _through_redirects(self, call: Call, sink: Sink | None, follow: bool) -> Reply:
        for _ in range(_MOST_REDIRECTS):
            reply = self._wire.exchange(self._request(call), self._config.timeout_seconds, sink, lambda: self._pause(0))
            if not follow or reply.status not in _REDIRECTS or "location" not in reply.headers:
                return reply
            url = linked(call.url, reply.headers["location"])
            # Within the API a POST keeps its body, without which it would ask for other records.
            is_result = reply.status == 303 or (reply.status < 303 and not self._is_own(url))
            call = Call("GET", url, call.headers) if is_result else replace(call, url=url)
        raise HeadraceError("redirect_loop", "The server redirects without end.", "Check the address and the sign-in.")

    def _request(self, call: Call) -> httpx2.Request:
        headers = {"accept": "application/json, */*;q=0.8"}
        if call.body is not None:
            headers["content-type"] = "application/x-www-form-urlencoded" if call.is_form else "application/json"
        if self._is_own(call.url):
            call = self._credentials.signed(call)
            given = [*self._config.headers.items(), *call.headers.items()]
            for name, value in given:
                if CREDENTIAL_NAME.search(name):
                    self.secrets.keep(value.rpartition(" ")[2])
            headers |= {name.lower(): value.strip() for name, value in given}
        else:
            call = replace(call, url=self._credentials.without_key(call.url))
        encoded = httpx2.Headers(headers, encoding="utf-8")
        return httpx2.Request(call.method, call.url, headers=encoded, content=call.content)

    def _back_off(self, error: HeadraceError, tries: int) -> float | None:
        """None where another try is of no use."""
        asked, most = None, self._patience.tries if error.retryable else 0
        if error.code in _SILENT:
            most = self._patience.tries_when_silent
        elif isinstance(error, Refused) and (error.retryable or error.reply.status == 403):
            asked = asked_wait(error.reply.headers, is_limited=error.reply.status == 429)
            if asked is not None or error.reply.status == 429:
                most = self._patience.tries_when_limited
        if most and self._config.retries is not None and self._patience is not WATCHED:
            most = self._config.retries + 1
        if tries >= most:
            return None
        return asked or min(_FIRST_BACK_OFF * 2.0 ** (tries - 1), _LONGEST_BACK_OFF) * random.uniform(1, 1.25)

    def _wait(self, seconds: float) -> None:
        if seconds > (longest := self._patience.longest_wait):
            cause = f"The API's rate limit asks for a wait of {seconds:,.0f} seconds, and the most is {longest:g}."
            raise HeadraceError("rate_limited", cause, "Try again after that time.")
        self._pause(seconds)


@contextmanager
def connected(config: HttpConfig, site: Site, pause: Callable[[float], None], patience: Patience) -> Iterator[Client]:
    with closing(Wire(site, config.confidential_addresses)) as wire:
        client = Client(config, site, wire, pause, patience)
        try:
            yield client
        except HeadraceError as error:
            # Messages name fields, hosts and files that the server chose.
            if (hidden := client.secrets.hide(str(error))) != str(error):
                raise HeadraceError(error.code, hidden, retryable=error.retryable) from None
            raise
