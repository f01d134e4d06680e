import pytest

from connectors.kinds.postgresql import Postgres
from connectors.kinds.postgresql.connection import PostgresConfig
from connectors.kinds.site import Site
from tests.support.places import mysql_place, place  # noqa: F401


@pytest.fixture(scope="package")
def reused_database(postgres_server):
    return postgres_server.fresh()


@pytest.fixture
def postgres(reused_database):
    """Emptied, which is far quicker than a new database for each of these many tests."""
    reused_database.run('drop schema if exists public, "New" cascade; create schema public')
    reused_database.run("grant usage on schema public to public")
    return reused_database


@pytest.fixture
def connector(postgres, tmp_path):
    """Makes a connector to the test's database, with some settings changed."""

    def make(**changes):
        config = PostgresConfig.parse(postgres.config | changes)
        return Postgres(config, Site(tmp_path, [(config.host, config.port)]))

    return make
