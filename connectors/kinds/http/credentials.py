"""Signing in, and keeping an OAuth2 access token fresh."""

import json
import math
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import httpx2
from pydantic import SecretStr

from config.core.errors import HeadraceError
from connectors.kinds.http.calls import Call, address, with_parameter
from connectors.kinds.http.complaints import Refused, Secrets
from connectors.kinds.http.config import ApiKeyAuth, Auth, BasicAuth, BearerAuth, OAuth, RefreshTokenAuth
from connectors.kinds.http.wire import Wire
from connectors.kinds.site import Site

_REFRESH_TOKEN = "auth.refreshToken"
_EARLY_SECONDS = 60
_TOKEN_SECONDS = 30
"""Well within the time for which others wait for a renewal."""


class Credentials:
    def __init__(self, auth: Auth | None, site: Site, wire: Wire, secrets: Secrets) -> None:
        self._auth, self._site, self._wire, self._secrets = auth, site, wire, secrets
        self._access_token = ""
        self._renew_at = -math.inf

    def signed(self, call: Call) -> Call:
        match auth := self._auth:
            case None:
                return call
            case ApiKeyAuth(send_in="user"):
                name, value = "Authorization", self._basic(self._entered(auth.key, "API key"), "")
            case ApiKeyAuth():
                name, value = auth.name, f"{auth.prefix.strip()} {self._entered(auth.key, 'API key')}".lstrip()
                if auth.send_in == "query":
                    return call.sending(name, value, "query")
            case BearerAuth():
                token = self._secrets.keep(self._entered(auth.token, "token").removeprefix("Bearer "))
                name, value = "Authorization", f"Bearer {token}"
            case BasicAuth():
                name, value = "Authorization", self._basic(auth.user, self._revealed(auth.password))
            case _:
                if time.time() >= self._renew_at:
                    self._renew(auth)
                name, value = "Authorization", f"Bearer {self._access_token}"
        return replace(call, headers={**call.headers, name: value})

    def without_key(self, url: httpx2.URL) -> httpx2.URL:
        """Servers copy the query, and so the key, into their links."""
        auth = self._auth
        if isinstance(auth, ApiKeyAuth) and self._entered(auth.key, "API key") in url.params.get(auth.name, ""):
            return with_parameter(url, auth.name, [])
        return url

    def expire(self) -> bool:
        """Whether the next request will have another token."""
        self._renew_at = -math.inf
        return isinstance(self._auth, OAuth)

    def _revealed(self, secret: SecretStr | None) -> str:
        return self._secrets.keep(secret.get_secret_value()) if secret else ""

    def _entered(self, secret: SecretStr | None, noun: str) -> str:
        if not (value := self._revealed(secret).strip()):
            raise _missing(noun)
        if not value.isprintable():
            raise HeadraceError("secret_invalid", f"The connector's {noun} holds a line break.", "Enter it again.")
        return value

    def _basic(self, user: str, password: str) -> str:
        return f"Basic {self._secrets.keep(b64encode(f'{user}:{password}'.encode()).decode())}"

    def _renew(self, auth: OAuth) -> None:
        asked_at = time.time()
        if isinstance(auth, RefreshTokenAuth):
            grant = self._refresh(auth)
        else:
            grant = self._ask(auth, {"grant_type": "client_credentials"})
        token = grant.get("access_token")
        if not isinstance(token, str) or not token.isprintable() or not token:
            raise HeadraceError("login_refused", "The token address gave no access token.", "Check it and the client.")
        lifetime = math.inf
        with suppress(KeyError, TypeError, ValueError):
            lifetime = float(grant["expires_in"]) or math.inf
        self._access_token = self._secrets.keep(token)
        self._renew_at = asked_at + lifetime - min(_EARLY_SECONDS, lifetime / 2)

    def _refresh(self, auth: RefreshTokenAuth) -> dict[str, Any]:
        if self._site.renewing is None:
            cause = "A refresh token may work only once, and its successor must be stored."
            raise HeadraceError("connector_unsaved", cause, "Save the connector first, then test it.")
        with self._site.renewing() as stored:
            if not (token := self._secrets.keep(stored.get(_REFRESH_TOKEN, "").strip())):
                raise _missing("refresh token")
            grant = self._ask(auth, {"grant_type": "refresh_token", "refresh_token": token})
            if isinstance(rotated := grant.get("refresh_token"), str) and rotated:
                stored[_REFRESH_TOKEN] = self._secrets.keep(rotated)
        return grant

    def _ask(self, auth: OAuth, form: dict[str, str]) -> dict[str, Any]:
        """Follows no redirect, which would take the client's secret elsewhere."""
        secret, headers = self._revealed(auth.client_secret).strip(), {"Accept": "application/json"}
        extras = {"scope": auth.scope, "audience": auth.audience}
        if secret and auth.send_in == "header":
            headers["Authorization"] = self._basic(quote(auth.client_id, safe=""), quote(secret, safe=""))
        else:
            extras |= {"client_id": auth.client_id, "client_secret": secret}
        form |= {name: value for name, value in extras.items() if value}
        url = address(auth.token_url, "", {}, {})
        reply = self._wire.exchange(httpx2.Request("POST", url, data=form, headers=headers), _TOKEN_SECONDS)
        if not reply.is_success:
            entered = "client and refresh token" if "refresh_token" in form else "client id and secret"
            refusal = Refused(reply, self._secrets, f"Check the connector's token address, {entered}.")
            refusal.code = "login_refused"
            raise refusal
        with suppress(ValueError, RecursionError):
            if isinstance(grant := json.loads(reply.head), dict):
                return grant
        return {}


def _missing(noun: str) -> HeadraceError:
    return HeadraceError("secret_missing", f"The connector has no {noun}.", "Enter it in the connector.")
