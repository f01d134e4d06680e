from datetime import datetime
from typing import Any

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.core.options import Options
from config.web.api.authentication import actor_of
from config.web.api.collections import ReadOnlyCollection, Resource, answer, documented, replies
from config.web.storage import stored_download
from connectors.models import Connector
from pipelines.intake.deliveries import receive_upload
from pipelines.models import Delivery, Execution


def multipart(**fields: dict[str, Any]) -> dict[str, Any]:
    properties = {"file": {"type": "string", "format": "binary"}} | fields
    return {"multipart/form-data": {"type": "object", "required": ["file"], "properties": properties}}


class DeliveryResource(Resource):
    customer_id: str
    connector_id: str
    number: int
    file_name: str
    size: int
    sha256: str
    corrects: str = Field(description="For a file of corrected rows, the execution that rejected them. Else empty.")
    expired_at: datetime | None = Field(description="When its file and its rejected rows were removed.")


@documented("delivery", "deliveries")
class Deliveries(ReadOnlyCollection[Delivery]):
    model = Delivery
    resource = DeliveryResource
    filters = {"customerId": "customer_id", "connectorId": "connector_id"}

    @extend_schema(summary="Download the file as it arrived", responses=replies(200, OpenApiTypes.BINARY))
    @action(detail=True)
    def file(self, request: Request, pk: str) -> FileResponse:
        delivery = self.get_object()
        delivery.require_kept()
        return stored_download(delivery.stored_as, delivery.file_name)


class Started(Options):
    id: str
    pipeline_id: str


class Accepted(Options):
    delivery_id: str
    executions: list[Started]


def accepted(delivery: Delivery, executions: list[Execution]) -> Response:
    started = [Started(id=execution.id, pipeline_id=execution.pipeline_id) for execution in executions]
    return answer(Accepted(delivery_id=delivery.id, executions=started), 202)


class Uploads(APIView):
    parser_classes = [MultiPartParser]
    scope = "upload"

    @extend_schema(
        summary="Upload a file",
        description="It starts each of the connector's pipelines that is not paused. A file of corrected rows goes"
        " only to the pipeline that rejected them.",
        request=multipart(),
        responses=replies(202, Accepted),
    )
    def post(self, request: Request, id: str) -> Response:
        actor = actor_of(request)
        connector = get_object_or_404(Connector.objects.editable_by(actor), pk=id)
        return accepted(*receive_upload(actor, connector, request))
