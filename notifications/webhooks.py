"""Notifications by HTTP: signed for programs, or in the form that Slack takes."""

import html
import os
import time
from pathlib import Path
from typing import Any

import msgspec
from httpx2 import URL

from config.core.errors import HeadraceError
from connectors.kinds.http.calls import Call
from connectors.kinds.http.client import Patience, connected
from connectors.kinds.http.complaints import Refused
from connectors.kinds.http.config import HttpConfig, endpoint_of
from connectors.kinds.http.receiver import Receiver
from connectors.kinds.site import Site
from connectors.secrets import unseal
from notifications.models import Subscription
from notifications.news import News

TIMEOUT_SECONDS = 10
_ONCE = Patience(tries=1, tries_when_silent=1, tries_when_limited=1)  # The outbox tries again.


def send(id: str, subscription: Subscription, news: News) -> None:
    secrets = unseal(subscription.sealed_secrets)
    url, host = secrets["url"], subscription.recipient
    is_slack = subscription.channel == Subscription.Channel.SLACK
    body = msgspec.json.encode(_for_slack(news) if is_slack else {"id": id} | news.as_json())
    site = Site(Path(os.devnull), [endpoint_of(url)] if subscription.may_be_private else [])
    deadline = time.monotonic() + 2 * TIMEOUT_SECONDS

    def watch_the_time(_: float) -> None:
        if time.monotonic() > deadline:
            raise HeadraceError("timed_out", f"{host} took too long over its answer.")

    with connected(HttpConfig(base_url=url, timeout_seconds=TIMEOUT_SECONDS), site, watch_the_time, _ONCE) as client:
        call = Call("POST", URL(url), body=body)
        receiver = Receiver(client, call, secrets.get("secret"))
        try:
            client.send(call, stamp=lambda: receiver.stamp(id, body), follow=False)
        except Refused as refusal:  # Its own words would give away the path, which is a secret.
            fix = "Enter the address that it redirects to." if refusal.reply.status < 400 else ""
            raise HeadraceError("webhook_refused", f"{host} answered {refusal.reply.status}.", fix) from None


def _for_slack(news: News) -> dict[str, Any]:
    # Escaped, a name such as <!channel> stays text. Verbatim, a bare address in one becomes no link.
    title, *paragraphs = (html.escape(text, quote=False) for text in (news.title, *news.paragraphs))
    lines = [f"*{title}*", *paragraphs, *([f"<{news.url}|Open in Headrace>"] if news.url else [])]
    section = {"type": "section", "text": {"type": "mrkdwn", "text": "\n".join(lines)[:3000], "verbatim": True}}
    return {"text": title, "blocks": [section]}
