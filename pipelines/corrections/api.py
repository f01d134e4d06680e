from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import Field, field_validator
from rest_framework.request import Request
from rest_framework.response import Response

from config.core.errors import Invalid
from config.web.api.collections import ReadOnlyCollection, Resource, answer, documented, json_object, replies
from pipelines.corrections import rules
from pipelines.engine.fixes import Replacement
from pipelines.models import Pipeline, Rule


class NewRule(Replacement):
    """In this column of the file, each cell that is exactly `old` becomes `new`. Null is an empty cell."""

    pipeline_id: str


class RuleResource(Resource):
    customer_id: str
    pipeline_id: str
    column: str = Field(description="The file's. Letter case and spacing make no difference.")
    old: str | None
    new: str | None
    created_by: str

    @field_validator("old", "new")
    @classmethod
    def _empty_as_null(cls, value: Any) -> Any:
        return value or None


@documented("rule")
class Rules(ReadOnlyCollection[Rule]):
    model = Rule
    resource = RuleResource
    filters = {"customerId": "customer_id", "pipelineId": "pipeline_id"}

    @extend_schema(
        summary="Keep a fix for future deliveries",
        description="It takes the place of an earlier rule for the same column and value.",
        request=NewRule,
        responses=replies(201, RuleResource),
    )
    def create(self, request: Request) -> Response:
        wanted = NewRule.parse(json_object(request))
        if (pipeline := Pipeline.objects.editable_by(self.actor).filter(pk=wanted.pipeline_id).first()) is None:
            raise Invalid.at("pipelineId", "There is no such pipeline.")
        return answer(self.present(rules.keep(self.actor, pipeline, wanted)), 201)

    @extend_schema(summary="Delete one rule", responses=replies(204, None))
    def destroy(self, request: Request, pk: str) -> Response:
        rules.remove(self.actor, self.get_object())
        return Response(status=204)
