"""API keys are shown once, and stored only as a digest."""

import hashlib
import secrets
from datetime import timedelta

from django.utils import timezone

from config.access.actors import Actor, rights_of
from config.access.models import ApiKey
from config.core.errors import HeadraceError

_USE_RESOLUTION = timedelta(minutes=1)


class NotAuthenticated(HeadraceError):
    pass


def _digest(secret: str) -> str:
    # 256 random bits need no slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()


def issue(key: ApiKey) -> str:
    secret = f"hr_{secrets.token_hex(32)}"
    key.prefix, key.digest = secret[:10], _digest(secret)
    key.save()
    return secret


def successor_of(key: ApiKey) -> ApiKey:
    """Yet to be issued. It lasts as long as the old one was meant to."""
    expires_at = key.expires_at and timezone.now() + (key.expires_at - key.created_at)
    return ApiKey(name=key.name, customer=key.customer, scopes=key.scopes, expires_at=expires_at)


def actor_for_key(secret: str) -> Actor:
    key = ApiKey.unscoped.filter(digest=_digest(secret), revoked_at=None).first()
    if key is None:
        raise NotAuthenticated("key_invalid", "Invalid API key")
    if key.is_expired:
        raise NotAuthenticated("key_expired", "API key expired")
    now = timezone.now()
    if key.last_used_at is None or key.last_used_at < now - _USE_RESOLUTION:
        ApiKey.unscoped.filter(pk=key.pk).update(last_used_at=now)
    return Actor(f"key {key.name}", key.customer_id, rights_of(key.scopes), key_id=key.id)
