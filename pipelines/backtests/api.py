from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.core.options import Options
from config.web.api.authentication import actor_of
from config.web.api.collections import answer, json_object, replies
from pipelines.api.pipelines import patch_pipeline
from pipelines.backtests.presenting import BacktestResource, present_backtest
from pipelines.backtests.starting import USUAL_DELIVERIES, backtest_model, backtest_pipeline, backtests_for
from pipelines.models import Pipeline
from tdm.models import Tdm


class _Reach(Options):
    deliveries: int = Field(USUAL_DELIVERIES, ge=1, le=20)


def _starts(noun: str) -> dict[str, object]:
    return {
        "summary": f"Backtest an edit of a {noun}",
        "description": f"The body is that of a PATCH of the {noun}. Nothing is saved or loaded.",
        "parameters": [OpenApiParameter("deliveries", int, description="How many of the latest: 3, or up to 20.")],
        "request": OpenApiTypes.OBJECT,
        "responses": replies(202, BacktestResource),
    }


class PipelineBacktests(APIView):
    @extend_schema(**_starts("pipeline"))  # type: ignore[arg-type]
    def post(self, request: Request, id: str) -> Response:
        actor = actor_of(request)
        pipeline = get_object_or_404(Pipeline.objects.editable_by(actor), pk=id)
        changes, reach = json_object(request), _Reach.parse(request.query_params.dict())
        backtest = backtest_pipeline(
            actor, pipeline, lambda: patch_pipeline(actor, pipeline, changes), reach.deliveries
        )
        return answer(present_backtest(backtest), 202)


class ModelBacktests(APIView):
    @extend_schema(**_starts("target data model"))  # type: ignore[arg-type]
    def post(self, request: Request, id: str) -> Response:
        tdm = get_object_or_404(Tdm.objects.visible_to(actor := actor_of(request)), pk=id)
        backtest = backtest_model(
            actor, tdm, json_object(request), _Reach.parse(request.query_params.dict()).deliveries
        )
        return answer(present_backtest(backtest), 202)


class OneBacktest(APIView):
    @extend_schema(summary="Get one backtest", responses=replies(200, BacktestResource))
    def get(self, request: Request, id: str) -> Response:
        return answer(present_backtest(get_object_or_404(backtests_for(actor_of(request)), pk=id)))
