"""One request and its reply, over sockets that the site allows."""

import logging
import re
import socket
import ssl
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import httpcore2
import httpx2
from httpcore2._backends.sync import SyncStream

from config.core.errors import HeadraceError
from connectors.formats.limits import MAX_PACKING_RATIO, MB, SMALL_UNPACKED_BYTES
from connectors.formats.refusals import size_in_words
from connectors.kinds.http.config import endpoint_of
from connectors.kinds.site import Site, keep_private

HEAD_BYTES = 4 * MB
_SLOWEST_BYTES_A_SECOND = 1_000
_NEXT_LINK = re.compile(r'<([^<>]*)>(?:"[^"]*"|[^<"])*?;\s*rel\s*=\s*(?:"(?:[^"]*\s)?)?next(?![^\s";,])', re.IGNORECASE)

# Its debug lines hold whole headers.
logging.getLogger("httpcore2").setLevel(logging.INFO)


@dataclass(frozen=True)
class Sink:
    """The file that a successful reply goes to."""

    path: Path
    limit: int


@dataclass(frozen=True)
class Reply:
    url: httpx2.URL
    status: int
    headers: httpx2.Headers
    head: bytes
    """The start of the body."""
    size: int
    next_link: str | None

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def media_type(self) -> str:
        return str(self.headers.get("content-type", "")).partition(";")[0].strip().lower()


class _Sockets(httpcore2.SyncBackend):
    def __init__(self, site: Site, confidential: Iterable[str]) -> None:
        self._site = site
        self._readable = {endpoint_of(url) for url in confidential if httpx2.URL(url).scheme == "http"}

    def connect_tcp(self, host: str, port: int, timeout: float | None = None, *_: Any, **__: Any) -> SyncStream:
        try:
            connection = self._site.connect(host, port, timeout)
        except OSError as error:
            raise httpcore2.ConnectError(error.strerror or "no answer") from None
        if (host, port) in self._readable:
            fix = "Start the address with https://. For an API that has none, allow plain HTTP in the connector."
            keep_private(connection, host, fix)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return SyncStream(connection)


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class Wire:
    """Uses httpx's transport without its client, which would log addresses and read proxies and netrc."""

    def __init__(self, site: Site, confidential: Iterable[str]) -> None:
        """What goes to the `confidential` addresses never crosses the internet without TLS."""
        self._transport = httpx2.HTTPTransport(verify=_tls())
        self._transport._pool._network_backend = _Sockets(site, confidential)

    def close(self) -> None:
        self._transport.close()

    def exchange(
        self, request: httpx2.Request, timeout: float, sink: Sink | None = None, tick: Callable[[], None] = lambda: None
    ) -> Reply:
        """`tick` is called about once a second while a body arrives."""
        request.extensions["timeout"] = httpx2.Timeout(timeout).as_dict()
        request.headers["Accept-Encoding"] = "gzip"
        request.headers.setdefault("User-Agent", "Headrace")
        with _explained(request.url.host, timeout), closing(self._transport.handle_request(request)) as response:
            response.request = request
            chunks = _paced(response, timeout, tick)
            head = bytearray()
            for chunk in chunks:
                head += chunk
                if len(head) > HEAD_BYTES:
                    break
            size = _store(response, bytes(head), chunks, sink) if sink and response.is_success else len(head)
            return Reply(request.url, response.status_code, response.headers, bytes(head), size, _next_link(response))


def _next_link(response: httpx2.Response) -> str | None:
    """httpx's own reading stops at a semicolon in an address, and at an equals sign in a title."""
    found = _NEXT_LINK.search(response.headers.get("link", ""))
    return found[1] if found else response.links.get("next", {}).get("url")


def _paced(response: httpx2.Response, timeout: float, tick: Callable[[], None]) -> Iterator[bytes]:
    """A reply that only drips never meets the time-out of a single read."""
    started = ticked = time.monotonic()
    for chunk in response.iter_bytes():
        yield chunk
        if (now := time.monotonic()) > started + timeout + response.num_bytes_downloaded / _SLOWEST_BYTES_A_SECOND:
            raise httpx2.ReadTimeout("")
        if now > ticked + 1:
            ticked = now
            tick()


def _store(response: httpx2.Response, head: bytes, rest: Iterator[bytes], sink: Sink) -> int:
    size, chunk = 0, head
    with sink.path.open("wb") as stream:
        while chunk:
            size += len(chunk)
            if size > sink.limit:
                raise too_large(sink.limit)
            if size > max(SMALL_UNPACKED_BYTES, MAX_PACKING_RATIO * response.num_bytes_downloaded):
                cause = f"The reply unpacks to more than {MAX_PACKING_RATIO} times its size, which is the limit."
                raise HeadraceError("over_limit", cause, "Ask for less at a time.")
            stream.write(chunk)
            chunk = next(rest, b"")
    return size


def too_large(limit: int) -> HeadraceError:
    cause = f"The server sent more than {size_in_words(limit)}, which is the limit."
    return HeadraceError("over_limit", cause, "Ask for less at a time.")


@contextmanager
def _explained(host: str, timeout: float) -> Iterator[None]:
    try:
        yield
    except httpx2.TimeoutException:
        cause, fix = f"{host} did not answer within {timeout:g} seconds.", "Try again, or raise the time-out."
        raise HeadraceError("timed_out", cause, fix, retryable=True) from None
    except httpx2.ConnectError as error:
        if "CERTIFICATE" in str(error).upper():
            cause = f"The TLS certificate of {host} is not trusted, has expired, or is for another host."
            raise HeadraceError("certificate_refused", cause, "Check the address, or have it renewed.") from None
        cause, fix = f"Could not connect to {host} ({error}).", "Check the address, and that the server is running."
        raise HeadraceError("unreachable", cause, fix, retryable=True) from None
    except httpx2.LocalProtocolError:
        raise HeadraceError("request_invalid", "A header cannot be sent as it is.", "Check the headers.") from None
    except httpx2.RequestError:
        cause = f"The reply from {host} was cut short or damaged."
        raise HeadraceError("reply_damaged", cause, "Try again.", retryable=True) from None
