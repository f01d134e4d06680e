from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from django.db import transaction
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from config.access.actors import Actor
from config.core.options import Name, Options
from config.web.api.collections import Collection, Resource, answer, documented, json_object, replies
from config.web.api.parsers import BoundedJSONParser
from pipelines.api.deliveries import Accepted, accepted, multipart
from pipelines.api.executions import ExecutionResource, present_execution
from pipelines.dialects.base import ErrorConfig, Guards
from pipelines.dialects.mapped import MappedPipeline
from pipelines.drift.keeping import deploy
from pipelines.executions import queueing, reviewing
from pipelines.executions.screen_maps import WithScreenMap, give_screen_map, read_screen_map
from pipelines.fetching.marks import start_over
from pipelines.intake.deliveries import receive_upload, uploaded_file
from pipelines.models import Pipeline
from pipelines.saving import change_pipeline, checked_against_tables, delete_pipeline, pipeline_named
from pipelines.schedules import Schedule
from pipelines.templating.enforcing import filled_in
from pipelines.variables import Variable


class PipelineResource(Resource):
    name: str
    customer_id: str
    status: Literal["draft", "active", "paused"]
    input_connector_id: str
    output_connector_id: str
    tdm_id: str | None
    mappings: list[dict[str, Any]] | None = None
    filters: list[dict[str, Any]] | None = None
    template_id: str | None
    developer_mode: bool
    source: dict[str, Any] | None = None
    variables: list[Variable] = []
    renamed_columns: dict[str, list[str]] = {}
    formats: dict[str, str] = {}
    file_options: dict[str, Any] | None = None
    destination: dict[str, Any] | None = None
    error_config: ErrorConfig
    guards: Guards
    schedule_config: Schedule | None
    next_run_at: datetime | None
    last_success: datetime | None = Field(
        description="When the newest delivery that it has loaded was fetched, or came."
    )
    pinned_formats: dict[str, str] = Field(description="By column, how earlier deliveries wrote its dates or numbers.")
    stale_reason: str = Field(description="Why it could not follow the last change of its model, or empty.")
    description: str | None = None
    category: str | None = None
    tags: list[str] = []
    version: int
    dialect: Literal["mapped", "import", "yaml"]
    document: dict[str, Any] | None = Field(None, description="The payload of an imported pipeline.")


class _State(Options):
    status: Literal["draft", "active", "paused"] | None = Field(None, description='Any but "paused" resumes it.')
    pinned_formats: dict[str, str] | None = None


class _Named(Options):
    name: Name
    customer_id: str | None = None


class PipelineState(MappedPipeline, _State):
    pass


def present_pipeline(pipeline: Pipeline) -> PipelineResource:
    version = pipeline.version
    written = version.document if version.dialect == MappedPipeline.dialect else {"document": version.document}
    common = ("description", "category", "tags", "variables", "fileOptions", "renamedColumns", "formats")
    labels = {name: version.document[name] for name in common if name in version.document}
    stored = {name: getattr(pipeline, name) for name in PipelineResource.model_fields if hasattr(pipeline, name)}
    return PipelineResource.model_validate(
        written
        | labels
        | stored
        | {
            "errorConfig": {"errorThreshold": version.definition["errorThreshold"]},
            "guards": version.guards,
            "scheduleConfig": pipeline.schedule,
            "version": version.number,
            "dialect": version.dialect,
        }
    )


def patch_pipeline(actor: Actor, pipeline: Pipeline, changes: dict[str, Any]) -> Pipeline:
    """All but its status."""
    state = _State.parse({name: changes[name] for name in ("status", "pinnedFormats") if name in changes})
    if fields := {name: value for name, value in changes.items() if name not in ("status", "pinnedFormats")}:
        change_pipeline(actor, pipeline, fields)
    if state.pinned_formats is not None:
        pipeline.pinned_formats = state.pinned_formats
        pipeline.save()
    return pipeline


@documented("pipeline", patch=PipelineState)
class Pipelines(Collection[Pipeline]):
    model = Pipeline
    document = MappedPipeline
    resource = PipelineResource
    filters = {
        "customerId": "customer_id",
        "name": "name",
        "status": "status",
        "inputConnectorId": "input_connector_id",
        "tdmId": "tdm_id",
    }
    related = ("current_version",)

    def present(self, item: Pipeline) -> Resource:
        return present_pipeline(item)

    def create(self, request: Request) -> Response:
        data, known = json_object(request), None

        def save() -> Pipeline:
            nonlocal known
            if self.is_upsert:
                named = _Named.parse({name: data[name] for name in ("name", "customerId") if name in data})
                known = pipeline_named(self.actor, named.name, named.customer_id)
            # Or its template would give it a new input each time.
            kept = {"inputConnectorId": known.input_connector_id} if known and known.template_id else {}
            return deploy(self.actor, filled_in(self.actor, kept | data), known)

        pipeline = checked_against_tables(self.actor, save)
        return answer(self.present(pipeline), 200 if known else 201)

    def partial_update(self, request: Request, pk: str) -> Response:
        changes = json_object(request)

        def save() -> Pipeline:
            (pipeline := self.get_object()).lock()
            return self.patch_item(pipeline, dict(changes))

        return answer(self.present(checked_against_tables(self.actor, save)))

    def patch_item(self, item: Pipeline, changes: dict[str, Any]) -> Pipeline:
        status = _State.parse({"status": changes.pop("status", None)}).status
        patch_pipeline(self.actor, item, changes)
        if status == "paused":
            queueing.pause(item)
        elif status:
            queueing.resume(self.actor, item)
        return item

    def delete_item(self, item: Pipeline) -> None:
        delete_pipeline(item)

    @extend_schema(
        summary="Run it now",
        description="Fetches what is new. After an upload or a push, runs it unless it is loaded or discarded.",
        request={"application/json": WithScreenMap} | multipart(),
        responses=replies(202, ExecutionResource),
    )
    @action(detail=True, methods=["post"], parser_classes=[BoundedJSONParser, MultiPartParser])
    def executions(self, request: Request, pk: str) -> Response:
        pipeline = self.get_object()
        if request.content_type.startswith("multipart/"):
            upload = uploaded_file(request)
            screens = read_screen_map(Path(upload.temporary_file_path()), upload.name)
        else:
            screens = WithScreenMap.parse(json_object(request)).screen_map
        with transaction.atomic():
            execution = reviewing.run_now(self.actor, pipeline)
            if screens:
                give_screen_map(execution, screens)
        return answer(present_execution(self.actor, execution), 202)

    @extend_schema(
        summary="Give it a file by hand",
        description="As when its input is down. No mark moves. On a connector for uploads, this is an upload.",
        request=multipart(),
        responses=replies(202, Accepted),
    )
    @action(detail=True, methods=["post"], parser_classes=[MultiPartParser])
    def files(self, request: Request, pk: str) -> Response:
        pipeline = self.get_object()
        return accepted(*receive_upload(self.actor, pipeline.input_connector, request, pipeline))

    @extend_schema(
        summary="Forget how far it has read",
        description="Its next fetch takes all that the input holds.",
        responses=replies(204, None),
    )
    @action(detail=True, methods=["delete"])
    def marks(self, request: Request, pk: str) -> Response:
        start_over(self.get_object())
        return Response(status=204)
