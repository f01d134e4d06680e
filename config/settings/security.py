"""Keys, hosts, cookies and limits."""

import os
from urllib.parse import urlsplit

from config import data_folder
from config.settings.base import DATA_DIR, PUBLIC_URL

SECRET_KEY = os.environ.get("HEADRACE_SECRET_KEY") or data_folder.generated_key(DATA_DIR / "secret.key")
ENCRYPTION_KEYS = (
    os.environ.get("HEADRACE_ENCRYPTION_KEYS") or data_folder.generated_key(DATA_DIR / "encryption.key")
).split(",")

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *filter(None, [urlsplit(PUBLIC_URL).hostname])]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
# Cookies ignore the port, so Django's own names would clash with any other project on localhost.
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "headrace_session", "headrace_csrf"

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
