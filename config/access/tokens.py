"""Embed tokens: signed, short-lived, and bound to one customer and one site."""

import re
from datetime import datetime, timedelta
from typing import Annotated, Literal

from django.core import signing
from django.dispatch import Signal
from django.utils import timezone
from pydantic import AfterValidator, Field

from config.access.actors import Actor
from config.access.keys import NotAuthenticated
from config.access.models import Customer
from config.core.options import Name, Options

PREFIX = "hre_"
_SALT = "headrace.embed-token"
_ORIGIN = re.compile(r"(https?)://([a-z0-9_.-]{1,253})(?::([0-9]{1,5}))?/?")

minted = Signal()

Permission = Literal["view", "upload", "fix", "edit"]


def as_origin(text: str) -> str:
    """As a browser writes it. The pattern also makes it safe to put into a header."""
    if not (found := _ORIGIN.fullmatch(text.lower())):
        raise ValueError("An origin is a scheme and a host, perhaps with a port: https://app.example.com")
    scheme, host, port = found.groups()
    return f"{scheme}://{host}" + (f":{port}" if port not in (None, {"http": "80", "https": "443"}[scheme]) else "")


class Grant(Options):
    origin: Annotated[str, AfterValidator(as_origin)] = Field(description="Of the page that holds the iframe.")
    template_id: str | None = Field(None, description="What it fixes is enforced on the token's pipelines.")
    user: Name | None = Field(None, description="Recorded with all that they do.")
    permissions: list[Permission] = Field(
        ["view", "upload", "fix", "edit"], min_length=1, description="Each of them includes viewing."
    )


def mint(customer: Customer, grant: Grant, seconds: int) -> tuple[str, datetime]:
    expires_at = timezone.now().replace(microsecond=0) + timedelta(seconds=seconds)
    content = {"customer": customer.id, "expires": expires_at.timestamp(), "grant": grant.as_json()}
    minted.send(Customer, customer=customer, grant=grant)
    return PREFIX + signing.dumps(content, salt=_SALT), expires_at


def actor_for_token(token: str, origin: str | None) -> Actor:
    """`origin` is the page that the request comes from, if it comes from one."""
    try:
        content = signing.loads(token.removeprefix(PREFIX), salt=_SALT)
    except (signing.BadSignature, UnicodeError):
        raise NotAuthenticated("token_invalid", "The access token is not valid.") from None
    if content["expires"] <= timezone.now().timestamp():
        raise NotAuthenticated("token_expired", "The access token has expired.")
    grant = Grant.model_validate(content["grant"])
    if origin not in (None, grant.origin):
        raise NotAuthenticated("token_origin", f"The access token is for {grant.origin}, and not for this site.")
    if not Customer.unscoped.filter(pk=content["customer"]).exists():
        raise NotAuthenticated("token_invalid", "The access token's customer no longer exists.")
    rights = frozenset({"read", *grant.permissions})
    return Actor(f"embed {grant.user or 'user'}", content["customer"], rights, grant.origin, grant.template_id)
