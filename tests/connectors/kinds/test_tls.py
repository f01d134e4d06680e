"""By default nothing crosses the internet readable, or goes to a server that has not proved itself."""

import os
from pathlib import Path

import pytest

from config.core.errors import HeadraceError, Invalid
from connectors.kinds.base import kinds
from connectors.kinds.site import Site
from tests.support.mariadb import AUTHORITY

TRUSTED = {"certificate": AUTHORITY.cert_pem.bytes().decode().replace("\n", " ")}


def take_loopback_for_the_internet(monkeypatch):
    monkeypatch.setattr("connectors.kinds.site.is_private", lambda address: False)


def failure(name, config, port):
    kind, site = kinds[name], Site(Path(os.devnull), [("127.0.0.1", port), ("localhost", port)])
    try:
        kind(kind.config_model.parse(config), site).test("input")
    except HeadraceError as error:
        return str(error)
    return None


@pytest.fixture
def postgres_with_tls(postgres):
    def switch(state):
        postgres.run(f"alter system set ssl = {state}")
        postgres.run("select pg_reload_conf()")
        assert any(postgres.run("show ssl") == [(state,)] for _ in range(500))

    folder = Path(postgres.run("show data_directory")[0][0])
    for path in (folder / "server.crt", folder / "server.key"):
        path.touch(0o600)
        os.chown(path, folder.stat().st_uid, -1)
    issued = AUTHORITY.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(folder / "server.crt")
    issued.private_key_pem.write_to_path(folder / "server.key")
    switch("on")
    yield postgres
    switch("off")


@pytest.mark.parametrize(("kind", "server"), [("postgresql", "postgres_with_tls"), ("mysql", "mariadb")])
def test_a_database_on_the_internet_must_prove_itself(kind, server, request, monkeypatch):
    database = request.getfixturevalue(server)

    def refusal(**changes):
        return failure(kind, database.config | changes, database.port)

    assert refusal() is None
    assert "for another name" in refusal(host="localhost", **TRUSTED)
    take_loopback_for_the_internet(monkeypatch)
    assert "Enter it in the connector as the trusted certificate" in refusal()
    assert refusal(**TRUSTED) is None
    assert refusal(host="localhost", sslMode="verify-ca", **TRUSTED) is None
    assert refusal(sslMode="require") is None


def test_a_database_on_the_internet_must_have_tls(postgres, monkeypatch):
    take_loopback_for_the_internet(monkeypatch)
    assert "does not offer TLS" in failure("postgresql", postgres.config, postgres.port)
    assert failure("postgresql", postgres.config | {"sslMode": "disable"}, postgres.port) is None


def test_an_authority_alone_is_checked_only_if_it_is_given(postgres):
    with pytest.raises(Invalid, match="needs the trusted certificate"):
        kinds["postgresql"].config_model.parse(postgres.config | {"sslMode": "verify-ca"})


@pytest.mark.parametrize(
    ("kind", "config"),
    [("s3", {"bucket": "b"}), ("azure", {"account": "acme", "container": "box"}), ("gcs", {"bucket": "box"})],
)
def test_a_bucket_on_the_internet_must_have_tls(kind, config, web, monkeypatch):
    take_loopback_for_the_internet(monkeypatch)
    assert "Start the endpoint with https://" in failure(kind, config | {"endpointUrl": web.url}, web.server_port)
    assert web.requests == []
