import gc

import httpx
import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.core.wsgi import get_wsgi_application
from django.db.models.signals import post_migrate

from config.access import keys
from config.access.actors import SCOPES
from config.access.models import ApiKey
from config.celery import app
from tests.support.api import Api
from tests.support.mariadb import mariadb, mariadb_server  # noqa: F401
from tests.support.postgres import running_postgres
from tests.support.server import Server
from tests.support.web_server import other_web, web  # noqa: F401

app.autodiscover_tasks(force=True)  # Only registered tasks run in this process.

# Roles need neither, and they would be made again after every test.
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
post_migrate.disconnect(create_contenttypes)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """pytest-django puts these last, where one process would work through them while the others have nothing to do."""
    long = ("tests/faults/", "tests/tdm/types/test_properties.py", "tests/test_fuzzing.py")
    items.sort(key=lambda item: not item.nodeid.startswith(long))


def pytest_collection_finish():
    gc.freeze()  # Or each full collection walks all that the tests have imported.


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """An empty database."""
    return postgres_server.fresh()


@pytest.fixture
def new_key(transactional_db):
    def issue(customer=None, scopes=SCOPES, **more):
        return keys.issue(ApiKey(name="tests", customer_id=customer, scopes=list(scopes), **more))

    return issue


@pytest.fixture
def api(new_key):
    """In this process, with a key for all customers. An execution has ended by the time that its request has."""
    return Api(new_key(), transport=httpx.WSGITransport(get_wsgi_application()))


@pytest.fixture
def staff(transactional_db, client, django_user_model):
    """Django's test client, logged in as an admin."""
    client.force_login(django_user_model.objects.create_superuser("sam"))
    return client


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running
