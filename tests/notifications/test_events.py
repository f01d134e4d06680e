import hmac
from base64 import b64encode

import pytest
from django.db import transaction

from notifications.models import Notification
from notifications.news import EVENTS, News
from notifications.outbox import notify
from pipelines.models import Pipeline
from tests.notifications.conftest import BAD, COLUMNS, GOOD, SECRET, later, types
from tests.support.programs import free_port
from tests.support.relay import text_of
from tests.support.web_server import Answer


@pytest.fixture
def feed(api, other_web):
    """Fetches once, from an API that answers as it is told."""
    source = api.connector("input", "http", {"baseUrl": other_web.url, "retries": 0})
    pipeline = api.pipeline(COLUMNS, inputConnectorId=source, source={"endpoint": "/people"})

    def fetch(answer):
        other_web.answers(answer)
        return api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"))

    return fetch


def test_a_webhook_is_signed_and_tells_of_trouble_and_its_end(api, hook, web):
    hook(events=list(EVENTS))
    pipeline = api.pipeline(COLUMNS)
    waiting = api.deliver(pipeline, BAD)
    for content in (GOOD, GOOD, b"\x89PNG\r\n\x1a\n" + bytes(100)):
        api.deliver(pipeline, content)
    assert types(web) == ["needs_review", "recovered", "succeeded", "failed"]

    first = web.requests[0]
    signed = f"{first.json['id']}.{first.headers['webhook-timestamp']}.".encode() + first.body
    assert (
        first.headers["webhook-signature"] == "v1," + b64encode(hmac.digest(SECRET.encode(), signed, "sha256")).decode()
    )
    execution = first.json["data"]["execution"]
    assert (execution["id"], execution["counts"]["rowsRejected"]) == (waiting["id"], 1)
    assert first.json["text"].endswith('1 of 2 rows did not pass the checks. Look at "seats".')


def test_a_guard_s_notification_says_what_it_saw(api, hook, web):
    hook()
    for mode, second in (("append", "id\n1\n2\n3\n"), ("replace", "id\n1\n")):
        pipeline = api.pipeline([{"key": "id"}], destination={"mode": mode})
        api.deliver(pipeline, "id\n1\n2\n3\n")
        api.deliver(pipeline, second)
    repeat, shrinking = (asked.json["text"] for asked in web.requests)
    assert "byte for byte the delivery that execution 1 loaded" in repeat
    assert "fewer than half of the stored rows" in shrinking


def test_a_subscription_hears_only_of_its_pipeline_or_customer(api, hook, web):
    acme = api.customer("Acme")
    one, two, other = (
        api.pipeline(COLUMNS, customerId=acme),
        api.pipeline(COLUMNS, customerId=acme),
        api.pipeline(COLUMNS),
    )
    for name, scope in {"one": {"pipelineId": one["id"]}, "acme": {"customerId": acme}, "all": {}}.items():
        hook(url=f"{web.url}/{name}", **scope)
    for pipeline in (one, two, other):
        api.deliver(pipeline, BAD)
    assert sorted(asked.path for asked in web.requests) == ["/acme"] * 2 + ["/all"] * 3 + ["/one"]


def test_no_cell_is_quoted_although_the_executions_message_does(api, hook, web, other_web):
    hook()
    other_web.answers(Answer({"message": "Nobody is called Zebedee"}, 400))
    output = api.connector("output", "http", {"baseUrl": other_web.url, "signingSecret": SECRET})
    assert "Zebedee" in api.deliver(api.pipeline([{"key": "name"}], output), "name\nZebedee\n")["message"]
    api.deliver(api.pipeline([{"key": "born", "type": "date"}]), "born\n01/02/2024\n")
    assert types(web) == ["failed", "needs_review"]
    assert not any(cell in asked.body for asked in web.requests for cell in (b"Zebedee", b"01/02"))


def test_a_customers_subscription_does_not_learn_where_a_shared_output_leads(api, hook, web):
    acme = api.customer("Acme")
    config = {"host": "127.0.0.1", "port": free_port(), "database": "warehouse", "user": "loader"}
    hook(url=f"{web.url}/acme", customerId=acme)
    hook(url=f"{web.url}/staff")
    api.deliver(
        api.pipeline(COLUMNS, api.connector("output", "postgresql", config, shared=True), customerId=acme), GOOD
    )
    assert {asked.path: "127.0.0.1" in asked.json["text"] for asked in web.requests} == {"/acme": False, "/staff": True}


def test_a_feed_that_keeps_failing_is_told_once_a_day_and_nothing_new_is_no_news(hook, web, feed):
    hook(events=list(EVENTS))
    assert feed([])["status"] == "succeeded"
    for _ in range(3):
        feed(Answer(status=503))
    assert types(web) == ["failed"]
    later(days=1)
    feed(Answer(status=503))
    assert web.requests[-1].json["leftOut"] == 2
    feed([])
    feed([])
    assert types(web) == ["failed", "failed", "recovered"]


def test_finding_nothing_new_does_not_mend_a_delivery_that_awaits_review(hook, web, feed):
    hook()
    feed([{"id": 1, "seats": "umpteen"}])
    feed([])
    assert types(web) == ["needs_review"]


def test_loading_an_old_delivery_does_not_mend_a_feed_that_still_fails(api, hook, web, feed):
    hook()
    waiting = feed([{"id": 1, "seats": "umpteen"}, {"id": 2, "seats": 20}])
    feed(Answer(status=503))
    assert api.wait(api.post(f"/v1/executions/{waiting['id']}/retry", goodRowsOnly=True))["status"] == "succeeded"
    feed(Answer(status=503))
    assert types(web) == ["needs_review", "failed"]


def test_a_feed_that_comes_and_goes_floods_no_mailbox_and_its_last_word_arrives(api, inbox, feed):
    api.post("/v1/subscriptions", channel="email", email="ops@example.com")
    for _ in range(5):
        feed(Answer(status=503))
        feed([])
    feed(Answer(status=401))
    assert len(inbox) == 6
    later(hours=2)
    assert len(inbox) == 7
    assert inbox[-1]["Subject"].endswith("People failed")
    assert "answered 401" in text_of(inbox[-1]) and "4 earlier notifications" in text_of(inbox[-1])


def test_names_stay_text_in_slack_and_in_mail(api, web, inbox):
    web.answers("ok")
    api.post("/v1/subscriptions", channel="slack", url=web.url)
    api.post("/v1/subscriptions", channel="email", email="ops@example.com")
    execution = api.deliver(api.pipeline(COLUMNS, name="<!channel> & Söhne"), BAD, "<b>.csv")
    (asked,), (message,) = web.requests, inbox
    assert asked.json["text"].endswith("&lt;!channel&gt; &amp; Söhne needs review")
    assert asked.json["blocks"][0]["text"]["text"].endswith(f"/executions/{execution['id']}|Open in Headrace>")
    assert message["Subject"].endswith("<!channel> & Söhne needs review")
    assert "<b>" not in text_of(message, "html")


def test_other_news_goes_out_only_if_its_transaction_commits(api, hook, web, monkeypatch):
    monkeypatch.setitem(EVENTS, "late", "Late")
    hook(events=["late"])
    pipeline = Pipeline.unscoped.get(pk=api.pipeline(COLUMNS)["id"])
    for is_undone in (True, False):
        with transaction.atomic():
            notify(pipeline, ["late"], lambda event, reader: News(type=event, title="Late", text="Nothing came."))
            transaction.set_rollback(is_undone)
    assert (types(web), Notification.unscoped.count()) == (["late"], 1)


def test_a_missing_column_is_named_and_a_row_that_is_taken_for_the_header_is_not(api, hook, web):
    hook()
    pipeline = api.pipeline(COLUMNS)
    api.deliver(pipeline, GOOD)
    api.deliver(pipeline, "id,seat count\n2,11\n")
    api.deliver(pipeline, "Ada Lovelace,ada@example.com\n3,12\n")
    renamed, headless = (asked.json["text"] for asked in web.requests)
    assert 'it has no column "seats", and a repair is proposed' in renamed
    assert 'it has no column "id" and "seats"' in headless
    assert "Lovelace" not in headless
