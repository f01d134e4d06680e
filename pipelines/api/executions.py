from datetime import datetime
from typing import Any, Literal

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from config.access.actors import Actor
from config.core.options import Options
from config.web.api.collections import ReadOnlyCollection, Resource, answer, documented, json_object, replies
from pipelines.corrections.rules import AppliedRule
from pipelines.corrections.sending import rejected_download
from pipelines.drift.accepting import Acceptance, accept, open_repair
from pipelines.engine.report import Counts, ProblemGroup, Question, Repair, StepFigures
from pipelines.engine.steps.screens import SCREENS, ScreenCompleteness
from pipelines.executions import endings, results, reviewing
from pipelines.executions.reviewing import Decision, Retry
from pipelines.models import Execution


class ExecutionResource(Resource):
    customer_id: str
    pipeline_id: str
    delivery_id: str | None
    is_expired: bool = Field(description="Its file, bad cells and rejected rows are no longer kept.")
    parent_id: str | None = Field(description="The execution whose rejected rows it loads.")
    correction_id: str | None = Field(description="The delivery of corrected rows that its edits came from.")
    rules: list[AppliedRule] = Field(description="The rules that it ran with.")
    developer_mode: bool
    created_by: str
    number: int
    trigger: str
    status: Literal["queued", "running", "succeeded", "needs_review", "failed", "cancelled"]
    message: str
    code: str | None = Field(None, description="The outcome in a word that programs can rely on.")
    counts: Counts
    error_rate: float = Field(0, description="Bad cells, in percent.")
    problems: list[ProblemGroup] = Field([], description="Bad cells by column and reason, the most frequent first.")
    questions: list[Question] = Field([], description="Answer them in a retry.")
    repair: Repair | None = Field(None, description="A change to the pipeline that would let the delivery load.")
    warnings: list[str] = []
    reconciled: bool = Field(False, description="The destination was read back, and agreed.")
    screens: list[ScreenCompleteness] = []
    steps: list[StepFigures] = []
    variables: dict[str, str] = Field(description="The pipeline's, as they were resolved for it.")
    started_at: datetime | None
    finished_at: datetime | None
    not_before: datetime | None = Field(description="When it is tried again, after a fault that may pass.")


class Replays(Options):
    version: int = Field(description="The pipeline's, with the repair.")
    executions: list[ExecutionResource] = Field(description="In the order in which they run.")


class BadCell(Options):
    row: int
    column: str | None = Field(description="The target's key. Null where the whole row is malformed.")
    value: str | None
    message: str
    level: Literal["error", "warning"]


class BadCells(Options):
    results: list[BadCell]
    next: str | None


class _Window(Options):
    offset: int = Field(0, ge=0)
    limit: int = Field(1000, ge=1, le=10_000)


_OF_THE_REPORT = ("code", "error_rate", "problems", "questions", "reconciled", "warnings", "steps")


def present_execution(actor: Actor, execution: Execution) -> ExecutionResource:
    shown: dict[str, Any] = {"message": results.message_for(actor, execution)}
    if report := execution.parsed_report:
        shown |= {name: getattr(report, name) for name in _OF_THE_REPORT}
        shown["repair"] = report.repair and open_repair(execution)
        shown["screens"] = [ScreenCompleteness.parse(each) for each in report.sections.get(SCREENS, ())]
    return ExecutionResource.model_validate(execution).model_copy(update=shown)


@documented("execution")
class Executions(ReadOnlyCollection[Execution]):
    model = Execution
    resource = ExecutionResource
    filters = {"customerId": "customer_id", "pipelineId": "pipeline_id", "status": "status"}
    related = ("delivery",)

    def present(self, item: Execution) -> Resource:
        return present_execution(self.actor, item)

    @extend_schema(
        summary="List its bad cells, in row order",
        parameters=[OpenApiParameter("offset", int), OpenApiParameter("limit", int)],
        responses=replies(200, BadCells),
    )
    @action(detail=True)
    def errors(self, request: Request, pk: str) -> Response:
        window = _Window.parse(request.query_params.dict())
        found = results.errors_page(self.get_object(), window.offset, window.limit + 1).select(*BadCell.model_fields)
        following = replace_query_param(request.build_absolute_uri(), "offset", window.offset + window.limit)
        return Response(
            {"results": found.head(window.limit).to_dicts(), "next": following if found.height > window.limit else None}
        )

    @extend_schema(
        summary="Download its rejected rows",
        parameters=[OpenApiParameter("format", enum=["csv", "xlsx"])],
        responses=replies(200, OpenApiTypes.BINARY),
    )
    @action(detail=True, url_path="rejected-rows")
    def rejected_rows(self, request: Request, pk: str) -> HttpResponseBase:
        return rejected_download(self.get_object(), request.query_params.get("format"))

    @extend_schema(
        summary="Run its delivery again",
        description="Through the pipeline as it is now. 409 if the delivery has been loaded.",
        request=Retry,
        responses=replies(202, ExecutionResource),
    )
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        return answer(
            self.present(reviewing.retry(self.actor, self.get_object(), Retry.parse(json_object(request)))), 202
        )

    @extend_schema(
        summary="Accept its repair",
        description="Makes a version, and runs the deliveries again that waited for it. 409 the second time.",
        request=Acceptance,
        responses=replies(202, Replays),
    )
    @action(detail=True, methods=["post"])
    def repair(self, request: Request, pk: str) -> Response:
        replays = accept(self.actor, self.get_object(), Acceptance.parse(json_object(request)))
        shown = [present_execution(self.actor, each) for each in replays]
        return answer(Replays(version=replays[0].version.number, executions=shown), 202)

    @extend_schema(
        summary="Load its rejected rows, fixed",
        description="For a successful execution, and once. Rows that are still bad wait in the child.",
        request=Decision,
        responses=replies(202, ExecutionResource),
    )
    @action(detail=True, methods=["post"])
    def children(self, request: Request, pk: str) -> Response:
        child = reviewing.load_fixed_rows(self.actor, self.get_object(), Decision.parse(json_object(request)))
        return answer(self.present(child), 202)

    @extend_schema(
        summary="Cancel it",
        description="While it is queued or running. 409 once it has begun to commit.",
        request=None,
        responses=replies(200, ExecutionResource),
    )
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        endings.cancel(self.actor, execution := self.get_object())
        return answer(self.present(execution))

    @extend_schema(summary="Discard it", request=None, responses=replies(200, ExecutionResource))
    @action(detail=True, methods=["post"])
    def discard(self, request: Request, pk: str) -> Response:
        reviewing.discard(self.actor, execution := self.get_object())
        return answer(self.present(execution))
