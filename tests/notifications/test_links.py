import re
from datetime import timedelta

import pytest
from django.test import Client

from notifications import links
from tests.notifications.conftest import BAD, COLUMNS, GOOD
from tests.support.relay import text_of
from tests.support.visitor import Visitor


@pytest.fixture
def contact(api, inbox):
    return api.post("/v1/contacts", customerId=api.customer("Acme"), email="ada@example.com")


def guest(message):
    token = re.search(r"/fix#(\S+)", text_of(message))[1]
    return Visitor(Client(), **{"Authorization": f"Bearer {token}", "X-Host-Origin": "http://localhost"})


def status(visitor, path, method="get"):
    return getattr(visitor.client, method)(path, headers=visitor.headers).status_code


@pytest.mark.parametrize(("threshold", "action"), [(0, "retry"), (50, "load-fixed")])
def test_a_contact_fixes_the_rows_without_a_log_in(api, contact, inbox, threshold, action):
    pipeline = api.pipeline(COLUMNS, customerId=contact["customerId"], errorConfig={"errorThreshold": threshold})
    api.deliver(pipeline, GOOD)
    api.deliver(api.pipeline(COLUMNS), BAD)
    execution = api.deliver(pipeline, BAD)
    (message,) = inbox
    assert (message["To"], message["Subject"]) == ("ada@example.com", "People: 1 row needs fixing")
    assert "umpteen" not in text_of(message) + text_of(message, "html")

    visitor = guest(message).post("/fix/open")
    assert visitor.path == f"/executions/{execution['id']}/fix"
    visitor.post(visitor.path, {"row": 3, "cell-1": "20"}).post(f"/executions/{execution['id']}/{action}")
    done = api.get(f"/v1{visitor.path}")
    assert (done["status"], done["counts"]["rowsRejected"]) == ("succeeded", 0)
    assert visitor.post("/fix/open").path == f"/executions/{done['id']}"


def test_running_it_again_brings_no_second_mail(api, contact, inbox):
    waiting = api.deliver(api.pipeline(COLUMNS, customerId=contact["customerId"]), BAD)
    again = api.post(f"/v1/executions/{waiting['id']}/retry")
    (message,) = inbox
    assert guest(message).post("/fix/open").path == f"/executions/{again['id']}/fix"


def test_the_link_opens_nothing_else_of_the_customers(api, contact, inbox):
    pipeline = api.pipeline(COLUMNS, customerId=contact["customerId"])
    own, other = api.deliver(pipeline, BAD), api.deliver(pipeline, BAD)
    visitor = guest(inbox[0])
    assert status(visitor, f"/executions/{own['id']}/rejected?download=csv") == 200
    shut = [
        *(f"/executions/{other['id']}{page}" for page in ("", "/fix", "/rejected")),
        *(f"/pipelines/{pipeline['id']}{page}" for page in ("", "/rows", "/upload")),
        *("/", "/executions", "/pipelines", "/notifications", f"/deliveries/{own['deliveryId']}/file"),
    ]
    assert {path: status(visitor, path) for path in shut} == dict.fromkeys(shut, 403)
    assert status(visitor, f"/executions/{other['id']}/discard", "post") == 403
    assert status(visitor, "/embed/open", "post") == 403
    assert status(visitor, f"/v1/executions/{own['id']}") == 401


@pytest.mark.parametrize("why", ["expired", "no longer valid", "not complete"])
def test_a_link_ends_with_its_time_or_its_contact(api, contact, inbox, monkeypatch, why):
    api.deliver(api.pipeline(COLUMNS, customerId=contact["customerId"]), BAD)
    visitor = guest(inbox[0])
    if why == "expired":
        monkeypatch.setattr(links, "LIFETIME", timedelta(0))
    elif why == "no longer valid":
        api.http.delete(f"/v1/contacts/{contact['id']}")
    else:
        visitor.headers["Authorization"] = visitor.headers["Authorization"][:-5]
    refusal = visitor.client.post("/fix/open", headers=visitor.headers)
    assert refusal.status_code == 403 and why in refusal.text
