"""An SMTP server of the tests' own, which insists on STARTTLS and a log-in."""

import base64
import ssl
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.programs import free_port

PASSWORD = "wëir-1871"
TOKEN = "token-of-the-weir"


class PostOffice:
    def __init__(self, authority):
        self.config = {"host": "127.0.0.1", "port": free_port(), "caCertificate": authority.cert_pem.bytes().decode()}
        self.config |= {"user": "miller", "password": PASSWORD, "sender": "data@example.com"}
        self.received = []
        """The recipients of each message's envelope, and the message."""
        self.hangs_up = False
        """After it has taken a message, and before it has said so."""

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.received.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        if self.hangs_up:
            server.transport.abort()
        return "250 OK"

    async def auth_XOAUTH2(self, server, arguments):
        given = base64.b64decode(arguments[1]) if arguments[1:] else await server.challenge_auth("")
        return AuthResult(success=given == f"user=miller\1auth=Bearer {TOKEN}\1\1".encode(), handled=False)


def _log_in(server, session, envelope, mechanism, given):
    return AuthResult(success=tuple(given) == (b"miller", PASSWORD.encode()), handled=False)


@pytest.fixture
def smtp(request):
    """An indirect parameter names the log-in methods that it does not offer."""
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    office = PostOffice(authority)
    controller = Controller(
        office,
        "127.0.0.1",
        office.config["port"],
        server_hostname="mail.example.com",
        tls_context=tls,
        require_starttls=True,
        auth_required=True,
        authenticator=_log_in,
        auth_exclude_mechanism=getattr(request, "param", None),
    )
    controller.start()
    yield office
    controller.stop()
