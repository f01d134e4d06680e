"""A finished file as the attachment of a message."""

import base64
import hashlib
import mimetypes
import smtplib
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from email import policy, utils
from email.header import Header
from email.message import EmailMessage

from config.core.errors import HeadraceError
from config.core.words import counted
from connectors.formats.limits import MB
from connectors.kinds.mail.envelopes import MailOutput, SmtpConfig, filled_options
from connectors.kinds.mail.servers import SILENCE_SECONDS, reason_of
from connectors.kinds.site import Site
from connectors.writing.transaction import FinishedFile

_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")


def send(config: SmtpConfig, site: Site, file: FinishedFile) -> None:
    if (size := file.path.stat().st_size / MB) > config.max_megabytes:
        cause = f"The attachment would have {size:,.1f} MB, and the connector sends at most {config.max_megabytes:g}."
        raise HeadraceError("file_too_large", cause, "Send it as .xlsx or .parquet, or use another output.")
    options = filled_options(config, file.target)
    message = _message(config, options, file).as_bytes()
    with signed_in(config, site) as client:
        announced = [f"SIZE={len(message)}"] if client.has_extn("size") else []
        _accepted(client.mail(config.sender, announced), "the sender or the message's size")
        # All of them or none: otherwise another try would send it to some twice.
        for address in dict.fromkeys(options.to):
            _accepted(client.rcpt(address), f"the recipient {address}")
        _accepted(client.data(message), "the message")


def _message(config: SmtpConfig, options: MailOutput, file: FinishedFile) -> EmailMessage:
    message = EmailMessage(_POLICY)
    message["From"], message["To"] = config.sender, ", ".join(options.to)
    # The newer classes drop a space where they fold between two encoded words.
    message.set_raw("Subject", Header(options.subject, header_name="Subject").encode())
    message["Date"] = utils.formatdate(usegmt=True)
    # Mailboxes drop a repeat by it, and a retry with more rows is none.
    identity = hashlib.sha256(f"{file.key} {file.rows}".encode()).hexdigest()[:24]
    message["Message-ID"] = f"<{identity}@{_domain(config)}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(options.text or f"{file.name} holds {counted(file.rows, 'row')}.")
    maintype, _, subtype = (mimetypes.guess_type(file.name)[0] or "application/octet-stream").partition("/")
    charset = {"charset": "utf-8"} if maintype == "text" else {}
    message.add_attachment(file.path.read_bytes(), maintype, subtype, filename=file.name, params=charset)
    return message


def _accepted(answer: tuple[int, bytes | str], what: str) -> None:
    code, words = answer
    if code // 100 != 2:
        cause = f"The mail server refused {what} ({code} {reason_of(words)})."
        fix = "Nothing was sent. Correct that, and run the delivery again."
        raise HeadraceError("destination_refused", cause, fix, retryable=code // 100 == 4)


def _domain(config: SmtpConfig) -> str:
    return config.sender.partition("@")[2]


class _Client(smtplib.SMTP):
    def __init__(self, config: SmtpConfig, site: Site) -> None:
        self._config, self._site = config, site
        super().__init__(config.host, config.port, _domain(config))

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        return self._config.connect(self._site)


@contextmanager
def signed_in(config: SmtpConfig, site: Site) -> Iterator[smtplib.SMTP]:
    secret = config.secret(site) if config.user else ""
    try:
        client = _Client(config, site)
        if config.security == "starttls":
            client.starttls(context=config.tls())
        client.ehlo_or_helo_if_needed()
    except OSError as error:
        raise config.unreachable(error) from None
    with closing(client):
        try:
            assert client.sock
            client.sock.settimeout(SILENCE_SECONDS)
            if config.user:
                _log_in(client, config, secret)
            yield client
        except smtplib.SMTPResponseException as error:
            _accepted((error.smtp_code, error.smtp_error), "the message")
            raise
        except OSError as error:
            cause = f"The connection to the mail server broke ({reason_of(error)}), and the message may have been sent."
            raise HeadraceError("destination_interrupted", cause, "If it did not arrive, run it again.") from None
        with suppress(OSError):
            client.quit()


def _log_in(client: smtplib.SMTP, config: SmtpConfig, secret: str) -> None:
    """smtplib's own log-in knows no OAuth2, and takes only ASCII."""
    if config.auth:
        method, answers = "XOAUTH2", [f"user={config.user}\1auth=Bearer {secret}\1\1", ""]
    elif "PLAIN" in client.esmtp_features.get("auth", "").upper().split():
        method, answers = "PLAIN", [f"\0{config.user}\0{secret}"]
    else:
        method, answers = "LOGIN", [config.user or "", secret]
    code, words = client.docmd("AUTH", method)
    for answer in (encoded := [base64.b64encode(answer.encode()).decode() for answer in answers]):
        if code == 334:
            code, words = client.docmd(answer)
    if code != 235:
        raise config.login_refused(f"{code} {reason_of(words, *encoded, secret)}")
