"""`/v1/sdk/`, which answers with the bodies of its own spec rather than with problems."""

import re
from typing import Any

from django.db import transaction
from django.http import JsonResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.access.actors import Actor
from config.core.errors import HeadraceError, Invalid
from config.core.options import Options
from config.web.api.authentication import actor_of
from config.web.api.collections import UPSERT, Upsert, answer
from config.web.api.parsers import json_body, storable_object
from config.web.api.problems import FaultView, problem_of, respond
from pipelines.dialects.import_json import ImportPayload
from pipelines.dialects.imported.parts import ImportStep
from pipelines.drift.keeping import deploy
from pipelines.models import Pipeline
from pipelines.saving import pipeline_named


class ImportedStep(Options):
    id: str
    type: str
    name: str
    status: str = "configured"


class ImportedPipeline(Options):
    pipeline_id: str | None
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
    return respond(found, body.as_json(), "application/json")


class _Query(Upsert):
    dry_run: bool = False


def _parsed(actor: Actor, body: dict[str, Any], query: _Query) -> ImportPayload:
    """A fault in a field that can be left out does not hide the faults of the steps."""
    try:
        return ImportPayload.parse(body)
    except Invalid as error:
        faults = list(error.faults)
    faulty = {re.split(r"[.\[]", fault.path)[0] for fault in faults}
    if not faulty & {"name", "source", "destination", "steps", "customerId", "variables"}:
        try:
            rest = ImportPayload.parse({name: body[name] for name in body if name not in faulty})
            _save(actor, rest, query.model_copy(update={"dry_run": True}))
        except Invalid as error:
            faults += error.faults
    raise Invalid(*dict.fromkeys(faults))


@transaction.atomic
def _save(actor: Actor, payload: ImportPayload, query: _Query) -> tuple[Pipeline, bool]:
    """Also says whether the pipeline is new."""
    known = pipeline_named(actor, payload.name, payload.customer_id) if query.upsert else None
    pipeline = deploy(actor, payload, known)
    if query.dry_run:
        transaction.set_rollback(True)
    return pipeline, known is None


class ImportPipeline(APIView):
    def get_exception_handler(self) -> Any:
        return _handle

    @extend_schema(
        summary="Import a pipeline",
        parameters=[OpenApiParameter("dryRun", bool, description="Check the payload, and store nothing."), UPSERT],
        request=ImportPayload,
        responses={200: Imported, 201: Imported, 401: NotAllowed, 403: NotAllowed, "4XX": NotImported},
    )
    def post(self, request: Request) -> Response:
        actor, body = actor_of(request), json_body(request)
        name = body.get("name") if isinstance(body, dict) else None
        if not isinstance(name, str) or not name.strip():
            raise HeadraceError("name_missing", "Pipeline JSON must include a name.")
        body = storable_object(body)
        asked = request.query_params.dict() | ({"dryRun": body.pop("dryRun")} if "dryRun" in body else {})
        query = _Query.parse(asked)
        payload = _parsed(actor, body, query)
        pipeline, is_new = _save(actor, payload, query)
        generated = ImportStep(type="source", name=f"Extract {pipeline.input_connector}"[:200])
        stamp = int(pipeline.created_at.timestamp() * 1000)
        steps = [
            ImportedStep(id=f"step-{stamp}-{index}", type=step.type, name=step.title)
            for index, step in enumerate(payload.steps if payload.starts_with_source else [generated, *payload.steps])
        ]
        id = None if query.dry_run else pipeline.id
        data = ImportedPipeline(pipeline_id=id, name=pipeline.name, status=pipeline.status, steps=steps)
        if query.dry_run:
            return answer(Imported(message="The pipeline is valid. Nothing was stored.", data=data))
        return answer(Imported(data=data), 201 if is_new else 200)
