"""Target datasets, whose problems have the bodies of their own spec."""

import logging
from datetime import datetime
from http import HTTPStatus
from typing import Any, Literal

from django.http import Http404, JsonResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.core.options import Options
from config.web.api.authentication import actor_of
from config.web.api.collections import answer, json_object
from config.web.api.problems import FaultView, problem, problem_of, respond
from pipelines.models import Pipeline, Provision
from pipelines.provisioning import jobs
from pipelines.provisioning.documents import DatasetRequest, TableResult

logger = logging.getLogger(__name__)

_RFC = "https://datatracker.ietf.org/doc/html/rfc9110#section-"
# By status: the section of the RFC, the detail and the error code.
_PROBLEMS = {
    400: ("15.5.1", "Validation error occurred", "DI-ADAPTER-VAL-0000"),
    401: ("15.5.2", "Authorization failed - missing or invalid credentials", "DI-ADAPTER-AUT-0001"),
    403: ("15.5.4", "Authorization failed - insufficient permissions", "DI-ADAPTER-AUT-0002"),
    404: ("15.5.5", "The project has no such pipeline or request", "DI-ADAPTER-VAL-0000"),
    409: ("15.6", "A conflicting process is already in progress", "DI-ADAPTER-DTS-0003"),
    500: ("15.6", "An unexpected error occurred", "DI-ADAPTER-DTS-0002"),
}


class ProblemProperties(Options):
    error_code: str


class DatasetProblem(Options):
    type: str
    title: str
    status: int
    detail: str
    instance: str
    properties: ProblemProperties
    errors: list[FaultView] | None = None


class DatasetStatus(Options):
    id: str
    type: Literal["TABLE"] = "TABLE"
    status: Literal["IN_PROGRESS", "COMPLETED", "FAILED"]
    created_at: datetime
    tables: list[TableResult]


def _handle(error: Exception, context: dict[str, Any]) -> JsonResponse:
    if not (found := problem_of(error)):
        logger.error("A request for datasets failed.", exc_info=error)
        found = problem(500, "internal", "")
    section, detail, code = _PROBLEMS.get(found.status, ("15.5", found.detail, _PROBLEMS[400][2]))
    body = DatasetProblem(
        type=_RFC + section,
        title=HTTPStatus(found.status).phrase,
        status=found.status,
        detail=detail,
        instance=context["request"].path,
        properties=ProblemProperties(error_code=code),
        errors=found.errors or [FaultView(path="", message=found.detail)] if found.status == 400 else None,
    )
    return respond(found, body.as_json())


def _replies(status: int) -> dict[Any, Any]:
    return {status: DatasetStatus} | {(code, "application/problem+json"): DatasetProblem for code in ("4XX", 500)}


def _shown(job: Provision, status: int = 200) -> Response:
    fields = {"id": job.id, "status": job.status, "createdAt": job.created_at, "tables": jobs.results_of(job)}
    return answer(DatasetStatus.model_validate(fields), status)


class _DatasetView(APIView):
    scope = "replication-pipeline::manage"

    def get_exception_handler(self) -> Any:
        return _handle

    def pipeline(self, projectId: str, pipelineId: str) -> Pipeline:
        return get_object_or_404(
            Pipeline.objects.editable_by(actor_of(self.request)), pk=pipelineId, customer=projectId
        )


class Datasets(_DatasetView):
    @extend_schema(
        summary="Create a pipeline's target tables",
        description="A project is a customer. Poll the address in the Location header.",
        request=DatasetRequest,
        responses=_replies(202),
    )
    def post(self, request: Request, **ids: str) -> Response:
        pipeline = self.pipeline(**ids)
        job = jobs.submit(actor_of(request), pipeline, DatasetRequest.parse(json_object(request)).dataset_details)
        response = _shown(job, 202)
        response["Location"] = f"{request.path}/status?type=TABLE&id={job.id}"
        return response


class DatasetStatuses(_DatasetView):
    @extend_schema(
        summary="See how far its target tables are",
        parameters=[OpenApiParameter("type", enum=["TABLE"]), OpenApiParameter("id", description="Else the latest.")],
        responses=_replies(200),
    )
    def get(self, request: Request, **ids: str) -> Response:
        pipeline = self.pipeline(**ids)
        if pipeline.output_connector.shared:
            actor_of(request).require_staff("see the tables of a shared connector")
        found = pipeline.provisions.order_by("-created_at")
        if "id" in request.query_params:
            found = found.filter(pk=request.query_params["id"])
        if request.query_params.get("type", "TABLE") != "TABLE" or (job := found.first()) is None:
            raise Http404
        return _shown(job)
