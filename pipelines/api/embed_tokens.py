from datetime import datetime

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.access import tokens
from config.access.customers import owner_for
from config.access.models import Customer
from config.core.errors import Invalid
from config.core.options import Options
from config.web.api.authentication import actor_of
from config.web.api.collections import answer, json_object, replies
from pipelines.templating.enforcing import template_for


class TokenRequest(tokens.Grant):
    customer_id: str | None = None
    external_id: str | None = Field(None, description="Your own id for the customer, in place of customerId.")
    expires_in: int = Field(3600, ge=1, le=86_400, description="Seconds.")


class EmbedToken(Options):
    access_token: str
    expires_at: datetime


class EmbedTokens(APIView):
    @extend_schema(summary="Mint a token for the iframe", request=TokenRequest, responses=replies(201, EmbedToken))
    def post(self, request: Request) -> Response:
        actor, asked = actor_of(request), TokenRequest.parse(json_object(request))
        # A token reads what its key may not, unless the key can read too.
        actor.require("read")
        customer_id = asked.customer_id
        if asked.external_id:
            found = Customer.objects.editable_by(actor).filter(external_id=asked.external_id).first()
            if found is None or customer_id not in (None, found.id):
                raise Invalid.at("externalId", f'There is no such customer with the external id "{asked.external_id}".')
            customer_id = found.id
        if not (customer_id or actor.customer_id):
            # The usual default would hand the company's own data to whoever a missing id was meant for.
            raise Invalid.at("customerId", "Give a customerId or an externalId.")
        customer = owner_for(actor, customer_id)
        template_for(actor, customer, asked.template_id)
        grant = tokens.Grant(**{name: getattr(asked, name) for name in tokens.Grant.model_fields})
        token, expires_at = tokens.mint(customer, grant, asked.expires_in)
        return answer(EmbedToken(access_token=token, expires_at=expires_at), 201)
