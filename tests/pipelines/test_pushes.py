import gzip

import httpx
import pytest

SECRET = "correct-horse-battery-staple"


def pusher(api):
    connector = api.connector("input", "push", {"secret": SECRET})
    api.pipeline([{"key": "id"}], inputConnectorId=connector)

    def push(secret=SECRET, headers=None, **body):
        headers = {"Authorization": f"Bearer {secret}"} | (headers or {})
        return api.http.post(f"/v1/connectors/{connector}/pushes", headers=headers, **body)

    push.connector = connector
    return push


@pytest.fixture
def push(api):
    return pusher(api)


def loaded(api, response):
    (execution,) = response.json()["executions"]
    ended = api.wait(execution)
    assert ended["status"] == "succeeded"
    return ended["counts"]["rowsLoaded"]


@pytest.mark.parametrize(
    ("body", "rows"),
    [
        ({"json": [{"id": 1}, {"id": 2}]}, 2),
        ({"json": {"id": 1}}, 1),
        ({"json": []}, 0),
        ({"files": {"file": ("ids.csv", b"id\n1\n")}}, 1),
        ({"content": b"id\n1\n2\n", "headers": {"Content-Type": "application/x-www-form-urlencoded"}}, 2),
        ({"content": gzip.compress(b'{"id": 1}\n{"id": 2}\n'), "headers": {"Content-Encoding": "gzip"}}, 2),
    ],
)
def test_a_file_or_json_starts_the_pipeline(api, push, body, rows):
    assert loaded(api, push(**body)) == rows


def test_only_its_own_secret_opens_it_and_that_never_comes_out(api, push):
    assert [push(secret, json={"id": 1}).status_code for secret in ("wrong", api.key)] == [401, 401]
    assert SECRET not in api.http.get(f"/v1/connectors/{push.connector}").text
    api.patch(f"/v1/connectors/{push.connector}", config={"secret": None})
    assert push(json={"id": 1}).status_code == 401
    assert api.get("/v1/deliveries")["results"] == []


def test_a_short_secret_is_refused(api, push):
    assert "at least 20" in api.http.patch(f"/v1/connectors/{push.connector}", json={"config": {"secret": "a"}}).text


def test_a_repeated_key_loads_once_and_cannot_bring_other_content(api, push):
    key = {"Idempotency-Key": "week 1"}
    first, again = (push(headers=key, json={"id": 1}) for _ in range(2))
    assert (again.status_code, again.json()) == (202, first.json())
    assert push(headers=key, json={"id": 2}).status_code == 409
    assert len(api.get("/v1/executions")["results"]) == 1


def test_an_empty_body_is_refused(push):
    assert "is empty" in push(content=b"").json()["detail"]


def test_a_body_may_come_in_chunks_and_one_that_breaks_off_is_no_delivery(server):
    push = pusher(server.api)
    assert loaded(server.api, push(content=iter([b"id\n1\n", b"2\n"]))) == 2

    def breaking_off():
        yield b"id\n1\n"
        raise httpx.WriteError("The line is dead.")

    for headers in ({}, {"Content-Length": "100"}):
        with pytest.raises(httpx.WriteError):
            push(content=breaking_off(), headers=headers)
    assert loaded(server.api, push(json={"id": 1})) == 1
    assert len(server.api.get("/v1/deliveries", connectorId=push.connector)["results"]) == 2
