from typing import Literal

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.core.options import Options
from config.web.api.authentication import actor_of
from config.web.api.collections import Resource, answer, replies
from pipelines.api.pipelines import PipelineResource, present_pipeline
from pipelines.models import Pipeline, Version
from pipelines.versions.changes import Change, Changes
from pipelines.versions.restoring import restore, version_of


class VersionResource(Resource):
    number: int
    dialect: Literal["mapped", "import", "yaml"]
    created_by: str


class VersionList(Options):
    results: list[VersionResource]
    next: str | None


class VersionChanges(Options):
    since: int = Field(description="The version that it is compared with.")
    changes: list[Change]


def _pipeline(request: Request, id: str) -> Pipeline:
    return get_object_or_404(Pipeline.objects.visible_to(actor_of(request)), pk=id)


class Versions(GenericAPIView[Version]):
    @extend_schema(
        summary="List a pipeline's versions",
        parameters=[OpenApiParameter("cursor"), OpenApiParameter("limit", int)],
        responses=replies(200, VersionList),
    )
    def get(self, request: Request, id: str) -> Response:
        page = self.paginate_queryset(_pipeline(request, id).versions.defer("document", "definition")) or []
        return self.get_paginated_response([VersionResource.model_validate(each).as_json() for each in page])


class ChangesOfVersion(APIView):
    @extend_schema(
        summary="Compare two versions",
        parameters=[OpenApiParameter("since", int, description="By default, the version before it.")],
        responses=replies(200, VersionChanges),
    )
    def get(self, request: Request, id: str, number: str) -> Response:
        version = version_of(pipeline := _pipeline(request, id), number)
        since = version_of(pipeline, request.query_params.get("since") or str(max(1, version.number - 1)))
        changes = Changes(actor_of(request), pipeline).between(since, version)
        return answer(VersionChanges(since=since.number, changes=changes))


class Restoring(APIView):
    @extend_schema(
        summary="Restore a version",
        description="As a new version. 409 if it does not fit the model, template or connectors as they are now.",
        request=None,
        responses=replies(200, PipelineResource),
    )
    def post(self, request: Request, id: str, number: str) -> Response:
        pipeline = _pipeline(request, id)
        return answer(present_pipeline(restore(actor_of(request), pipeline, version_of(pipeline, number))))
