"""The settings that are given as one address each. No message repeats it, since it may hold a password."""

from importlib.util import find_spec
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

_BUCKET_OPTIONS = {"endpoint": "endpoint_url", "region": "region_name"}
_MAIL_PORTS = {"smtp": 587, "smtps": 465, "smtp+plain": 25}


def bucket_options(url: str) -> dict[str, Any]:
    try:
        parts = urlsplit(url)
        options = {_BUCKET_OPTIONS[name]: value for name, value in parse_qsl(parts.query, strict_parsing=True)}
        if parts.scheme != "s3" or not parts.hostname or parts.port or "@" in parts.path:
            raise ValueError
    except (KeyError, ValueError):
        raise ImproperlyConfigured(
            "Write HEADRACE_STORAGE_URL as s3://KEY:SECRET@bucket/prefix?region=...&endpoint=..., of which only the"
            " bucket is required. Write a slash in the secret as %2F."
        ) from None
    if not find_spec("storages"):
        raise ImproperlyConfigured('HEADRACE_STORAGE_URL needs the extra "s3". Run: pip install "headrace[s3]"')
    if parts.username:
        options |= {"access_key": unquote(parts.username), "secret_key": unquote(parts.password or "")}
    return options | {"bucket_name": parts.hostname, "location": unquote(parts.path).strip("/")}


def mail_options(url: str) -> dict[str, Any]:
    """For Django's SMTP backend."""
    try:
        parts = urlsplit(url)
        usual_port = _MAIL_PORTS[parts.scheme]
        if not parts.hostname or parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError
        return {
            "host": parts.hostname,
            "port": parts.port or usual_port,
            "username": unquote(parts.username or ""),
            "password": unquote(parts.password or ""),
            "use_tls": parts.scheme == "smtp",
            "use_ssl": parts.scheme == "smtps",
        }
    except (KeyError, ValueError):
        raise ImproperlyConfigured(
            "Write HEADRACE_SMTP_URL as smtp://user:password@host:587 (STARTTLS), smtps://... (TLS) or"
            " smtp+plain://... (no encryption), with the user and the password percent-encoded."
        ) from None
