import json

import pytest
from cryptography.fernet import Fernet
from django.contrib.admin.utils import quote

from connectors.models import Connector
from tests.support.postgres import PASSWORD


@pytest.fixture
def id(api, postgres):
    return api.connector("output", "postgresql", postgres.config)


def fault(api, id):
    """Of a test connection."""
    response = api.http.post(f"/v1/connectors/{id}/tests")
    return None if response.is_success else response.json()["detail"]


def test_a_password_goes_in_and_never_comes_out(api, staff, postgres, id, caplog):
    caplog.set_level("DEBUG")
    mistaken = postgres.config | {"port": "none"}
    fields = {"name": "Warehouse", "customer": "default", "direction": "output", "kind": "postgresql"}
    responses = [
        api.http.get("/v1/connectors"),
        api.http.patch(f"/v1/connectors/{id}", json={"config": postgres.config}),
        api.http.patch(f"/v1/connectors/{id}", json={"config": mistaken}),
        api.http.patch(f"/v1/connectors/{id}", json={"config": {"password": [PASSWORD]}}),
        staff.get(f"/connectors/{id}"),
        staff.post(f"/connectors/{id}", fields | {f"config.{name}": value for name, value in mistaken.items()}),
        staff.get(f"/admin/connectors/connector/{quote(id)}/change/"),
        staff.post("/admin/connectors/connector/add/", fields | {"secrets": json.dumps({"password": PASSWORD})}),
    ]
    assert [response.status_code for response in responses] == [200, 200, 400, 400, 200, 200, 200, 200]
    for text in [*(response.text for response in responses), caplog.text, str(Connector.unscoped.values()[0])]:
        assert PASSWORD not in text


def test_a_password_outlasts_other_edits(api, staff, id):
    shown = api.patch(f"/v1/connectors/{id}", name="Warehouse", config={"schema": "imports"})
    api.patch(f"/v1/connectors/{id}", config=shown["config"])
    fields = shown | {"customer": "default", "config": json.dumps(shown["config"])}
    assert staff.post(f"/admin/connectors/connector/{quote(id)}/change/", fields).status_code == 302
    assert fault(api, id) is None


@pytest.mark.parametrize("change", [{"host": "localhost"}, {"port": 1}, {"password": None}])
def test_a_new_address_or_null_clears_the_password(api, postgres, id, change):
    api.patch(f"/v1/connectors/{id}", config=change)
    api.patch(f"/v1/connectors/{id}", config={"host": "127.0.0.1", "port": postgres.port})
    assert "the connector has none" in fault(api, id)


def test_saving_moves_a_password_to_the_newest_encryption_key(api, id, settings):
    old, new = settings.ENCRYPTION_KEYS, [Fernet.generate_key().decode()]
    settings.ENCRYPTION_KEYS = ["too short"]
    assert "HEADRACE_ENCRYPTION_KEYS" in fault(api, id)
    settings.ENCRYPTION_KEYS = new
    assert "enter the secrets again" in fault(api, id)

    settings.ENCRYPTION_KEYS = new + old
    api.patch(f"/v1/connectors/{id}")
    settings.ENCRYPTION_KEYS = new
    assert fault(api, id) is None


def test_a_customer_reaches_a_private_address_only_as_staff_saved_it(api, new_key, postgres):
    customer = api.customer("Acme")
    acme = api.using(new_key(customer))
    body = {"name": "Ours", "direction": "output", "kind": "postgresql", "config": postgres.config}
    assert "private network" in acme.http.post("/v1/connectors", json=body).json()["detail"]

    id = api.connector("output", "postgresql", postgres.config, customerId=customer)
    acme.patch(f"/v1/connectors/{id}", name="Renamed", config={"password": PASSWORD})
    assert fault(acme, id) is None
    moved = acme.http.patch(f"/v1/connectors/{id}", json={"config": {"database": "postgres"}})
    assert "private network" in moved.json()["detail"]


def test_the_address_is_checked_again_on_connecting(api, id):
    Connector.unscoped.update(private_endpoints=[])  # As if its name had been public when it was saved.
    assert "private network" in fault(api, id)
