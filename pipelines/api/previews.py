"""Looking at a file or an input before there is a pipeline. Nothing is stored."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.access.customers import owner_for
from config.core.errors import Invalid
from config.core.options import Options
from config.web.api.authentication import actor_of
from config.web.api.collections import answer, json_object, replies
from config.web.storage import delete_after_commit, local_path
from connectors.formats.base import ReadOptions
from connectors.formats.limits import MAX_COLUMNS
from connectors.models import Connector
from pipelines.api.deliveries import multipart
from pipelines.dialects.base import Resolver
from pipelines.fetching.sampling import fetch_sample
from pipelines.intake.deliveries import uploaded_file
from pipelines.samples import DEFAULT_SAMPLE_SIZE, MAX_SAMPLE_SIZE, Sample, read_sample
from pipelines.suggestions import ROWS_LOOKED_AT, suggest
from pipelines.variables import Variables
from tdm.models import Tdm


class _PreviewOptions(ReadOptions):
    sample_size: int = Field(DEFAULT_SAMPLE_SIZE, ge=0, le=MAX_SAMPLE_SIZE)
    count_rows: bool = Field(True, description="False answers at once, however large the file.")


# A form has no nested fields.
_PREVIEW_FIELDS = {
    name: field for name, field in _PreviewOptions.model_json_schema()["properties"].items() if name != "stack"
}


class FilePreview(Options):
    columns: list[str]
    rows: list[list[str | None]]
    row_count: int | None = Field(description="Of the whole file. Null only if it was not counted.")
    sheets: list[str]
    sheet: str | None
    header_row: int | None
    malformed_rows: list[int] = Field(
        description="The sample's rows, by their number in the file, that would be rejected whole."
    )


class Previews(APIView):
    parser_classes = [MultiPartParser]
    scope = "read"

    @extend_schema(
        summary="Read a file's first rows",
        request=multipart(**_PREVIEW_FIELDS),
        responses=replies(200, FilePreview),
    )
    def post(self, request: Request) -> Response:
        upload = uploaded_file(request)
        options = _PreviewOptions.parse({name: value for name, value in request.POST.items() if value})
        sample = read_sample(
            Path(upload.temporary_file_path()), upload.name, options, options.sample_size, options.count_rows
        )
        return _shown(sample)


def _shown(sample: Sample) -> Response:
    about = sample.about.model_dump(include={"columns", "row_count", "sheets", "sheet", "header_row"})
    return Response(about | {"rows": sample.cells.rows(), "malformedRows": sample.malformed_rows})


class SourcePreviewRequest(Options):
    connector_id: str
    source: dict[str, Any] | None = Field(None, description="As in a pipeline.")
    variables: Variables = []
    file_options: ReadOptions = ReadOptions()
    sample_size: int = Field(100, ge=1, le=DEFAULT_SAMPLE_SIZE)


class SourcePreviews(APIView):
    @extend_schema(
        summary="Read an input's first rows",
        description="Of its newest file, or its first records. No cursor moves.",
        request=SourcePreviewRequest,
        responses=replies(200, FilePreview),
    )
    def post(self, request: Request) -> Response:
        actor, asked = actor_of(request), SourcePreviewRequest.parse(json_object(request))
        connector = get_object_or_404(Connector.objects.editable_by(actor), pk=asked.connector_id)
        if not connector.is_fetched:
            raise Invalid.at("connectorId", f'"{connector}" is no input that is fetched from.')
        source = Resolver(actor, connector.customer, variables=asked.variables).request(
            connector, asked.source, "source"
        )
        file = fetch_sample(connector, source, asked.variables, connector.customer.timezone, asked.sample_size)
        try:
            with local_path(file.stored_as) as path:
                return _shown(read_sample(path, file.file_name, asked.file_options, asked.sample_size, count=False))
        finally:
            delete_after_commit(file.stored_as)


class SuggestionRequest(Options):
    tdm_id: str
    columns: list[str] = Field(max_length=MAX_COLUMNS)
    rows: list[list[str | bool | int | float | None]] = []
    customer_id: str | None = Field(None, description="Whose earlier mappings help.")


class SuggestedMapping(Options):
    source: str
    target: str
    confidence: float
    reason: str


class SuggestedMappings(Options):
    mappings: list[SuggestedMapping]


class MappingSuggestions(APIView):
    scope = "read"

    @extend_schema(summary="Suggest mappings", request=SuggestionRequest, responses=replies(200, SuggestedMappings))
    def post(self, request: Request) -> Response:
        actor, asked = actor_of(request), SuggestionRequest.parse(json_object(request))
        tdm = get_object_or_404(Tdm.objects.visible_to(actor), pk=asked.tdm_id)
        customer = owner_for(actor, asked.customer_id or actor.customer_id or tdm.customer_id)
        rows = [[None if cell is None else str(cell) for cell in row] for row in asked.rows[:ROWS_LOOKED_AT]]
        found = suggest(customer, tdm, asked.columns, rows)
        return answer(SuggestedMappings(mappings=[SuggestedMapping(**asdict(suggestion)) for suggestion in found]))
