"""A database server's settings, and why connecting to it did not work."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from config.core.errors import HeadraceError
from config.core.options import Name, Options
from connectors.kinds.site import is_public
from connectors.kinds.stores.pem import Certificate

CONNECT_SECONDS = 10

SslMode = Literal["auto", "verify-full", "verify-ca", "require", "prefer", "disable"]


class ServerConfig(Options):
    # The pattern keeps out socket paths and lists of hosts, which client libraries would also take.
    host: str = Field(title="Host", max_length=253, pattern=r"^[A-Za-z0-9_.:-]+$")
    port: int
    database: Name = Field(title="Database")
    user: Name = Field(title="User")
    password: SecretStr | None = Field(None, title="Password")
    ssl_mode: SslMode = Field(
        "auto",
        title="TLS",
        description="With auto, a server on the internet must have TLS and a trusted certificate.",
    )
    certificate: Certificate = None

    @model_validator(mode="after")
    def _has_an_authority(self) -> Self:
        # The public authorities sign for anyone, so without the name their word proves nothing.
        if self.ssl_mode == "verify-ca" and not self.certificate:
            raise ValueError("verify-ca needs the trusted certificate of the server's own authority")
        return self

    def ssl_mode_for(self, addresses: Iterable[str]) -> SslMode:
        if self.ssl_mode != "auto":
            return self.ssl_mode
        return "verify-full" if self.certificate or any(map(is_public, addresses)) else "prefer"


def tls_missing(config: ServerConfig) -> HeadraceError:
    cause = f"The database at {config.host}:{config.port} does not offer TLS, so the password was not sent."
    fix = 'Have it turned on. Or set TLS (sslMode) to "disable", if the password and the rows may travel readable.'
    return HeadraceError("tls_missing", cause, fix)


def certificate_refused(config: ServerConfig, is_misnamed: bool) -> HeadraceError:
    fault = "is for another name" if is_misnamed else "has expired or is from an unknown authority"
    fix = (
        'Enter the host that it names, or set TLS (sslMode) to "verify-ca" to check only its authority.'
        if is_misnamed
        else "Hosting providers offer their authority's certificate (CA) for download."
        " Enter it in the connector as the trusted certificate."
    )
    cause = f"The TLS certificate of the database at {config.host} {fault}, so the password was not sent."
    return HeadraceError("certificate_refused", cause, fix)


def login_refused(config: ServerConfig) -> HeadraceError:
    if config.password is None:
        cause = f'The database asks for the password of the user "{config.user}", and the connector has none.'
        return HeadraceError("login_refused", cause, "Enter it in the connector, and try again.")
    cause = f'The database refused the user "{config.user}" or its password.'
    return HeadraceError("login_refused", cause, "Correct them in the connector, and try again.")


def database_unknown(config: ServerConfig) -> HeadraceError:
    cause = f'The server has no database "{config.database}" that the user "{config.user}" may open.'
    return HeadraceError("database_unknown", cause, "Create it, or correct its name in the connector.")


def unreachable(config: ServerConfig, reason: str) -> HeadraceError:
    return HeadraceError(
        "destination_unreachable",
        f"Could not connect to the database at {config.host}:{config.port} ({reason}).",
        "Check that it is running, and the connector's host, port and TLS setting. Then try again.",
        retryable=True,
    )
