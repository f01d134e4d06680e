"""Keys, hosts, cookies and limits."""

import os
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from config import data_folder
from config.settings.base import DATA_DIR, PUBLIC_URL
from config.settings.workers import CELERY_BROKER_URL


def _listed(keys: str) -> list[str]:
    return [key.strip() for key in keys.split(",") if key.strip()]


SECRET_KEY, *SECRET_KEY_FALLBACKS = (
    # 256 random bits are 44 characters in base64, and Django's check goes by a length of 50.
    key.ljust(50, "=") if len(key) == 44 else key
    for key in [
        os.environ.get("HEADRACE_SECRET_KEY") or data_folder.generated_key(DATA_DIR / "secret.key"),
        *_listed(os.environ.get("HEADRACE_SECRET_KEY_FALLBACKS", "")),
    ]
)
ENCRYPTION_KEYS = _listed(
    os.environ.get("HEADRACE_ENCRYPTION_KEYS") or data_folder.generated_key(DATA_DIR / "encryption.key")
)

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *filter(None, [urlsplit(PUBLIC_URL).hostname])]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, urlsplit(PUBLIC_URL).netloc
    # Probes do not pass the proxy. For a program, a redirect comes too late to save its key, and turns POST into GET.
    SECURE_REDIRECT_EXEMPT = ["^(healthz|readyz|metrics)$", "^v1/"]
    SECURE_HSTS_SECONDS = 365 * 86_400
    # They ask for HSTS to bind subdomains, and for good. Those are other sites, which it could shut for a year.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
PROXIES = int(os.environ.get("HEADRACE_PROXIES") or bool(PUBLIC_URL))
# Cookies ignore the port, so Django's own names would clash with any other project on localhost.
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "headrace_session", "headrace_csrf"

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        **{name: ["'none'"] for name in ("default-src", "base-uri", "frame-ancestors")},
        **{name: ["'self'"] for name in ("script-src", "style-src", "connect-src", "form-action")},
        "img-src": ["'self'", "data:"],  # Swagger UI's icons are in its style sheet.
    }
}

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "config.access.roles.RoleBackend"]
# By both together: an office shares one address, and anybody can type a colleague's name.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT, AXES_COOLOFF_TIME = 5, timedelta(minutes=15)
AXES_RESET_ON_SUCCESS, AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = True, False
AXES_CLIENT_IP_CALLABLE, AXES_LOCKOUT_CALLABLE = "config.web.limits.address_of", "config.web.limits.locked_out"
AXES_USERNAME_CALLABLE = "config.web.limits.name_tried"
AXES_DISABLE_ACCESS_LOG, AXES_VERBOSE = True, False
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000

REQUESTS_PER_SECOND = {
    "key": int(os.environ.get("HEADRACE_KEY_RATE") or 1000),
    "embed": int(os.environ.get("HEADRACE_EMBED_RATE") or 500),
    "push": int(os.environ.get("HEADRACE_PUSH_RATE") or 500),
}
CACHES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 20_000}}
}
if CELERY_BROKER_URL.startswith(("redis://", "rediss://")):
    CACHES["shared"] = {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": [CELERY_BROKER_URL],
        "KEY_PREFIX": "headrace",
        "OPTIONS": {"socket_connect_timeout": 0.5, "socket_timeout": 0.5},
    }

RETENTION_DAYS = int(os.environ.get("HEADRACE_RETENTION_DAYS") or 30)
AUDIT_DAYS = int(os.environ.get("HEADRACE_AUDIT_DAYS") or 365)
