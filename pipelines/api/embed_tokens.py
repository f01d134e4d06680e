from datetime import datetime

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.access import tokens
from config.access.actors import Actor
from config.access.customers import owner_for
from config.access.models import Customer
from config.core.errors import Invalid
from config.core.options import Name, Options
from config.web.api.authentication import actor_of
from config.web.api.collections import answer, json_object, replies
from pipelines.templating.enforcing import template_for


class _ForCustomer(Options):
    customer_id: str | None = None
    external_id: str | None = Field(None, description="Your own id for the customer, in place of customerId.")

    def customer(self, actor: Actor) -> Customer:
        if self.external_id:
            found = Customer.objects.editable_by(actor).filter(external_id=self.external_id).first()
            if found is None or self.customer_id not in (None, found.id):
                raise Invalid.at("externalId", f'There is no such customer with the external id "{self.external_id}".')
            return found
        if not (self.customer_id or actor.customer_id):
            # The usual default would hand the company's own data to whoever a missing id was meant for.
            raise Invalid.at("customerId", "Give a customerId or an externalId.")
        return owner_for(actor, self.customer_id)


class TokenRequest(_ForCustomer, tokens.Grant):
    expires_in: int = Field(3600, ge=1, le=86_400, description="Seconds.")


class EmbedToken(Options):
    access_token: str
    expires_at: datetime


class Revocation(_ForCustomer):
    user: Name | None = Field(None, description="By default, the tokens of all the customer's users.")


class Revoked(Options):
    revoked: int = Field(description="How many tokens have ended.")


class EmbedTokens(APIView):
    @extend_schema(summary="Mint a token for the iframe", request=TokenRequest, responses=replies(201, EmbedToken))
    def post(self, request: Request) -> Response:
        actor, asked = actor_of(request), TokenRequest.parse(json_object(request))
        # A token reads what its key may not, unless the key can read too.
        actor.require("read")
        customer = asked.customer(actor)
        template_for(actor, customer, asked.template_id)
        grant = tokens.Grant(**{name: getattr(asked, name) for name in tokens.Grant.model_fields})
        token, expires_at = tokens.mint(actor, customer, grant, asked.expires_in)
        return answer(EmbedToken(access_token=token, expires_at=expires_at), 201)


class Revocations(APIView):
    @extend_schema(summary="End a customer's or a user's tokens", request=Revocation, responses=replies(200, Revoked))
    def post(self, request: Request) -> Response:
        asked = Revocation.parse(json_object(request))
        return answer(Revoked(revoked=tokens.revoke(asked.customer(actor_of(request)), asked.user)))
