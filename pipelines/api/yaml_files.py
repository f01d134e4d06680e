"""Pipelines as YAML files, and the JSON Schemas of the formats that can be imported."""

from collections.abc import Mapping
from typing import IO, Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.core.errors import Invalid
from config.core.options import Options
from config.web.api.authentication import actor_of
from config.web.api.collections import ReadOnlyCollection, answer, json_object, replies
from config.web.api.parsers import BoundedJSONParser
from pipelines.api.pipelines import PipelineResource, present_pipeline
from pipelines.dialects.import_json import ImportPayload
from pipelines.dialects.yaml.export import exported
from pipelines.dialects.yaml.importing import import_yaml
from pipelines.dialects.yaml.json_schema import DRAFT, yaml_schema
from pipelines.dialects.yaml.text import MOST_CHARACTERS
from pipelines.models import Pipeline

YAML_TYPE = "application/yaml"


class YamlImport(Options):
    yaml: str = Field(description="The file's text.")
    env: dict[str, str] = Field({}, description="Values for {{env:NAME}}. They are stored, so give no secrets.")
    customer_id: str | None = None


class _YamlParser(BaseParser):
    """The file as the whole body, with the rest in the query: ?customerId=...&env=NAME=VALUE."""

    media_type = YAML_TYPE

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        query = (parser_context or {})["request"].query_params
        try:
            text = stream.read(4 * MOST_CHARACTERS + 4).decode()
        except UnicodeDecodeError:
            raise Invalid.at("", "The file must be text in UTF-8, and not too long.") from None
        env = dict(pair.partition("=")[::2] for pair in query.getlist("env"))
        return {"yaml": text, "env": env, "customerId": query.get("customerId")}


class YamlImports(APIView):
    parser_classes = [BoundedJSONParser, _YamlParser]

    @extend_schema(
        summary="Import a YAML pipeline",
        description="A known name makes a new version of that pipeline, and an unchanged file makes none.",
        request={"application/json": YamlImport, YAML_TYPE: OpenApiTypes.STR},
        parameters=[
            OpenApiParameter("customerId"),
            OpenApiParameter("env", description="NAME=VALUE, for a YAML body."),
        ],
        responses={200: PipelineResource} | replies(201, PipelineResource),
    )
    def post(self, request: Request) -> Response:
        given = YamlImport.parse(json_object(request))
        pipeline, is_new = import_yaml(actor_of(request), given.yaml, given.env, given.customer_id)
        return answer(present_pipeline(pipeline), 201 if is_new else 200)


class YamlExport(APIView):
    content_negotiation_class = ReadOnlyCollection.content_negotiation_class

    @extend_schema(summary="Export a pipeline as YAML", responses=replies((200, YAML_TYPE), OpenApiTypes.OBJECT))
    def get(self, request: Request, id: str) -> HttpResponse:
        pipeline = get_object_or_404(Pipeline.objects.visible_to(actor_of(request)), pk=id)
        return HttpResponse(exported(pipeline), content_type=f"{YAML_TYPE}; charset=utf-8")


@require_safe
def json_schema(request: HttpRequest, name: str) -> JsonResponse:
    """Open to all, since editors fetch it without a key."""
    if name not in ("pipeline-yaml", "import-pipeline"):
        raise Http404
    return JsonResponse(
        yaml_schema() if name == "pipeline-yaml" else {"$schema": DRAFT} | ImportPayload.model_json_schema()
    )
