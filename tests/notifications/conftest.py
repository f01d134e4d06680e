from datetime import timedelta

import pytest
from django.db.models import F

from config.server.service_urls import mail_options
from notifications.models import Notification, Trouble
from notifications.sending import send_due
from tests.support.relay import running_relay
from tests.support.smtp import smtp  # noqa: F401

COLUMNS = [{"key": "id", "type": "integer", "unique": True}, {"key": "seats", "type": "integer"}]
GOOD, BAD = "id,seats\n1,10\n", "id,seats\n1,10\n2,umpteen\n"
SECRET = "a signing secret of some length"


@pytest.fixture
def inbox(settings):
    """The messages that the installation's mail server has taken."""
    with running_relay() as (url, messages):
        settings.MAIL_SERVER, settings.PUBLIC_URL = mail_options(url), "http://localhost"
        yield messages


@pytest.fixture
def hook(api, web):
    """Subscribes the fixture `web`."""
    web.answers("ok")
    return lambda **more: api.post(
        "/v1/subscriptions", **{"channel": "webhook", "url": f"{web.url}/hooks/t0ken", "secret": SECRET} | more
    )


def later(**time):
    """As if that time had passed, and the scheduler then looked at the outbox."""
    span = timedelta(**time)
    Notification.unscoped.update(due_at=F("due_at") - span, next_attempt_at=F("next_attempt_at") - span)
    Trouble.objects.update(told_at=F("told_at") - span)
    send_due()


def types(web):
    return [asked.json["type"] for asked in web.requests]
