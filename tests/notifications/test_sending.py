import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from config.server.service_urls import mail_options
from notifications import outbox, sending, webhooks
from notifications.models import Notification, Subscription
from tests.notifications.conftest import BAD, COLUMNS, SECRET, later
from tests.support.visitor import Visitor
from tests.support.web_server import Answer


def states(api):
    return [(each["status"], each["attempts"]) for each in api.get("/v1/notifications")["results"]]


def test_a_refused_notification_is_tried_again_later_under_the_same_id(api, hook, web):
    hook()
    web.answers(Answer(status=500), Answer(status=0), Answer("<html><body>Thanks</body></html>"))
    assert api.deliver(api.pipeline(COLUMNS), BAD)["status"] == "needs_review"
    later(seconds=1)
    assert states(api) == [("pending", 1)]
    for _ in range(3):
        later(minutes=1)
    assert states(api) == [("sent", 3)]
    assert len({(asked.headers["webhook-id"], asked.body) for asked in web.requests}) == 1


def test_it_is_given_up_in_the_end_and_forgotten_after_a_month(api, hook, web):
    hook()
    web.answers(Answer(status=410))
    api.deliver(api.pipeline(COLUMNS), BAD)
    for _ in range(10):
        later(days=1)
    sending.forget_old()
    assert states(api) == [("failed", 8)]
    Notification.unscoped.update(created_at=timezone.now() - timedelta(days=31))
    sending.forget_old()
    assert states(api) == []


def test_it_survives_a_lost_message_and_a_sender_that_dies(api, hook, web, monkeypatch):
    def die(*_):
        raise SystemExit

    hook()
    with monkeypatch.context() as faults:
        faults.setattr(outbox, "wake", lambda task: None)
        faults.setattr(webhooks, "send", die)
        api.deliver(api.pipeline(COLUMNS), BAD)
        with pytest.raises(SystemExit):
            sending.send_due()
    sending.send_due()
    assert web.requests == []
    later(minutes=3)
    assert (states(api), len(web.requests)) == ([("sent", 2)], 1)


def test_a_silent_receivers_backlog_rests_while_others_are_served(api, hook, web, other_web, monkeypatch):
    released = threading.Event()
    hook()
    hook(url=other_web.url)
    web.respond, other_web.respond = lambda asked: released.wait(), lambda asked: "ok"
    monkeypatch.setattr(outbox, "wake", lambda task: None)
    monkeypatch.setattr(webhooks, "TIMEOUT_SECONDS", 0.5)
    pipeline = api.pipeline(COLUMNS)
    for _ in range(3):
        api.deliver(pipeline, BAD)
    sending.send_due()
    released.set()
    assert sorted(states(api)) == [("pending", 0), ("pending", 0), ("pending", 1), *[("sent", 1)] * 3]


def test_the_address_and_the_secret_never_come_out(api, staff, hook, web, caplog):
    made = hook()
    web.answers(Answer({"message": f"No /hooks/t0ken for {SECRET}"}, 404))
    result = api.post(f"/v1/subscriptions/{made['id']}/test")
    assert (result["status"], result["error"]) == ("failed", "127.0.0.1 answered 404.")
    pages = [staff.get(f"/notifications{path}").text for path in ("", f"/{made['id']}", "/outbox")]
    everything = str([made, result, pages, caplog.text, list(Subscription.unscoped.values())])
    assert "t0ken" not in everything and SECRET not in everything


def test_a_change_keeps_the_secrets_unless_the_address_changes(api, hook, web, other_web):
    path = f"/v1/subscriptions/{hook()['id']}"
    api.patch(path, events=["succeeded"])
    assert api.post(f"{path}/test")["status"] == "sent"
    assert api.http.patch(path, json={"url": other_web.url}).json()["errors"][0]["path"] == "secret"


def test_a_private_address_is_reached_only_as_staff_saved_it(api, new_key, hook, web, other_web):
    customer = api.using(new_key(api.customer("Acme")))
    refusal = customer.http.post("/v1/subscriptions", json={"channel": "slack", "url": web.url})
    assert "private network" in refusal.json()["detail"]

    path = f"/v1/subscriptions/{hook()['id']}/test"
    web.answers(Answer(status=307, headers={"Location": other_web.url}))
    assert "redirects" in api.post(path)["error"]
    Subscription.unscoped.update(may_be_private=False)  # As for a name that was public when it was saved.
    assert "private network" in api.post(path)["error"]
    assert (len(web.requests), other_web.requests) == (1, [])


def test_a_customers_key_has_only_its_own_subscriptions(api, new_key, hook):
    acme, other = api.customer("Acme"), api.pipeline(COLUMNS)
    customer, mail = api.using(new_key(acme)), {"channel": "email", "email": "ada@example.com"}
    api.post(f"/v1/subscriptions/{hook(customerId=acme)['id']}/test")
    own = customer.post("/v1/subscriptions", **mail)
    assert customer.patch(f"/v1/subscriptions/{own['id']}", customerId=None)["customerId"] == acme
    assert (customer.get("/v1/subscriptions")["results"], states(customer)) == ([own], [])
    for scope in ({"pipelineId": other["id"]}, {"customerId": "default"}):
        assert customer.http.post("/v1/subscriptions", json=mail | scope).status_code == 400


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ({"channel": "email"}, "email"),
        ({"channel": "email", "email": "a@example.com\nBcc: b@example.com"}, "email"),
        ({"channel": "email", "email": "a@example.com", "events": ["exploded"]}, "events[0]"),
        ({"channel": "slack", "url": "hooks.slack.com"}, "url"),
        ({"channel": "webhook", "url": "http://127.0.0.1", "secret": "short"}, "secret"),
    ],
)
def test_a_subscription_that_could_not_work_is_refused(api, body, path):
    assert [fault["path"] for fault in api.http.post("/v1/subscriptions", json=body).json()["errors"]] == [path]


def test_mail_goes_only_to_a_server_whose_certificate_is_trusted(api, smtp, settings, tmp_path, monkeypatch):
    settings.MAIL_SERVER = mail_options(f"smtp://miller:w%40ter@127.0.0.1:{smtp.config['port']}")
    monkeypatch.setattr("tests.support.smtp.PASSWORD", "w@ter")
    path = f"/v1/subscriptions/{api.post('/v1/subscriptions', channel='email', email='ops@example.com')['id']}/test"
    assert "SSLCertVerificationError" in api.post(path)["error"]
    (tmp_path / "authority.pem").write_text(smtp.config["caCertificate"])
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    assert (api.post(path)["status"], [to for to, _ in smtp.received]) == ("sent", [["ops@example.com"]])


def test_staff_subscribe_on_the_page_and_send_a_test(api, staff, inbox, settings):
    pipeline = api.pipeline(COLUMNS)
    visitor = Visitor(staff).open("/notifications/new")
    visitor.send(email="ops@example.com", about=f"pipelineId {pipeline['id']}")
    (saved,) = api.get("/v1/subscriptions")["results"]
    visitor.open(f"/notifications/{saved['id']}").send()
    assert api.get("/v1/subscriptions")["results"] == [saved]
    assert saved["pipelineId"] == pipeline["id"]

    assert "A test was sent" in visitor.post(f"/notifications/{saved['id']}/test").text
    assert [message["To"] for message in inbox] == ["ops@example.com"]
    settings.MAIL_SERVER = None
    assert "Set HEADRACE_SMTP_URL" in visitor.post(f"/notifications/{saved['id']}/test").text
    assert "Nobody is told" in visitor.post(f"/notifications/{saved['id']}/delete").text
