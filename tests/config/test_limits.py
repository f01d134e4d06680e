import json
import os
import subprocess
from datetime import timedelta
from types import SimpleNamespace

import pytest
import redis
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.core.cache import caches
from django.db import connection
from django.db.models import F
from django.test import Client, RequestFactory
from django.test.utils import CaptureQueriesContext

from config.access import rates
from config.web.limits import address_of
from tests.support.programs import free_port, installed
from tests.support.server import MANAGE

ORIGIN, PASSWORD = "https://app.example.com", "a long and odd one"


@pytest.fixture
def clock(settings, monkeypatch):
    """Each caller gets ten requests in a window, of which three seconds have passed."""
    settings.REQUESTS_PER_SECOND = dict.fromkeys(settings.REQUESTS_PER_SECOND, 1)
    clock = SimpleNamespace(now=1003, time=lambda: clock.now)
    monkeypatch.setattr(rates, "time", clock)
    caches["default"].clear()
    return clock


def statuses(send, times=11):
    return [send().status_code for _ in range(times)]


def test_a_key_that_asks_too_often_waits_and_others_do_not(api, new_key, clock):
    assert statuses(lambda: api.http.get("/v1/tdms")) == [200] * 10 + [429]
    refusal, of_sdk = api.http.get("/v1/tdms"), api.http.post("/v1/sdk/import-pipeline", json={})
    assert (refusal.json()["code"], refusal.headers["Retry-After"]) == ("rate_limited", "7")
    assert (of_sdk.status_code, of_sdk.json()["success"], of_sdk.headers["Retry-After"]) == (429, False, "7")
    assert api.using(new_key()).get("/v1/tdms")
    clock.now += 7
    with CaptureQueriesContext(connection) as queries:
        assert Client().get("/v1/tdms", headers={"x-api-key": api.key}).status_code == 200
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_a_customer_s_tokens_share_one_limit_over_pages_and_rest(api, clock):
    one, other = (api.post("/v1/embed-tokens", customerId="default", origin=ORIGIN)["accessToken"] for _ in "12")
    assert statuses(lambda: api.using(one).http.get("/v1/tdms"), 10) == [200] * 10
    for more in ({}, {"HX-Request": "true"}):
        refusal = api.using(other).http.get("/pipelines", headers={"X-Host-Origin": ORIGIN} | more)
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "7")


def test_guessing_at_a_push_secret_is_limited_and_does_not_stop_the_sender(api, clock):
    secret = "a-secret-of-more-than-enough-length"
    path = f"/v1/connectors/{api.connector('input', 'push', {'secret': secret})}/pushes"
    assert statuses(lambda: Client(REMOTE_ADDR="203.0.113.9").post(path)) == [401] * 10 + [429]
    assert api.using(secret).post(path, name="Ada")["deliveryId"]


def test_processes_count_together_in_redis_and_alone_while_it_is_down(api, settings, clock, tmp_path):
    port = free_port()
    shared = {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": f"redis://127.0.0.1:{port}"}
    settings.CACHES = settings.CACHES | {"shared": shared}
    command = [installed("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept" in line for line in server.stdout)
            assert statuses(lambda: api.http.get("/v1/tdms"), 10) == [200] * 10
            caches["default"].clear()  # As another process would find it.
            assert api.http.get("/v1/tdms").status_code == 429
            assert len(redis.Redis(port=port, host="127.0.0.1").keys()) == 1
        finally:
            server.terminate()
    assert statuses(lambda: api.http.get("/v1/tdms")) == [200] * 10 + [429]


@pytest.mark.parametrize("path", ["/login", "/admin/login/"])
def test_wrong_passwords_lock_one_name_at_one_address_for_a_while(db, settings, path):
    settings.PROXIES = 1
    for name in ("sam", "vera"):
        User.objects.create_superuser(name, password=PASSWORD)

    def log_in(name, password, sender="203.0.113.9"):
        return Client().post(path, {"username": name, "password": password}, headers={"X-Forwarded-For": sender})

    assert statuses(lambda: log_in("sam", "wrong"), 5) == [200] * 4 + [429]
    refusal = log_in(" sam ", PASSWORD, "198.51.100.1, 203.0.113.9")
    assert (refusal.status_code, refusal["Retry-After"]) == (429, "900")
    assert "Try again in 15 minutes" in refusal.text
    assert log_in("vera", PASSWORD).status_code == log_in("sam", PASSWORD, "203.0.113.10").status_code == 302
    assert log_in("sam", PASSWORD).status_code == 429
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert log_in("sam", PASSWORD).status_code == 302


@pytest.mark.parametrize(
    ("proxies", "forwarded", "address"),
    [
        (0, "203.0.113.9", "127.0.0.1"),
        (1, "", "127.0.0.1"),
        (1, "198.51.100.1, 203.0.113.9:4711", "203.0.113.9"),
        (2, "198.51.100.1, [2001:db8::1]:443, 10.0.0.1", "2001:db8::1"),
        (1, "<b>", "127.0.0.1"),
    ],
)
def test_only_our_own_proxies_are_believed(settings, proxies, forwarded, address):
    settings.PROXIES = proxies
    assert address_of(RequestFactory().get("/", headers={"X-Forwarded-For": forwarded})) == address


def test_large_bodies_are_refused(api, staff, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    long = "x" * 2**20
    for response in (api.http.post("/v1/customers", json={"name": long}), staff.post("/customers/new", {"name": long})):
        assert response.status_code == 413
        assert "at most 1 MB" in response.text
    for path, headers in [("/login", {}), ("/login", {"X-Host-Origin": ORIGIN}), ("/pipelines/x/upload", {})]:
        response = api.using(None).http.post(path, files={"file": long.encode()}, headers=headers)
        assert (response.status_code, "Log in first" in response.text) == (413, True)


@pytest.mark.parametrize("depth", [100, 100_000])
def test_deep_nesting_is_refused_in_plain_words(api, staff, depth):
    deep, pipeline = "[" * depth + "]" * depth, api.pipeline([{"key": "name"}])
    as_json = {"Content-Type": "application/json"}
    for path in ("/v1/tdms", "/v1/sdk/import-pipeline"):
        response = api.http.post(path, content=f'{{"name": "Deep", "columns": {deep}}}', headers=as_json)
        assert (response.status_code, "nested more than 64 levels" in response.text) == (400, True)
    assert "levels deep" in api.http.post("/v1/yaml-imports", json={"yaml": f"a: {deep}"}).text
    document, fields = f'{{"name": {deep}}}', {"name": "Deep", "customer": "default", "dialect": "mapped"}
    for path in (f"/pipelines/{pipeline['id']}/document", "/admin/pipelines/pipeline/add/", "/admin/tdm/tdm/add/"):
        assert (
            "nested more than 64 levels" in staff.post(path, fields | {"document": document, "columns": document}).text
        )
    for name, content in [("a.json", f'[{{"name": {deep}}}]'), ("a.xml", "<a>" * depth + "</a>" * depth)]:
        execution = api.deliver(pipeline, content, name)
        assert (execution["status"], "64" in execution["message"]) == ("failed", True), execution["message"]


def test_every_page_has_a_strict_policy_and_the_frame_keeps_its_host(staff):
    for path in ("/", "/login", "/admin/", "/docs", "/v1/tdms", "/nothing"):
        policy = staff.get(path)["Content-Security-Policy"]
        assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    framed = staff.get("/embed", {"origin": ORIGIN})["Content-Security-Policy"]
    assert f"frame-ancestors {ORIGIN}" in framed
    assert "unsafe" not in policy + framed


def test_behind_a_proxy_with_tls_the_deployment_check_is_clean_and_probes_answer(tmp_path):
    script = """
import json
from django.core.management import call_command
from django.test import Client
call_command("check", deploy=True, fail_level="WARNING")
def get(path, **headers):
    response = Client(SERVER_NAME="127.0.0.1").get(path, headers=headers)
    return response.get("Location"), response.get("Strict-Transport-Security")
print(json.dumps([get("/healthz"), get("/login"), get("/login", x_forwarded_proto="https")]))
"""
    tmp_path.chmod(0o755)
    own = {"HEADRACE_DATA_DIR": str(tmp_path), "DJANGO_SETTINGS_MODULE": "config.settings"}
    environment = os.environ | own | {"HEADRACE_URL": "https://import.example.com"}
    done = subprocess.run([*MANAGE, "shell", "-v0", "-c", script], env=environment, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    check, answers = done.stdout.splitlines()
    assert check == "System check identified no issues (2 silenced)."
    assert json.loads(answers) == [[None, None], ["https://import.example.com/login", None], [None, "max-age=31536000"]]
    assert tmp_path.stat().st_mode & 0o777 == 0o700
