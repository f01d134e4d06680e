"""Embed tokens: signed, short-lived, and bound to one customer, one site and the key that minted them."""

import re
from datetime import datetime, timedelta
from typing import Annotated, Literal

from django.core import signing
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone
from pydantic import AfterValidator, Field

from config.access.actors import Actor
from config.access.keys import NotAuthenticated
from config.access.models import Customer, EmbedToken
from config.core.options import Name, Options

PREFIX = "hre_"
_SALT = "headrace.embed-token"
_ORIGIN = re.compile(r"(https?)://([a-z0-9_.-]{1,253})(?::([0-9]{1,5}))?/?")

minted, revoked = Signal(), Signal()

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


@transaction.atomic
def mint(actor: Actor, customer: Customer, grant: Grant, seconds: int) -> tuple[str, datetime]:
    assert actor.key_id
    expires_at = timezone.now().replace(microsecond=0) + timedelta(seconds=seconds)
    row = customer.embed_tokens.create(key_id=actor.key_id, user=grant.user or "", expires_at=expires_at)
    content = {"id": row.pk.hex, "expires": expires_at.timestamp(), "grant": grant.as_json()}
    minted.send(Customer, customer=customer, user=grant.user)
    return PREFIX + signing.dumps(content, salt=_SALT), expires_at


def unexpired(customer: Customer) -> QuerySet[EmbedToken]:
    return customer.embed_tokens.filter(expires_at__gt=timezone.now())


@transaction.atomic
def revoke(customer: Customer, user: str | None) -> int:
    """Those of one user, or all. Gives their number."""
    count, _ = (unexpired(customer).filter(user=user) if user else unexpired(customer)).delete()
    revoked.send(Customer, customer=customer, user=user)
    return count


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
    row = EmbedToken.objects.select_related("key").filter(pk=content["id"]).first()
    if row is None or not row.key.can_mint_for(row.customer_id):
        raise NotAuthenticated("token_revoked", "The access token was revoked, or the key that minted it has ended.")
    rights = frozenset({"read", *grant.permissions})
    return Actor(f"embed {grant.user or 'user'}", row.customer_id, rights, grant.origin, grant.template_id)
