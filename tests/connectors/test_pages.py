"""The forms that follow from the kinds' models."""

import pytest

from connectors.kinds.base import kinds
from connectors.models import Connector
from connectors.secrets import unseal
from tests.connectors.openapi.documents import shop
from tests.support.visitor import Visitor
from tests.support.web_server import web  # noqa: F401


@pytest.fixture
def visitor(staff, api):
    return Visitor(staff)


def secrets_of(connector):
    return unseal(Connector.unscoped.get(pk=connector).sealed_secrets)


def test_every_kind_has_a_form_that_names_what_is_missing_beside_its_field(visitor):
    for name, kind in kinds.items():
        required = [field.alias for field in kind.config_model.model_fields.values() if field.is_required()]
        for direction in kind.directions:
            visitor.open(f"/connectors/new/{direction}/{name}")
            assert ("Test connection" in visitor.text) == bool(required), name
            visitor.send(name="Empty")
            assert all(
                visitor.fault_at(f"config.{field}") or visitor.choices(f"config.{field}.type") for field in required
            )


def test_a_way_to_sign_in_is_chosen_kept_changed_and_removed(visitor, api, web):  # noqa: F811
    web.respond = shop
    typed = {"config.baseUrl": web.url, "config.auth.type": "apiKey", "config.headers": "X-Shop: a: b", "alias": "shop"}
    typed |= {"config.auth.apiKey.key": "first key", "config.auth.bearer.token": "typed before choosing again"}
    visitor.open("/connectors/new/input/http").send(typed, name="Shop", **{"config.auth.apiKey.name": "no spaces"})
    assert "only letters" in visitor.fault_at("config.auth.apiKey.name")
    assert "first key" not in visitor.response.text
    connector = visitor.send(typed | {"config.auth.apiKey.name": "X-Key"}).screen
    saved = api.get(f"/v1/connectors/{connector}")
    assert (saved["alias"], saved["config"]["headers"]) == ("shop", {"X-Shop": "a: b"})

    visitor.send()
    assert (api.get(f"/v1/connectors/{connector}"), secrets_of(connector)) == (saved, {"auth.key": "first key"})
    assert "The connection works." in visitor.send(test=1).text
    assert web.requests[-1].headers["X-Key"] == "first key"

    visitor.open(visitor.path).send({"config.auth.type": "bearer", "config.auth.bearer.token": "a token"})
    assert secrets_of(connector) == {"auth.token": "a token"}
    visitor.send({"forget.config.auth.bearer.token": "on"})
    assert secrets_of(connector) == {}

    visitor.send({"config.auth.type": ""})
    assert "Shop 2 5 operations" in visitor.post(f"{visitor.path}/openapi", {"url": "/openapi.json"}).text
    assert "Shop 2" not in visitor.post(f"{visitor.path}/openapi", {"forget": ""}).text


def test_a_secret_of_several_lines_keeps_them_and_is_never_shown(visitor):
    key = "-----BEGIN KEY-----\r\nnot-really-one\r\n-----END KEY-----\r\n"
    typed = {
        "config.host": "127.0.0.1",
        "config.user": "ada",
        "config.privateKey": key,
        "config.hostKey": "SHA256:" + "a" * 43,
    }
    visitor.open("/connectors/new/input/sftp").send(typed)
    assert visitor.fault_at("name") and "not-really-one" not in visitor.response.text
    connector = visitor.send(typed, name="Drop").screen
    assert secrets_of(connector) == {"privateKey": key.replace("\r", "")}
    assert "not-really-one" not in visitor.response.text


def test_machines_that_share_no_disk_refuse_the_built_in_database(api, settings):
    settings.STORAGE_URL = "s3://headrace"
    response = api.http.post("/v1/connectors", json={"name": "Own", "direction": "output", "kind": "sqlite"})
    assert (response.status_code, "share no disk" in response.text) == (400, True)
