from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.web.api.collections import replies
from pipelines.api.deliveries import Accepted, accepted, multipart
from pipelines.intake.pushes import receive_push


class Pushes(APIView):
    # The connector's secret stands in for a key.
    authentication_classes = []
    permission_classes = []

    @extend_schema(
        summary="Push a file or JSON",
        description="With the connector's secret as the bearer token. It starts each of its pipelines.",
        parameters=[OpenApiParameter("Idempotency-Key", location=OpenApiParameter.HEADER)],
        request=multipart() | {"application/json": OpenApiTypes.ANY, "application/octet-stream": OpenApiTypes.BINARY},
        responses=replies(202, Accepted),
    )
    def post(self, request: Request, id: str) -> Response:
        return accepted(*receive_push(id, request._request))
