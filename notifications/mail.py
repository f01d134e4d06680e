"""Notifications by the installation's own mail server."""

import smtplib
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.core.mail.backends.smtp import EmailBackend
from django.template.loader import render_to_string

from config.core.errors import HeadraceError
from notifications import links
from notifications.models import Contact, Notification
from notifications.news import News

_TIMEOUT_SECONDS = 15


def send_link(notification: Notification, contact: Contact) -> None:
    news = notification.news
    url = links.address_for(contact, news.data["execution"]["id"])
    note = f"The link needs no log-in, so keep it to yourself. It works for {links.LIFETIME.days} days."
    send(notification.id, contact.email, news.model_copy(update={"url": url}), "Review and fix", note)


def send(id: str, address: str, news: News, action: str = "Open in Headrace", note: str = "") -> None:
    if not settings.MAIL_SERVER:
        raise HeadraceError("no_mail_server", "Headrace has no mail server.", "Set HEADRACE_SMTP_URL.")
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    message = EmailMultiAlternatives(
        " ".join(news.title.split()),
        "\n\n".join(filter(None, [*news.paragraphs, news.url and f"{action}:\n{news.url}", note])),
        to=[address],
        headers={"Message-ID": f"<{id}@{domain}>", "Auto-Submitted": "auto-generated"},
        connection=EmailBackend(**settings.MAIL_SERVER, timeout=_TIMEOUT_SECONDS),
    )
    page = render_to_string("notifications/mail.html", {"news": news, "action": action, "note": note})
    message.attach_alternative(page, "text/html")
    try:
        message.send()
    except smtplib.SMTPRecipientsRefused:
        raise HeadraceError("recipient_refused", "The mail server refused the recipient.", "Check it.") from None
    except OSError as error:
        # Customers read this too, so it does not repeat the server's words.
        reason = getattr(error, "smtp_code", None) or type(error).__name__
        cause, fix = f"The mail server took no mail ({reason}).", "Check HEADRACE_SMTP_URL and HEADRACE_MAIL_FROM."
        is_silent = isinstance(error, TimeoutError | smtplib.SMTPServerDisconnected)
        raise HeadraceError("timed_out" if is_silent else "mail_failed", cause, fix) from None
