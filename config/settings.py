"""All that varies comes from the environment: see docs/settings.md."""

import os
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import dj_database_url
import django_stubs_ext

from config import data_folder

django_stubs_ext.monkeypatch()

_PACKAGE = Path(__file__).resolve().parent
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
SECRET_KEY = os.environ.get("HEADRACE_SECRET_KEY") or data_folder.generated_key(DATA_DIR / "secret.key")
ENCRYPTION_KEYS = (
    os.environ.get("HEADRACE_ENCRYPTION_KEYS") or data_folder.generated_key(DATA_DIR / "encryption.key")
).split(",")

PUBLIC_URL = os.environ.get("HEADRACE_URL", "").rstrip("/")
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *filter(None, [urlsplit(PUBLIC_URL).hostname])]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
# Cookies ignore the port, so Django's own names would clash with any other project on localhost.
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "headrace_session", "headrace_csrf"

INSTALLED_APPS = [
    "config.server",
    "config.access",
    "config.web",
    "connectors",
    "tdm",
    "pipelines",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_celery_beat",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "config.web.embedding.cookieless_embed",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "config.web.error_pages.refuse_nul",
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
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
TIME_ZONE = "UTC"
USE_I18N = False

_DATABASE_URL = os.environ.get("DATABASE_URL") or f"sqlite:///{quote(str(DATA_DIR))}/headrace.sqlite3"
_database: dict[str, Any] = dict(dj_database_url.parse(_DATABASE_URL, conn_max_age=600, conn_health_checks=True))
if _database["ENGINE"].endswith("sqlite3"):
    # Web, worker and beat share the file. Without IMMEDIATE, a transaction that reads and then writes can fail.
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=FULL",
    }
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

MEDIA_ROOT = DATA_DIR / "files"
STORAGES = {
    "default": {"BACKEND": "config.web.storage.DurableStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
FILE_UPLOAD_HANDLERS = ["config.web.uploads.HashingUploadHandler"]
FILE_UPLOAD_PERMISSIONS, FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o600, 0o700
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000

BROKER_FILE = DATA_DIR / "broker.sqlite3"
CELERY_BROKER_URL = os.environ.get("CELERY_BROKER_URL") or f"sqla+sqlite:///{BROKER_FILE}"
if CELERY_BROKER_URL.startswith("sqla+sqlite"):
    CELERY_BROKER_TRANSPORT_OPTIONS = {"connect_args": {"timeout": 30}}
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_CONCURRENCY = int(os.environ.get("HEADRACE_WORKERS") or 3)
# Ticks, notifications and the wizard's checks must not wait behind executions. A worker takes both unless told.
CELERY_TASK_QUEUES: dict[str, dict[str, str]] = {name: {"routing_key": name} for name in ("executions", "chores")}
CELERY_TASK_DEFAULT_QUEUE = "chores"
CELERY_TASK_ROUTES = {"pipelines.tasks.run_next": {"queue": "executions"}}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# A forked child hangs in Polars if its parent has run a query. A spawned one takes a while to import everything.
CELERY_WORKER_POOL_START_METHOD = "spawn"
CELERY_WORKER_PROC_ALIVE_TIMEOUT = 120
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers:DatabaseScheduler"
CELERY_BEAT_SCHEDULE = {
    "tick": {"task": "pipelines.tasks.tick", "schedule": 5, "options": {"expire_seconds": 30}},
    "sweep the embedded broker": {
        "task": "config.server.tasks.sweep_broker",
        "schedule": 60,
        "options": {"expire_seconds": 60},
    },
}

EXECUTIONS_PER_CUSTOMER = int(os.environ.get("HEADRACE_WORKERS_PER_CUSTOMER") or max(1, CELERY_WORKER_CONCURRENCY - 1))
TIME_LIMIT_MINUTES = int(os.environ.get("HEADRACE_TIME_LIMIT_MINUTES") or 120)
RETRY_SECONDS = [int(wait) for wait in os.environ.get("HEADRACE_RETRY_SECONDS", "2,8,30").split(",") if wait]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["config.web.api.authentication.KeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["config.web.api.authentication.HasScope"],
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
    "SCHEMA_PATH_PREFIX": "/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name} {message}", "style": "{"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"pipelines": {"level": "INFO"}, "django.request": {"level": "ERROR"}},
}
