"""Secrets at rest. Keep them in a field whose name begins with `sealed_`, and key rotation will find it."""

import json

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from config.core.errors import HeadraceError


def _cipher(most_keys: int | None = None) -> MultiFernet:
    try:
        return MultiFernet([Fernet(key) for key in settings.ENCRYPTION_KEYS[:most_keys]])
    except ValueError:
        raise HeadraceError(
            "encryption_key_unusable",
            "The server's encryption key is not 32 bytes in URL-safe base64.",
            "Correct HEADRACE_ENCRYPTION_KEYS, and restart it.",
        ) from None


def seal(secrets: dict[str, str]) -> str:
    return _cipher().encrypt(json.dumps(secrets).encode()).decode() if secrets else ""


def unseal(sealed: str) -> dict[str, str]:
    try:
        return dict(json.loads(_cipher().decrypt(sealed))) if sealed else {}
    except InvalidToken:
        raise HeadraceError(
            "secrets_unreadable",
            "The connector's secrets were stored under an encryption key that this server does not have.",
            "Restore that key, or enter the secrets again.",
        ) from None


def is_current(sealed: str) -> bool:
    """It needs no key but the first."""
    try:
        return bool(_cipher(most_keys=1).decrypt(sealed))
    except InvalidToken:
        return False
