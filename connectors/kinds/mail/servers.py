"""What IMAP and SMTP share: the server's settings, TLS, OAuth2, and why connecting did not work."""

import socket
import ssl
from contextlib import closing
from typing import Annotated, Literal

from pydantic import Field, SecretStr

from config.core.errors import HeadraceError
from config.core.options import Name, Options
from connectors.kinds.http.config import ClientCredentialsAuth, RefreshTokenAuth
from connectors.kinds.site import Site
from connectors.kinds.stores.pem import Certificate, tls_context

_CONNECT_SECONDS = 15
SILENCE_SECONDS = 120

Security = Literal["tls", "starttls", "none"]


class MailServer(Options):
    host: str = Field(title="Host", max_length=253, pattern=r"^[A-Za-z0-9_.:-]+$")
    port: int
    security: Security
    user: Name | None = Field(None, title="User")
    password: SecretStr | None = Field(None, title="Password")
    auth: Annotated[ClientCredentialsAuth | RefreshTokenAuth, Field(discriminator="type")] | None = Field(
        None, title="Instead of a password, sign in with"
    )
    ca_certificate: Certificate = None

    def tls(self) -> ssl.SSLContext:
        return tls_context(self.ca_certificate)

    def connect(self, site: Site) -> socket.socket:
        link = site.connect(self.host, self.port, _CONNECT_SECONDS)
        return self.tls().wrap_socket(link, server_hostname=self.host) if self.security == "tls" else link

    def secret(self, site: Site) -> str:
        """The password, or a new access token."""
        if self.auth:
            return _access_token(self.auth, site)
        if not self.password:
            cause = f'The connector has no password for the user "{self.user}".'
            raise HeadraceError("secret_missing", cause, "Enter it in the connector.")
        return self.password.get_secret_value()

    def login_refused(self, answer: str) -> HeadraceError:
        entered = "access token" if self.auth else "password"
        cause = f'The mail server refused the user "{self.user}" or its {entered} ({answer.rstrip(".")}).'
        fix = "Correct them in the connector. Gmail and Microsoft 365 need an app password or OAuth2."
        return HeadraceError("login_refused", cause, fix)

    def unreachable(self, error: Exception) -> HeadraceError:
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = f"The certificate of {self.host} is not trusted ({error.verify_message})."
            fix = "Check the host's name, or enter a trusted certificate in the connector."
            return HeadraceError("destination_unreachable", cause, fix)
        return HeadraceError(
            "destination_unreachable",
            f"Could not connect to the mail server at {self.host}:{self.port} ({reason_of(error)}).",
            "Check the connector's host and port, and that its encryption is the one that this port uses.",
            retryable=True,
        )


def reason_of(error: object, *secrets: str) -> str:
    """A server's words, fit for a message. They are cut last, which could leave half a secret."""
    said = (
        error.decode(errors="replace") if isinstance(error, bytes) else getattr(error, "strerror", None) or str(error)
    )
    for secret in filter(None, secrets):
        said = said.replace(secret, "...")
    return " ".join(said.replace("\0", "").split())[:500]


def _access_token(auth: ClientCredentialsAuth | RefreshTokenAuth, site: Site) -> str:
    import httpx2

    from connectors.kinds.http.calls import Call
    from connectors.kinds.http.complaints import Secrets
    from connectors.kinds.http.credentials import Credentials
    from connectors.kinds.http.wire import Wire

    with closing(Wire(site, [auth.token_url])) as wire:
        signed = Credentials(auth, site, wire, Secrets()).signed(Call("GET", httpx2.URL(auth.token_url)))
    return signed.headers["Authorization"].removeprefix("Bearer ")
