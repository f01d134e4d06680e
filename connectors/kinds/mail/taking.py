"""Which attachments are new.

A position spares looking at old messages. What was taken is known by its content too, for when the server numbers
its messages anew, a message is moved, or the request changes.
"""

import hashlib
import json
from collections.abc import Generator, Iterator
from datetime import timedelta

from config.core.errors import HeadraceError
from config.core.placeholders import fill
from config.core.words import quoted
from connectors.formats.refusals import size_in_words
from connectors.kinds.fetches import Arrival, Fetch, Passed
from connectors.kinds.mail import mailbox
from connectors.kinds.mail.attachments import Damaged, attachments_of
from connectors.kinds.mail.headers import Header, printable
from connectors.kinds.mail.mailbox import Folder, ImapConfig, Listed, opened
from connectors.kinds.mail.requests import Filter, MailRequest
from connectors.kinds.site import Site

_PER_COMMAND = 200


def take(config: ImapConfig, site: Site, request: MailRequest, fetch: Fetch) -> Generator[Arrival | Passed, None, None]:
    wanted, name = Filter.of(request, fetch), fill(request.folder, fetch.variables, printable)
    with opened(config, site, name) as folder:
        key = f"position {name}"
        scope = _digest(config.host, config.user, folder.validity, *map(str, vars(wanted).values()))
        earlier_scope, _, last = fetch.marks.get(key, "").partition(" ")
        # The server compares days in a zone of its own.
        since = (wanted.since - timedelta(days=2)).date() if wanted.since else None
        uids = folder.uids(int(last) if earlier_scope == scope else 0, since)
        is_sample = fetch.sample_rows is not None
        matching = _matching(folder, uids[::-1] if is_sample else uids, wanted, fetch)
        taker = _Taker(folder, wanted.pattern, fetch)
        if is_sample:
            yield from (found for listed in matching for found in taker.take(listed) if isinstance(found, Arrival))
            return
        for listed in sorted(matching, key=lambda listed: (listed.received, listed.uid)):
            yield from taker.take(listed)
        if uids:
            yield Passed({key: f"{scope} {uids[-1]}"})


def _matching(folder: Folder, uids: list[int], wanted: Filter, fetch: Fetch) -> Iterator[Listed]:
    """In the order of `uids`."""
    for start in range(0, len(uids), _PER_COMMAND):
        fetch.pause(0)
        some = uids[start : start + _PER_COMMAND]
        listed = {each.uid: each for each in folder.listed(some)}
        yield from (listed[uid] for uid in some if uid in listed and wanted.takes(listed[uid]))


class _Taker:
    def __init__(self, folder: Folder, pattern: str, fetch: Fetch) -> None:
        self._folder, self._pattern, self._fetch = folder, pattern, fetch
        self._seen = set(fetch.marks)

    def take(self, listed: Listed) -> Iterator[Arrival | Passed]:
        self._fetch.pause(0)
        header = Header(listed.header)
        called = f'The message "{header.subject[:100]}" from {printable(", ".join(header.senders))[:100]}'
        sent = [*header.raw("message-id"), *header.raw("date")] or [listed.received.isoformat()]
        identity = _digest(*sent, *header.senders, header.subject)
        if header.fails_dmarc:
            self._fetch.note(f"{called} was not taken: it failed DMARC, so its sender may be forged.")
        elif listed.size > mailbox.MAX_MESSAGE_BYTES:
            limit = size_in_words(mailbox.MAX_MESSAGE_BYTES)
            yield from self._refuse(identity, "file_too_large", f"{called} is larger than {limit}, which is the limit.")
        elif message := self._folder.message(listed.uid):
            try:
                yield from self._attachments(message, identity, called)
            except Damaged:
                yield from self._refuse(identity, "damaged_file", f"{called} is cut short or damaged.")

    def _attachments(self, message: bytes, identity: str, called: str) -> Iterator[Arrival]:
        attachments = attachments_of(message)
        wanted = [attachment for attachment in attachments if attachment.is_wanted(self._pattern)]
        if not all(attachment.is_whole for attachment in wanted):
            raise Damaged
        if not wanted:
            others = f", only {quoted(attachment.name[:100] for attachment in attachments)}" if attachments else ""
            self._fetch.note(f"{called} has no attachment to take{others}.")
        for attachment in wanted:
            key = _digest(identity, attachment.name, hashlib.sha256(attachment.content).hexdigest())
            if self._is_new(key):
                (path := self._fetch.folder / "attachment").write_bytes(attachment.content)
                yield Arrival(path, attachment.name[-200:], {key: "taken"})

    def _refuse(self, identity: str, code: str, cause: str) -> Iterator[Passed]:
        if self._is_new(identity):
            yield Passed({identity: "refused"}, HeadraceError(code, cause, "Have its file sent again, or uploaded."))

    def _is_new(self, key: str) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def _digest(*texts: str) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:32]
