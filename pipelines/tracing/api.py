from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from config.web.api.authentication import actor_of
from config.web.api.collections import answer, replies
from pipelines.models import Pipeline
from pipelines.tracing.searching import Findings, Query, Search


class Records(APIView):
    @extend_schema(
        summary="Find a value in a pipeline's kept deliveries",
        description="The rows that hold it in any part of a cell, each with its fate. The newest delivery comes first.",
        parameters=[OpenApiParameter("q", required=True), OpenApiParameter("limit", int), OpenApiParameter("cursor")],
        responses=replies(200, Findings),
    )
    def get(self, request: Request, id: str) -> Response:
        pipeline = get_object_or_404(Pipeline.objects.visible_to(actor_of(request)), pk=id)
        found = Search(pipeline, Query.parse(request.query_params.dict())).run()
        following = found.next and replace_query_param(request.build_absolute_uri(), "cursor", found.next)
        return answer(found.model_copy(update={"next": following}))
