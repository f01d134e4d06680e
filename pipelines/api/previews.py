"""Looking at a file before there is a pipeline. Nothing is stored."""

from dataclasses import asdict
from pathlib import Path

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.access.customers import owner_for
from config.core.options import Options
from config.web.api.authentication import actor_of
from config.web.api.collections import answer, json_object, replies
from connectors.formats.base import ReadOptions
from connectors.formats.limits import MAX_COLUMNS
from pipelines.api.deliveries import multipart
from pipelines.deliveries import uploaded_file
from pipelines.samples import DEFAULT_SAMPLE_SIZE, MAX_SAMPLE_SIZE, read_sample
from pipelines.suggestions import ROWS_LOOKED_AT, suggest
from tdm.models import Tdm


class _PreviewOptions(ReadOptions):
    sample_size: int = Field(DEFAULT_SAMPLE_SIZE, ge=0, le=MAX_SAMPLE_SIZE)
    count_rows: bool = Field(True, description="False answers at once, however large the file.")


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
        request=multipart(**_PreviewOptions.model_json_schema()["properties"]),
        responses=replies(200, FilePreview),
    )
    def post(self, request: Request) -> Response:
        upload = uploaded_file(request)
        options = _PreviewOptions.parse({name: value for name, value in request.POST.items() if value})
        sample = read_sample(
            Path(upload.temporary_file_path()), upload.name, options, options.sample_size, options.count_rows
        )
        about = sample.about.model_dump(include={"columns", "row_count", "sheets", "sheet", "header_row"})
        return Response(about | {"rows": sample.cells.rows(), "malformedRows": sample.malformed_rows})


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
