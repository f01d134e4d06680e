"""Every address that the product has, tried by one customer on another's objects."""

import re

import pytest
from django.urls import URLResolver, get_resolver

from config.access.models import Customer
from pipelines.models import Draft

ORIGIN = "https://app.example.com"
COLUMNS = [{"key": "name", "type": "string"}, {"key": "seats", "type": "integer"}]
PARAMETER = re.compile(r"<[^<>]+>|\(\?P<\w+>[^)]+\)")


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern).strip("^$")
        if not isinstance(pattern, URLResolver):
            yield f"/{route}"
        elif pattern.app_name != "admin":
            yield from routes(pattern.url_patterns, route)


def belongings(api, name):
    """One of everything, each marked with the name."""
    owner = {"customerId": api.customer(name)}
    source = api.connector("input", "manual", name=name, **owner)
    output = api.connector("output", "sqlite", name=name, **owner)
    tdm = api.tdm(COLUMNS, name=name, **owner)
    pipeline = api.pipeline(COLUMNS, output, name=name, inputConnectorId=source, tdmId=tdm, **owner)
    execution = api.deliver(pipeline, f"name,seats\n{name},many\nx,1\n", f"{name}.csv")
    template = api.post("/v1/templates", name=name, **owner)["id"]
    draft = Draft.unscoped.create(customer=Customer.unscoped.get(name=name), document={"name": name}).id
    return [
        *owner.values(),
        source,
        output,
        tdm,
        pipeline["id"],
        execution["id"],
        execution["deliveryId"],
        template,
        draft,
    ]


def everything(api):
    names = ("customers", "connectors", "tdms", "templates", "pipelines", "deliveries", "executions")
    return {name: api.get(f"/v1/{name}")["results"] for name in names}, list(Draft.unscoped.values())


@pytest.mark.parametrize("credential", ["token", "key"])
def test_no_address_shows_or_changes_another_customer_s_objects(api, new_key, credential):
    acme, birch = belongings(api, "acme"), belongings(api, "birchwood")
    if credential == "token":
        intruder = api.using(api.post("/v1/embed-tokens", customerId=acme[0], origin=ORIGIN)["accessToken"])
    else:
        intruder = api.using(new_key(customer=acme[0]))
    intruder.http.headers["X-Host-Origin"] = ORIGIN
    before, reached = everything(api), set()

    for route in routes():
        if not PARAMETER.search(route):
            assert "birchwood" not in intruder.http.get(route).text, route
            continue
        for own, other in zip(acme, birch, strict=True):
            if intruder.http.get(PARAMETER.sub(own, route)).is_success:
                reached.add(own)
            for method in ("GET", "POST", "PATCH", "DELETE"):
                response = intruder.http.request(method, PARAMETER.sub(other, route), json={})
                assert response.status_code in (401, 403, 404, 405), (method, route)
                assert "birchwood" not in response.text, (method, route)

    # Otherwise the refusals above would prove nothing.
    assert reached >= set(acme[:-1])
    after = everything(api)
    assert after[0] == before[0]
    assert [draft for draft in after[1] if draft["id"] == birch[-1]] == [
        draft for draft in before[1] if draft["id"] == birch[-1]
    ]


def test_without_credentials_only_the_public_addresses_answer(api):
    stranger = api.using(None)
    answering = {route for route in routes() if stranger.http.get(PARAMETER.sub("x", route)).is_success}
    assert answering == {"/healthz", "/login", "/docs", "/v1/openapi.json", "/embed.js", "/fix"}


def test_a_staff_log_in_is_of_no_use_to_a_request_from_the_iframe(staff):
    assert staff.get("/pipelines").status_code == 200
    assert staff.get("/pipelines", headers={"X-Host-Origin": ORIGIN}).status_code == 401
    assert staff.get("/admin/", headers={"X-Host-Origin": ORIGIN}).status_code == 302
