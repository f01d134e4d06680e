from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from config.access import tokens
from config.access.actors import Actor
from config.access.keys import NotAuthenticated, actor_for_key
from config.access.rates import count_request, count_request_of
from config.web.embedding import bearer
from config.web.limits import address_of


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Actor] | None:
        if (token := bearer(request)).startswith(tokens.PREFIX):
            return None, tokens.actor_for_token(token, request.headers.get("Origin"))
        secret = token or request.headers.get("x-api-key", "").strip()
        return (None, actor_for_key(secret)) if secret else None


class KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = KeyAuthentication
    name = "apiKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {
            "type": "http",
            "scheme": "bearer",
            "description": "An API key or an embed token. A key also works in x-api-key.",
        }


def actor_of(request: Request) -> Actor:
    if not isinstance(request.auth, Actor):
        raise NotAuthenticated("key_required", "API key required")
    return request.auth


class HasScope(BasePermission):
    """Reading needs `read` and all else `write`, unless the view names its `scope`."""

    def has_permission(self, request: Request, view: Any) -> bool:
        actor_of(request).require(
            getattr(view, "scope", None) or ("read" if request.method in SAFE_METHODS else "write")
        )
        return True


class RateLimit(BaseThrottle):
    def allow_request(self, request: Request, view: Any) -> bool:
        if isinstance(request.auth, Actor):
            count_request_of(request.auth)
        else:
            # With the address, so that one who guesses at a push secret does not use up the true sender's share.
            count_request("push", f"{address_of(request)}:{view.kwargs.get('id', '')[:32]}")
        return True
