from types import SimpleNamespace

import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError, call_command

from connectors import rotation
from connectors.models import Connector
from connectors.secrets import seal, unseal
from notifications.models import Subscription

SECRET, NEW = "a-secret-of-more-than-enough-length", Fernet.generate_key().decode()


@pytest.fixture
def push(api):
    api.connector("input", "manual")
    return api.connector("input", "push", {"secret": SECRET})


def test_after_a_rotation_the_old_key_can_go(api, push, settings, capsys):
    settings.ENCRYPTION_KEYS = [NEW, *settings.ENCRYPTION_KEYS]
    call_command("rotate_keys")
    call_command("rotate_keys")
    assert [line for line in capsys.readouterr().out.splitlines() if "anew" in line] == [
        "Encrypted anew: the secrets of 1 record.",
        "Encrypted anew: the secrets of 0 records.",
    ]
    settings.ENCRYPTION_KEYS = [NEW]
    assert api.using(SECRET).post(f"/v1/connectors/{push}/pushes", name="Ada")["deliveryId"]


def test_other_sealed_fields_are_found_by_their_name(db, settings):
    Subscription.unscoped.create(events=[], channel="webhook", sealed_secrets=seal({"secret": SECRET}))
    settings.ENCRYPTION_KEYS = [NEW, *settings.ENCRYPTION_KEYS]
    call_command("rotate_keys")
    settings.ENCRYPTION_KEYS = [NEW]
    assert unseal(Subscription.unscoped.get().sealed_secrets) == {"secret": SECRET}


def test_what_no_key_opens_is_named_and_left_as_it_is(push, settings):
    before, settings.ENCRYPTION_KEYS = Connector.unscoped.get(pk=push).sealed_secrets, [NEW]
    with pytest.raises(CommandError, match=f"the connector {push}"):
        call_command("rotate_keys")
    assert Connector.unscoped.get(pk=push).sealed_secrets == before


def test_a_token_that_is_being_renewed_is_not_lost(push, settings, monkeypatch):
    settings.ENCRYPTION_KEYS = [NEW, *settings.ENCRYPTION_KEYS]
    renewal = Connector.unscoped.get(pk=push).site.renewing()
    renewal.__enter__()["secret"] = "renewed"
    monkeypatch.setattr(rotation, "time", SimpleNamespace(sleep=lambda _: renewal.__exit__(None, None, None)))
    call_command("rotate_keys")
    settings.ENCRYPTION_KEYS = [NEW]
    assert unseal(Connector.unscoped.get(pk=push).sealed_secrets)["secret"] == "renewed"


def test_log_ins_and_tokens_outlive_a_new_secret_key_until_the_old_one_goes(api, staff, settings):
    token = api.post("/v1/embed-tokens", customerId="default", origin="https://app.example.com")["accessToken"]
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = NEW, [settings.SECRET_KEY]
    assert staff.get("/").status_code == api.using(token).http.get("/v1/tdms").status_code == 200
    settings.SECRET_KEY_FALLBACKS = []
    assert api.using(token).http.get("/v1/tdms").status_code == 401
