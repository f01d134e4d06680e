"""One folder over IMAP. It is opened read-only and only peeked into, so no flag changes."""

import imaplib
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from pydantic import Field

from config.core.errors import HeadraceError
from config.core.options import Name
from config.core.registry import unknown_name
from connectors.formats.limits import MB
from connectors.kinds.mail.servers import SILENCE_SECONDS, MailServer, Security, reason_of
from connectors.kinds.site import Site

MAX_MESSAGE_BYTES = 64 * MB
_LISTED = (
    "(UID INTERNALDATE RFC822.SIZE BODY.PEEK[HEADER.FIELDS (FROM SUBJECT DATE MESSAGE-ID AUTHENTICATION-RESULTS)])"
)


class ImapConfig(MailServer):
    port: int = Field(993, title="Port", ge=1, le=65535)
    security: Security = Field("tls", title="Encryption", description="Port 993 takes tls, and 143 starttls.")
    user: Name = Field(title="User")


@dataclass(frozen=True)
class Listed:
    uid: int
    received: datetime
    size: int
    header: bytes


class _Client(imaplib.IMAP4):
    def __init__(self, config: ImapConfig, site: Site) -> None:
        self._config, self._site = config, site
        super().__init__(config.host, config.port)

    def _create_socket(self, timeout: float | None) -> socket.socket:
        return self._config.connect(self._site)

    def read(self, size: int) -> bytes:
        # The size that a server lists is only an estimate.
        if size > 2 * MAX_MESSAGE_BYTES:
            raise self.abort("it sent far more than it had announced")
        if len(content := super().read(size)) < size:
            raise self.abort("the connection was closed")
        return content


class Folder:
    def __init__(self, client: imaplib.IMAP4) -> None:
        self._client = client
        self.validity = repr(client.response("UIDVALIDITY")[1][-1])
        """When it changes, the server has numbered the messages anew."""

    def uids(self, after: int, since: date | None) -> list[int]:
        from imap_tools import AND

        criteria = AND(uid=f"{after + 1}:*", deleted=False, date_gte=since)
        found = b" ".join(filter(None, self._ask("SEARCH", str(criteria)))).split()
        # A range that ends in * holds the last message, whatever its start.
        return sorted(uid for uid in map(int, found) if uid > after)

    def listed(self, uids: list[int]) -> Iterator[Listed]:
        for facts, header in self._fetched(",".join(map(str, uids)), _LISTED):
            uid, size = (int(_fact(facts, name, r"(\d+)")) for name in ("UID", "RFC822.SIZE"))
            received = parsedate_to_datetime(_fact(facts, "INTERNALDATE", '"(.*?)"').replace("-", " ", 2))
            yield Listed(uid, received if received.tzinfo else received.replace(tzinfo=UTC), size, header)

    def message(self, uid: int) -> bytes | None:
        """None if it has just been deleted."""
        return next((content for _, content in self._fetched(str(uid), "(BODY.PEEK[])")), None)

    def _fetched(self, uids: str, items: str) -> Iterator[tuple[bytes, bytes]]:
        parts = self._ask("FETCH", uids, items)
        # Facts stand before or after the content, and news of other messages' flags between the answers.
        for part, following in zip(parts, [*parts[1:], b""], strict=True):
            if isinstance(part, tuple):
                yield part[0] + (following if isinstance(following, bytes) else b""), part[1]

    def _ask(self, command: str, *arguments: str) -> list[Any]:
        status, parts = self._client.uid(command, *arguments)
        if status != "OK":
            raise self._client.error(reason_of(parts[-1]))
        return parts


def _fact(facts: bytes, name: str, pattern: str) -> str:
    if found := re.search(rf"\b{name} {pattern}", facts.decode("ascii", "replace"), re.IGNORECASE):
        return found[1]
    raise imaplib.IMAP4.error(f"it left out a message's {name}")


@contextmanager
def opened(config: ImapConfig, site: Site, folder: str) -> Iterator[Folder]:
    secret = config.secret(site)
    try:
        client = _Client(config, site)
    except (OSError, UnicodeError, imaplib.IMAP4.error) as error:
        raise config.unreachable(error) from None
    try:
        _enter(client, config, secret, folder)
        yield Folder(client)
        with suppress(OSError, client.error):
            client.logout()
    except (OSError, client.error) as error:
        cause = f"Reading the mailbox was interrupted ({reason_of(error, secret)})."
        raise HeadraceError("source_interrupted", cause, "Run the pipeline again.", retryable=True) from None
    finally:
        with suppress(OSError):
            client.shutdown()


def _enter(client: _Client, config: ImapConfig, secret: str, folder: str) -> None:
    from imap_tools import BaseMailBox, MailboxFolderSelectError, MailboxLoginError

    class Box(BaseMailBox):
        def _get_mailbox_client(self) -> imaplib.IMAP4:
            return client

    if config.security == "starttls":
        try:
            client.starttls(config.tls())
        except (OSError, client.error) as error:
            raise config.unreachable(error) from None
    client.sock.settimeout(SILENCE_SECONDS)
    box, entered = Box(), config.user + secret
    # LOGIN puts its words into the command itself, where only plain ASCII is safe.
    log_in = (
        box.xoauth2 if config.auth else box.login if entered.isascii() and entered.isprintable() else box.login_utf8
    )
    try:
        log_in(config.user, secret, None)
    except client.abort:
        raise
    except (MailboxLoginError, client.error) as error:
        answer = error.command_result[1][-1] if isinstance(error, MailboxLoginError) else error
        raise config.login_refused(reason_of(answer, secret)) from None
    try:
        box.folder.set(folder, readonly=True)
    except MailboxFolderSelectError:
        folders = [each.name for each in box.folder.list()]
        raise HeadraceError("folder_unknown", unknown_name("folder", folder, folders[:50])) from None
