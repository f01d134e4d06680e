"""Which messages and attachments a pipeline asks for."""

import glob
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field, StringConstraints, field_validator

from config.core.errors import HeadraceError
from config.core.options import Name, Options
from config.core.placeholders import PLACEHOLDER, fill
from connectors.kinds.fetches import Fetch
from connectors.kinds.mail.headers import Header, folded
from connectors.kinds.mail.mailbox import Listed

Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]
_SENDER = re.compile(r"\*|([^\s@<>*]*@)?[\w.-]+")


class MailRequest(Options):
    sender: Text = Field(
        title="From",
        description="An address, or a domain for all of its addresses. Put commas between several, or * for anyone.",
        examples=["reports@example.com"],
    )
    subject: Text = Field("", title="The subject contains")
    attachment_name: Text = Field(
        "", title="Attachment's name", description="All CSV and Excel files if not set.", examples=["orders*.csv"]
    )
    folder: Name = Field("INBOX", title="Folder")
    since: Text = Field("", title="Received since", description="All messages if not set.", examples=["2031-03-01"])

    @field_validator("sender")
    @classmethod
    def _addresses_or_domains(cls, text: str) -> str:
        _senders(PLACEHOLDER.sub("x", text))
        return text

    @field_validator("since")
    @classmethod
    def _day(cls, text: str) -> str:
        if not PLACEHOLDER.search(text):
            _moment(text)
        return text


def _senders(text: str) -> list[str]:
    senders = [sender.strip().lower() for sender in text.split(",")]
    if not all(map(_SENDER.fullmatch, senders)):
        raise ValueError("Write the sender as an address or a domain, without a name")
    return [sender.removeprefix("@") for sender in senders]


def _moment(text: str) -> datetime | None:
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("Write the day since which messages count like 2031-03-01") from None
    return max(moment if moment.tzinfo else moment.replace(tzinfo=UTC), datetime.fromtimestamp(0, UTC))


@dataclass(frozen=True)
class Filter:
    senders: list[str]
    subject: str
    pattern: str
    since: datetime | None

    @classmethod
    def of(cls, request: MailRequest, fetch: Fetch) -> "Filter":
        sender, subject, since = (
            fill(text, fetch.variables) for text in (request.sender, request.subject, request.since)
        )
        pattern = fill(request.attachment_name.replace("[", "[[]"), fetch.variables, glob.escape)
        try:
            return cls(_senders(sender), folded(subject), pattern, _moment(since))
        except ValueError as error:
            raise HeadraceError("variable_unfit", "A variable does not suit its place.", f"{error}.") from None

    def takes(self, listed: Listed) -> bool:
        header = Header(listed.header)
        # With several senders, DMARC may have been checked for another than the one that is asked for.
        is_from_sender = all(map(self._knows, header.senders or [""]))
        is_in_time = self.since is None or listed.received >= self.since
        return is_from_sender and is_in_time and self.subject in folded(header.subject)

    def _knows(self, address: str) -> bool:
        return any(sender in ("*", address if "@" in sender else address.partition("@")[2]) for sender in self.senders)
