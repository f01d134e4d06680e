from collections.abc import Generator
from contextlib import AbstractContextManager
from functools import partial
from typing import TypeVar

from config.core.destinations import Transaction
from connectors.kinds.base import Direction, Kind, kinds
from connectors.kinds.fetches import Arrival, Fetch, Passed
from connectors.kinds.http.config import endpoint_of
from connectors.kinds.mail.envelopes import MailOutput, SmtpConfig, plan
from connectors.kinds.mail.mailbox import ImapConfig, opened
from connectors.kinds.mail.requests import MailRequest
from connectors.kinds.mail.sending import send, signed_in
from connectors.kinds.mail.servers import MailServer
from connectors.kinds.mail.taking import take
from connectors.kinds.site import Endpoint
from connectors.writing.transaction import file_transaction

ServerT = TypeVar("ServerT", bound=MailServer)


class _Mail(Kind[ServerT]):
    address_fields = ("host", "port", "auth.tokenUrl")

    @property
    def endpoints(self) -> list[Endpoint]:
        auth = self.config.auth
        return [(self.config.host, self.config.port), *([endpoint_of(auth.token_url)] if auth else [])]


@kinds.register("email")
class Email(_Mail[ImapConfig]):
    label = "Email"
    description = "Takes CSV and Excel attachments from a mailbox over IMAP, and leaves the mailbox as it is."
    directions = ("input",)
    config_model = ImapConfig
    request_model = MailRequest
    takes = "The first run loads every message that matches, oldest first. Later runs take only new messages."

    def test(self, direction: Direction) -> None:
        with opened(self.config, self.site, "INBOX"):
            pass

    def fetch(self, request: MailRequest, fetch: Fetch) -> Generator[Arrival | Passed, None, None]:
        return take(self.config, self.site, request, fetch)


@kinds.register("smtp")
class Smtp(_Mail[SmtpConfig]):
    label = "Email"
    description = "Sends the rows of each delivery as an attachment, through your SMTP server."
    directions = ("output",)
    config_model = SmtpConfig
    output_model = MailOutput
    modes = ("append",)

    def test(self, direction: Direction) -> None:
        with signed_in(self.config, self.site):
            pass

    def begin(self, execution_id: str, ledger_schema: str | None) -> AbstractContextManager[Transaction]:
        return file_transaction(
            self.site.notes, execution_id, partial(plan, self.config), partial(send, self.config, self.site)
        )
