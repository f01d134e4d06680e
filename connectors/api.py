from typing import Any

from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from config.web.api.collections import Collection, Resource, answer, documented, json_object, replies
from config.web.api.parsers import BoundedJSONParser
from connectors.kinds.base import Direction
from connectors.models import Connector
from connectors.openapi.operations import Description
from connectors.openapi.resources import DescriptionAddress, DescriptionResource, Operations
from connectors.openapi.storing import describe, description_of, forget_description
from connectors.saving import ConnectorDocument, delete_connector, save_connector

_FILE = {"type": "object", "required": ["file"], "properties": {"file": {"type": "string", "format": "binary"}}}


class ConnectorResource(Resource):
    name: str
    direction: Direction
    kind: str
    config: dict[str, Any] | None = Field(description="Without secrets. Null for a customer's view of a shared one.")
    customer_id: str
    shared: bool
    alias: str
    path_prefix: str


@documented("connector")
class Connectors(Collection[Connector]):
    model = Connector
    document = ConnectorDocument
    resource = ConnectorResource
    filters = {"customerId": "customer_id", "name": "name", "direction": "direction", "kind": "kind"}

    def present(self, item: Connector) -> Resource:
        shown = super().present(item)
        return (
            shown if self.actor.customer_id in (None, item.customer_id) else shown.model_copy(update={"config": None})
        )

    def save(self, document: ConnectorDocument, item: Connector | None) -> Connector:
        return save_connector(self.actor, document, item)

    def patch_item(self, item: Connector, changes: dict[str, Any]) -> Connector:
        if isinstance(changes.get("config"), dict):
            changes["config"] = item.config | changes["config"]
        return super().patch_item(item, changes)

    def delete_item(self, item: Connector) -> None:
        delete_connector(item)

    @extend_schema(summary="Test the connection", request=None, responses=replies(204, None))
    @action(detail=True, methods=["post"], url_path="tests")
    def test(self, request: Request, pk: str) -> Response:
        self.get_object().test()
        return Response(status=204)

    def _description(self, connector: Connector) -> Description:
        if (description := description_of(connector)) is None:
            raise Http404
        return description

    @extend_schema(summary="Get the API's description", responses=replies(200, DescriptionResource))
    @action(detail=True, parser_classes=[BoundedJSONParser, MultiPartParser])
    def openapi(self, request: Request, pk: str) -> Response:
        return answer(DescriptionResource.of(self._description(self.get_object())))

    @extend_schema(
        summary="Upload or fetch the API's description",
        request={"multipart/form-data": _FILE, "application/json": DescriptionAddress},
        responses=replies(200, DescriptionResource),
    )
    @openapi.mapping.post
    def set_openapi(self, request: Request, pk: str) -> Response:
        connector = self.get_object()
        if request.content_type.startswith("multipart/"):
            source = request.FILES.get("file") or request.POST.get("url", "")
        else:
            source = DescriptionAddress.parse(json_object(request)).url
        return answer(DescriptionResource.of(describe(connector, source)))

    @extend_schema(summary="Remove the API's description", responses=replies(204, None))
    @openapi.mapping.delete
    def delete_openapi(self, request: Request, pk: str) -> Response:
        forget_description(self.get_object())
        return Response(status=204)

    @extend_schema(
        summary="List the API's operations, each with a proposed source",
        parameters=[OpenApiParameter("q", description="Words of the id, the path or the summary.")],
        responses=replies(200, Operations),
    )
    @action(detail=True)
    def operations(self, request: Request, pk: str) -> Response:
        connector = self.get_object()
        words = request.query_params.get("q", "")
        return answer(Operations.of(self._description(connector), connector.config["baseUrl"], words))
