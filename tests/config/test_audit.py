import pytest
from django.contrib.admin.utils import quote
from django.contrib.auth.models import User
from django.core.management import call_command
from django.http import HttpResponse
from django.test import Client
from django.urls import path

from config import urls
from config.access.models import ApiKey, AuditEntry
from config.web.audit import recording
from config.web.pages import page

ORIGIN = "https://app.example.com"
COLUMNS = [{"key": "name"}, {"key": "seats", "type": "integer"}]
urlpatterns = [*urls.urlpatterns, path("pipelines/<pk>/polish", page(lambda request, pk: HttpResponse(status=204)))]


@pytest.fixture
def news(api):
    """What has been recorded since the last call, oldest first."""
    seen = set()

    def read():
        entries = [each for each in api.get("/v1/audit-entries")["results"] if each["id"] not in seen]
        seen.update(each["id"] for each in entries)
        return [f"{each['actor']} ({each['via']}): {each['summary']}" for each in reversed(entries)]

    return read


def test_it_tells_who_changed_ran_fixed_and_downloaded_what(api, staff, news):
    news()
    acme = api.customer("Acme")
    pipeline = api.pipeline(COLUMNS, customerId=acme)
    execution = api.deliver(pipeline, "name,seats\nAda,plenty\nLin,1\n")
    assert news() == [
        "key tests (api): Created the customer “Acme”",
        "key tests (api): Created the connector “manual input”",
        "key tests (api): Created the connector “sqlite output”",
        "key tests (api): Created the target data model “People”",
        "key tests (api): Created the pipeline “People”",
        "key tests (api): Uploaded the delivery “people.csv” to the connector “manual input”",
    ]

    token = api.post("/v1/embed-tokens", customerId=acme, origin=ORIGIN, user="jo")["accessToken"]
    frame = api.using(token).http
    frame.headers["X-Host-Origin"] = ORIGIN
    frame.post(f"/executions/{execution['id']}/fix", data={"row": 2, "cell-1": "4711"}).raise_for_status()
    staff.get(f"/executions/{execution['id']}/rejected").close()
    staff.post(f"/executions/{execution['id']}/retry")
    api.http.get(f"/v1/deliveries/{execution['deliveryId']}/file")
    api.patch(f"/v1/customers/{acme}", timezone="Europe/Berlin")
    staff.post(f"/pipelines/{pipeline['id']}/delete")
    assert news() == [
        "key tests (api): Issued an embed token for “jo” of the customer “Acme”",
        "embed jo (embed): Edited a row of execution 1 of “People”",
        "sam (page): Downloaded “rejected rows.csv” from execution 1 of “People”",
        "sam (page): Ran execution 1 of “People” again",
        "key tests (api): Downloaded “people.csv” from the delivery “people.csv”",
        "key tests (api): Changed the customer “Acme”: timezone",
        "sam (page): Deleted the pipeline “People”",
    ]


def test_looking_refusals_and_dry_runs_leave_no_entry(api, staff, news):
    pipeline = api.pipeline(COLUMNS)
    news()
    staff.get(f"/pipelines/{pipeline['id']}")
    staff.post("/customers/new", {"name": ""})
    api.http.post("/v1/customers", json={})
    api.post("/v1/variable-previews", expression="'a'")
    ends = {"source": {"connectionId": pipeline["inputConnectorId"], "type": "file"}}
    ends["destination"] = {"connectionId": pipeline["outputConnectorId"]}
    api.post(
        "/v1/sdk/import-pipeline?dryRun=true",
        name="Dry",
        steps=[{"type": "load", "config": {"tableName": "t"}}],
        **ends,
    )
    assert news() == []


def test_pushes_the_admin_and_log_ins_are_recorded_without_secrets(api, staff, news):
    secret = "a-secret-of-more-than-enough-length"
    User.objects.create_user("vera", password=secret)
    news()
    push = api.connector("input", "push", {"secret": secret})
    api.using(secret).post(f"/v1/connectors/{push}/pushes", name="Ada")
    for name, password in [(secret, "x"), ("vera", "wrong"), ("vera", secret)]:
        Client().post("/login", {"username": name, "password": password})
    staff.post("/admin/access/apikey/add/", {"name": "Reports", "scopes": ["read"]})
    key = ApiKey.unscoped.get(name="Reports").pk
    staff.post("/admin/access/apikey/", {"action": "revoke", "_selected_action": key})
    assert news()[1:] == [
        "push (push): Pushed the delivery “push.json” to the connector “push input”",
        "unknown user (page): Failed to log in",
        "vera (page): Failed to log in",
        "vera (page): Logged in",
        "sam (admin): Created the API key “Reports”",
        "sam (admin): Changed the API key “Reports”: revoked at",
    ]
    assert secret not in str(list(AuditEntry.unscoped.values()))
    history = staff.get(f"/admin/access/apikey/{quote(key)}/history/", follow=True)
    assert len(history.context["page"]) == 2


def test_a_crash_before_the_answer_loses_no_entry(api, staff, news, monkeypatch):
    pipeline = api.pipeline(COLUMNS)
    waiting = api.deliver(pipeline, "name,seats\nAda,plenty\n")
    news()
    monkeypatch.setattr(recording._Journal, "close", lambda *_: None)
    api.patch(f"/v1/pipelines/{pipeline['id']}", name="Staff")  # It is rehearsed first.
    api.http.patch(f"/v1/pipelines/{pipeline['id']}", json={"name": "Nobody", "mappings": []})
    staff.post(f"/executions/{waiting['id']}/discard")
    assert news() == [
        "key tests (api): Changed the pipeline “Staff”: name",
        "key tests (api): Changed the pipeline “Staff”: current version",
        "sam (page): Discarded execution 1 of “Staff”",
    ]


def test_commands_that_touch_keys_passwords_or_secrets_are_recorded(news, monkeypatch):
    news()
    monkeypatch.setattr("getpass.getpass", lambda prompt: "a long and odd one")
    call_command("create_api_key", "Reports")
    call_command("createsuperuser", "--noinput", username="vera", email="vera@example.com")
    call_command("changepassword", "vera")
    call_command("rotate_keys")
    assert news() == [
        "command (command): Created the API key “Reports”",
        "command (command): Created the user “vera”",
        "command (command): Changed the user “vera”: password",
        "command (command): Began to encrypt all stored secrets under the first key",
    ]


def test_a_user_who_is_made_inactive_is_logged_out_at_once(staff):
    assert staff.get("/audit").status_code == 200
    User.objects.update(is_active=False)
    assert [staff.get(path).status_code for path in ("/audit", "/admin/", "/password")] == [302] * 3


@pytest.mark.urls(__name__)
def test_a_new_endpoint_is_covered_by_itself(api, staff, news):
    id = api.pipeline(COLUMNS)["id"]
    staff.post(f"/pipelines/{id}/polish")
    assert news()[-1] == f"sam (page): Sent POST /pipelines/{id}/polish for the pipeline “People”"


def test_staff_filter_it_and_customers_cannot_read_it(api, staff, new_key):
    acme, _ = api.customer("<b>Acme"), api.customer("Birch")
    for query in ({"customerId": acme}, {"q": "acme", "action": "created", "via": "api", "since": "2020-01-01"}):
        assert [each["summary"] for each in api.get("/v1/audit-entries", **query)["results"]] == [
            "Created the customer “<b>Acme”"
        ]
        shown = staff.get("/audit", query).text
        assert ("“&lt;b&gt;Acme”" in shown, "“Birch”" in shown) == (True, False)
    assert api.get("/v1/audit-entries", until="2020-01-01")["results"] == []
    assert api.http.get("/v1/audit-entries?since=yesterday").status_code == 400
    assert api.using(new_key(customer=acme)).http.get("/v1/audit-entries").status_code == 403
