"""`/v1/sdk/`, which answers with the bodies of its own spec rather than with problems."""

from typing import Any

from django.http import JsonResponse
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.core.errors import HeadraceError
from config.core.options import Options
from config.web.api.authentication import actor_of
from config.web.api.collections import answer
from config.web.api.parsers import json_body, storable_object
from config.web.api.problems import FaultView, problem_of, respond
from pipelines.dialects.import_json import STEP_LABELS, ImportPayload
from pipelines.saving import save_pipeline


class ImportedStep(Options):
    id: str
    type: str
    name: str
    status: str = "configured"


class ImportedPipeline(Options):
    pipeline_id: str
    name: str
    status: str
    steps: list[ImportedStep]


class Imported(Options):
    success: bool = True
    message: str = "Pipeline imported successfully."
    data: ImportedPipeline


class NotImported(Options):
    success: bool = False
    message: str
    errors: list[FaultView] | None = None


class NotAllowed(Options):
    error: str


def _handle(error: Exception, context: dict[str, Any]) -> JsonResponse | None:
    if not (found := problem_of(error)):
        return None
    refused = found.status in (401, 403)
    body = NotAllowed(error=found.detail) if refused else NotImported(message=found.detail, errors=found.errors)
    return respond(found, body.as_json())


class ImportPipeline(APIView):
    def get_exception_handler(self) -> Any:
        return _handle

    @extend_schema(
        summary="Import a pipeline",
        request=ImportPayload,
        responses={201: Imported, 401: NotAllowed, 403: NotAllowed, "4XX": NotImported},
    )
    def post(self, request: Request) -> Response:
        body = json_body(request)
        name = body.get("name") if isinstance(body, dict) else None
        if not isinstance(name, str) or not name.strip():
            raise HeadraceError("name_missing", "Pipeline JSON must include a name.")
        payload = ImportPayload.parse(storable_object(body))
        pipeline = save_pipeline(actor_of(request), payload)
        stamp = int(pipeline.created_at.timestamp() * 1000)
        steps = [
            ImportedStep(id=f"step-{stamp}-{index}", type=step.type, name=step.name or STEP_LABELS[step.type])
            for index, step in enumerate(payload.shown_steps)
        ]
        return answer(
            Imported(
                data=ImportedPipeline(pipeline_id=pipeline.id, name=pipeline.name, status=pipeline.status, steps=steps)
            ),
            201,
        )
