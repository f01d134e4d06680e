"""Where an API is, and how to sign in to it."""

import json
import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationInfo, field_validator

from config.core.options import Options
from connectors.kinds.site import Endpoint

ADVANCED: dict[str, Any] = {"advanced": True}
CREDENTIAL_NAME = re.compile(r"(authorization|cookie|key|token|secret|password)$", re.IGNORECASE)

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_OWN_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "accept-encoding", "upgrade"}


def endpoint_of(url: str) -> Endpoint:
    parts = urlsplit(url)
    return (parts.hostname or "").encode("idna").decode(), parts.port or (443 if parts.scheme == "https" else 80)


def _web_address(url: str) -> str:
    try:
        parts, (host, _) = urlsplit(url := url.strip()), endpoint_of(url)
    except ValueError:
        raise ValueError("This address has a host or a port that cannot be") from None
    if parts.scheme not in ("http", "https") or not host or not url.isprintable() or " " in parts.netloc:
        raise ValueError("Write a whole address, such as https://api.example.com")
    if "@" in parts.netloc:
        raise ValueError("Take the user and password out of the address, and enter them as the way to sign in")
    return url


def header_name(name: str) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("A header's name has only letters, digits and hyphens")
    if name.lower() in _OWN_HEADERS:
        raise ValueError(f'The header "{name}" is set by Headrace')
    return name


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        header_name(name)
        if not value.isprintable():
            raise ValueError(f'The header "{name}" holds a line break or a control character')
    return headers


def _as_written(value: object) -> object:
    return json.dumps(value) if isinstance(value, int | float) else value


Value = Annotated[str, BeforeValidator(_as_written)]
"""Of a parameter or a header, where people also write 100 or true."""
WebAddress = Annotated[str, Field(max_length=2000), AfterValidator(_web_address)]
Headers = Annotated[dict[str, Value], AfterValidator(_headers)]


class BearerAuth(Options):
    type: Literal["bearer"] = Field(title="A bearer token")
    token: SecretStr | None = Field(None, title="Token")


class ApiKeyAuth(Options):
    type: Literal["apiKey"] = Field(title="An API key")
    key: SecretStr | None = Field(None, title="Key")
    send_in: Literal["header", "query", "user"] = Field(
        "header", title="Sent in", description="Or as the user of basic sign-in."
    )
    name: Annotated[str, AfterValidator(header_name)] = Field("X-API-Key", title="Name of the header or parameter")
    prefix: str = Field("", title="Word before the key", description="Such as Token.", pattern=r"^[ -~]*$")


class BasicAuth(Options):
    type: Literal["basic"] = Field(title="A user and password")
    user: str = Field(title="User", pattern=r"^[^:\x00-\x1f]*$")
    password: SecretStr | None = Field(None, title="Password")


class OAuth(Options):
    token_url: WebAddress = Field(title="Token address")
    client_id: str = Field(title="Client id", min_length=1)
    client_secret: SecretStr | None = Field(None, title="Client secret")
    scope: str | None = Field(None, title="Scopes", description="With spaces between them.")
    audience: str | None = Field(None, title="Audience", json_schema_extra=ADVANCED)
    send_in: Literal["header", "body"] = Field(
        "header", title="Client id and secret are sent in", json_schema_extra=ADVANCED
    )


class ClientCredentialsAuth(OAuth):
    type: Literal["clientCredentials"] = Field(title="OAuth2 client credentials")


class RefreshTokenAuth(OAuth):
    type: Literal["refreshToken"] = Field(title="An OAuth2 refresh token")
    refresh_token: SecretStr | None = Field(None, title="Refresh token")


Auth = Annotated[
    BearerAuth | ApiKeyAuth | BasicAuth | ClientCredentialsAuth | RefreshTokenAuth, Field(discriminator="type")
]


class HttpConfig(Options):
    base_url: WebAddress = Field(title="Base address", examples=["https://api.example.com/v1"])
    auth: Auth | None = Field(None, title="Sign in with")
    headers: Headers = Field(
        {},
        title="Headers",
        description="Sent with every request. They are not kept secret.",
        json_schema_extra=ADVANCED,
    )
    timeout_seconds: float = Field(60, gt=0, le=900, title="Time-out in seconds", json_schema_extra=ADVANCED)
    retries: int | None = Field(
        None, ge=0, le=20, title="Retries", description="Else as many as suit the trouble.", json_schema_extra=ADVANCED
    )
    test_path: str | None = Field(
        None,
        title="Path for testing",
        description="One that needs signing in, such as /me. Else the base address.",
        json_schema_extra=ADVANCED,
    )
    allow_plain_http: bool = Field(
        False,
        title="Allow plain HTTP across the internet",
        description="With an http:// address, anyone on the way can read the credentials and the data.",
        json_schema_extra=ADVANCED,
    )
    signing_secret: SecretStr | None = Field(
        None,
        title="Signing secret",
        description="The receiver verifies each batch with it.",
        json_schema_extra={"direction": "output"},
    )

    @property
    def addresses(self) -> list[str]:
        return [self.base_url, self.auth.token_url] if isinstance(self.auth, OAuth) else [self.base_url]

    @property
    def confidential_addresses(self) -> list[str]:
        """Those that get credentials or rows."""
        return self.addresses if (self.auth or self.signing_secret) and not self.allow_plain_http else []

    @field_validator("headers")
    @classmethod
    def _no_credentials(cls, headers: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        """Beside a way to sign in, a second key has no other place."""
        for name in filter(CREDENTIAL_NAME.search, headers):
            if name.lower() == "authorization" or not info.data.get("auth"):
                raise ValueError(f'Headers are not kept secret. Enter "{name}" as the way to sign in')
        return headers
