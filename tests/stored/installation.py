"""Headrace on a given data folder, in this process, with tasks run at once. Django reads its settings only once."""

import os
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import django
import httpx

from tests.support.api import Api
from tests.support.visitor import Visitor

ROOT = Path(__file__).parents[2]
FOLDERS = Path(__file__).parent / "folders"
API_KEY = "hr_" + "0" * 64
PUSH_SECRET = "test-only-push-secret"
PASSWORD = "test-only-password"


def this_version_s_folder():
    return FOLDERS / tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def open_folder(folder):
    """Migrates it, and returns the API with the stored key."""
    for name in [name for name in os.environ if name.startswith(("HEADRACE_", "DATABASE_URL", "CELERY_"))]:
        del os.environ[name]
    os.environ.update(HEADRACE_DATA_DIR=str(folder), DJANGO_SETTINGS_MODULE="tests.stored.settings")
    django.setup()

    from django.core.management import call_command
    from django.core.wsgi import get_wsgi_application

    from config.celery import app

    app.loader.import_default_modules()
    call_command("migrate", verbosity=0)
    return Api(API_KEY, transport=httpx.WSGITransport(get_wsgi_application()))


def log_in():
    from django.test import Client
    from django.urls import reverse

    visitor = Visitor(Client(SERVER_NAME="localhost")).post(reverse("login"), {"username": "sam", "password": PASSWORD})
    assert visitor.path == "/"
    return visitor


def push(api, connector, rows):
    response = api.using(PUSH_SECRET).http.post(f"/v1/connectors/{connector}/pushes", json=rows)
    assert response.status_code == 202, response.text
    return api.wait(*response.json()["executions"])


def built_in_rows(connector, query):
    from connectors.models import Connector

    with closing(sqlite3.connect(Connector.unscoped.get(pk=connector).open().path)) as database:
        return sorted(database.execute(query))
