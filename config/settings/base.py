"""The application and its database."""

import os
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote

import dj_database_url
import django_stubs_ext

from config import data_folder

django_stubs_ext.monkeypatch()

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the templates and static files inside this package.
_IS_INSTALLED = (_PACKAGE / "templates").is_dir()
SOURCE_DIR = _PACKAGE.parent
_ASSETS = _PACKAGE if _IS_INSTALLED else SOURCE_DIR

DATA_DIR = data_folder.prepare(
    Path(os.environ.get("HEADRACE_DATA_DIR") or ("data" if _IS_INSTALLED else _ASSETS / "data"))
)
os.environ["HEADRACE_DATA_DIR"] = str(DATA_DIR)  # Child processes may start in another folder.
# Uploads and spools are as large as deliveries, and the system's temporary folder may be memory.
tempfile.tempdir = os.environ["SQLITE_TMPDIR"] = str(DATA_DIR / "tmp")

DEBUG = False
PUBLIC_URL = os.environ.get("HEADRACE_URL", "").rstrip("/")
INSTALLED_APPS = [
    "config.server",
    "config.access",
    "config.web",
    "connectors",
    "tdm",
    "pipelines",
    "pipelines.health",
    "pipelines.retention",
    "pipelines.backtests",
    "notifications",
    "config.web.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "csp",
    "django_celery_beat",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "config.web.embedding.cookieless_embed",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "config.web.limits.SmallBodiesFromStrangers",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "config.web.error_pages.refuse_nul",
    "config.web.audit.recording.audited",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "config.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "config.web.templatetags.headrace",
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
            ],
            "context_processors": [
                "config.web.embedding.layout",
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
LOGIN_URL, LOGIN_REDIRECT_URL, LOGOUT_REDIRECT_URL = "login", "home", "login"
TIME_ZONE = "UTC"
USE_I18N = False

_DATABASE_URL = os.environ.get("DATABASE_URL") or f"sqlite:///{quote(str(DATA_DIR))}/headrace.sqlite3"
_database: dict[str, Any] = dict(dj_database_url.parse(_DATABASE_URL, conn_max_age=600, conn_health_checks=True))
if _database["ENGINE"].endswith("sqlite3"):
    # Web, worker and beat share the file. Without IMMEDIATE, a transaction that reads and then writes can fail.
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=FULL;PRAGMA secure_delete=ON",
    }
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

FILE_UPLOAD_HANDLERS = ["config.web.uploads.HashingUploadHandler"]
FILE_UPLOAD_PERMISSIONS, FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o600, 0o700
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["config.web.api.authentication.KeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["config.web.api.authentication.HasScope"],
    "DEFAULT_THROTTLE_CLASSES": ["config.web.api.authentication.RateLimit"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["config.web.api.parsers.BoundedJSONParser"],
    "DEFAULT_PAGINATION_CLASS": "config.web.api.paging.NewestFirst",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "config.web.api.problems.handle",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Headrace API",
    "DESCRIPTION": "Send a key as `Authorization: Bearer ...`. Errors are RFC 9457 problems, except under `/v1/sdk/`.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "POSTPROCESSING_HOOKS": ["config.web.api.schema.add_web_server_refusals"],
    "SCHEMA_PATH_PREFIX": "/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}
