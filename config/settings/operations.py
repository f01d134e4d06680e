"""Where files, mail and logs go."""

import logging
import os
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from config.server.logs import JsonFormatter, TextFormatter
from config.server.service_urls import bucket_options, mail_options
from config.settings.base import DATA_DIR, PUBLIC_URL

MEDIA_ROOT = DATA_DIR / "files"
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "config.web.storage.DurableStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
STORAGE_URL = os.environ.get("HEADRACE_STORAGE_URL", "")
if STORAGE_URL:
    STORAGES["default"] = {"BACKEND": "config.server.bucket.BucketStorage", "OPTIONS": bucket_options(STORAGE_URL)}
    _SHARED = ("DATABASE_URL", "CELERY_BROKER_URL", "HEADRACE_SECRET_KEY", "HEADRACE_ENCRYPTION_KEYS")
    if _unset := [name for name in _SHARED if not os.environ.get(name)]:
        raise ImproperlyConfigured(
            f"With HEADRACE_STORAGE_URL, also set {', '.join(_unset)}. Their defaults are files in one machine's data"
            " folder, which the others cannot read. Keep the keys in use: they are its secret.key and encryption.key."
        )

_SMTP_URL = os.environ.get("HEADRACE_SMTP_URL")
MAIL_SERVER = mail_options(_SMTP_URL) if _SMTP_URL else None
DEFAULT_FROM_EMAIL = os.environ.get("HEADRACE_MAIL_FROM") or f"headrace@{urlsplit(PUBLIC_URL).hostname or 'localhost'}"

_LOG_FORMAT = os.environ.get("HEADRACE_LOG_FORMAT") or ("text" if os.isatty(2) else "json")
if _LOG_FORMAT not in ("json", "text"):
    raise ImproperlyConfigured("HEADRACE_LOG_FORMAT is json or text.")
LOG_FORMATTER = JsonFormatter if _LOG_FORMAT == "json" else TextFormatter
logging.captureWarnings(True)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"own": {"()": LOG_FORMATTER}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "own"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"pipelines": {"level": "INFO"}, "django.request": {"level": "ERROR"}},
}
