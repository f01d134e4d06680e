from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from config.web.api.collections import Collection, Resource, documented, replies
from connectors.kinds.base import Direction
from connectors.models import Connector
from connectors.saving import ConnectorDocument, delete_connector, save_connector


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
    filters = {"customerId": "customer_id", "direction": "direction", "kind": "kind"}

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
