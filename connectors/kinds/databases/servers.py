"""A database server's settings, and why connecting to it did not work."""

from typing import Literal

from pydantic import Field, SecretStr

from config.core.errors import HeadraceError
from config.core.options import Name, Options

CONNECT_SECONDS = 10


class ServerConfig(Options):
    # The pattern keeps out socket paths and lists of hosts, which client libraries would also take.
    host: str = Field(title="Host", max_length=253, pattern=r"^[A-Za-z0-9_.:-]+$")
    port: int
    database: Name = Field(title="Database")
    user: Name = Field(title="User")
    password: SecretStr | None = Field(None, title="Password")
    ssl_mode: Literal["disable", "prefer", "require", "verify-full"] = Field(
        "prefer", title="TLS", description="verify-full also checks the server's certificate against the system's."
    )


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
