import pytest
from django.utils import timezone

from config.access.models import ApiKey

ORIGIN = "https://app.example.com"
COLUMNS = [{"key": "seats", "type": "integer"}]


@pytest.fixture
def acme(api):
    return api.customer("Acme", externalId="17")


def holder(api, **more):
    return api.using(api.post("/v1/embed-tokens", **{"externalId": "17", "origin": ORIGIN} | more)["accessToken"])


def in_frame(client, method, path, htmx=False, **more):
    headers = {"X-Host-Origin": ORIGIN, "HX-Request": str(htmx).lower()}
    return client.http.request(method, path, headers=headers, **more)


def test_on_rest_a_token_reads_and_uploads_and_no_more(api, acme):
    pipeline, token = api.pipeline(COLUMNS, customerId=acme), holder(api, user="ada")
    assert token.deliver(pipeline, "seats\n1\n")["createdBy"] == "embed ada"
    assert token.http.patch(f"/v1/pipelines/{pipeline['id']}", json={"name": "x"}).status_code == 403
    assert token.http.post("/v1/embed-tokens", json={"origin": ORIGIN}).status_code == 403
    assert token.http.get("/v1/pipelines", headers={"Origin": "https://other.example.com"}).status_code == 401
    assert token.http.get("/v1/pipelines", headers={"Origin": ORIGIN}).status_code == 200


@pytest.mark.parametrize("permission", ["view", "upload", "fix", "edit"])
def test_each_permission_allows_its_own_action_and_viewing(api, acme, permission):
    pipeline, token = api.pipeline(COLUMNS, customerId=acme), holder(api, permissions=[permission])
    execution = api.deliver(pipeline, "seats\n1\nmany\n")
    responses = {
        "view": in_frame(token, "GET", f"/executions/{execution['id']}"),
        "upload": in_frame(
            token, "POST", f"/pipelines/{pipeline['id']}/upload", files={"file": ("a.csv", b"seats\n2\n")}
        ),
        "fix": in_frame(token, "GET", f"/executions/{execution['id']}/fix"),
        "edit": in_frame(token, "POST", f"/pipelines/{pipeline['id']}/pause"),
    }
    assert {action for action, response in responses.items() if response.status_code != 403} == {"view", permission}
    assert not any("set-cookie" in response.headers for response in responses.values())


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ({"origin": ORIGIN}, "customerId"),
        ({"externalId": "18", "origin": ORIGIN}, "externalId"),
        ({"externalId": "17", "origin": "*"}, "origin"),
        ({"externalId": "17", "origin": "https://a.example.com; script-src *"}, "origin"),
        ({"externalId": "17", "origin": ORIGIN, "templateId": "none"}, "templateId"),
        ({"externalId": "17", "origin": ORIGIN, "permissions": ["admin"]}, "permissions[0]"),
    ],
)
def test_a_faulty_request_mints_nothing(api, acme, body, path):
    response = api.http.post("/v1/embed-tokens", json=body)
    assert (response.status_code, response.json()["errors"][0]["path"]) == (400, path)


def test_a_token_ends_with_its_customer_and_cannot_be_altered(api, acme):
    token = holder(api)
    assert api.using(token.key[:-2] + "zz").http.get("/v1/pipelines").json()["code"] == "token_invalid"
    api.http.delete(f"/v1/customers/{acme}")
    assert token.http.get("/v1/pipelines").status_code == 401


def works(*holders):
    return [each.http.get("/v1/pipelines").status_code == 200 for each in holders]


@pytest.mark.parametrize(
    "end",
    [{"revoked_at": timezone.now()}, {"expires_at": timezone.now()}, {"scopes": ["write"]}, {"customer": "default"}],
)
def test_a_token_ends_with_what_its_key_may_do(api, acme, new_key, end):
    token, of_another_key = holder(api.using(new_key(acme))), holder(api)
    assert works(token) == [True]
    ApiKey.unscoped.filter(customer=acme).update(**end)
    assert works(token, of_another_key) == [False, True]
    assert "token_revoked" in in_frame(token, "GET", "/pipelines", htmx=True).headers["X-Problem"]


def test_an_integrator_ends_the_tokens_of_a_user_or_of_a_customer(api, acme, new_key):
    birch = api.customer("Birch", externalId="18")
    held = holder(api, user="ada"), holder(api, user="lin"), holder(api), holder(api, externalId="18", user="ada")
    for stranger in (held[0], api.using(new_key(birch))):
        assert stranger.http.post("/v1/embed-tokens/revoke", json={"customerId": acme}).is_client_error
    assert api.post("/v1/embed-tokens/revoke", externalId="17", user="ada") == {"revoked": 1}
    assert works(*held) == [False, True, True, True]
    assert api.post("/v1/embed-tokens/revoke", customerId=acme) == {"revoked": 2}
    assert works(*held, holder(api, user="ada")) == [False, False, False, True, True]


def test_staff_end_them_on_the_customer_s_page(api, acme, staff):
    held = holder(api, user="ada"), holder(api, user="lin")
    page = staff.post(f"/customers/{acme}/revoke", {"user": "ada"}, follow=True).text
    assert ("tokens of ada" in page, "tokens of lin" in page, works(*held)) == (False, True, [False, True])
    staff.post(f"/customers/{acme}/revoke")
    assert works(*held) == [False, False]
    assert "Revoked the embed tokens of “ada” of the customer “Acme”" in staff.get("/audit").text


def test_the_shell_may_be_framed_by_its_origin_alone(api):
    response = api.http.get("/embed", params={"origin": "https://App.example.com:443/"})
    assert response.headers["Content-Security-Policy"].endswith("frame-ancestors https://app.example.com")
    assert api.http.get("/embed", params={"origin": "*"}).status_code == 400


def test_a_customer_does_not_learn_a_shared_connector_s_address_from_its_failure(api, acme, postgres):
    output = api.connector("output", "postgresql", postgres.config | {"password": "wrong"}, shared=True)
    pipeline = api.pipeline(COLUMNS, output, customerId=acme)
    execution = api.deliver(pipeline, "seats\n1\n")
    assert '"postgres"' in execution["message"]
    assert "postgres" not in holder(api).get(f"/v1/executions/{execution['id']}")["message"]
