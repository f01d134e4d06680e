"""What a variable or a schedule would come to."""

from datetime import datetime
from zoneinfo import ZoneInfo

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.core.errors import Invalid
from config.core.options import Options, TimeZone
from config.web.api.collections import answer, json_object, replies
from pipelines.schedules import Moment, Schedule
from pipelines.variables import NEVER, Expression, evaluate


class VariablePreviewRequest(Options):
    expression: Expression
    timezone: TimeZone = "UTC"
    now: Moment | None = None
    last_success: Moment = NEVER


class VariableValue(Options):
    value: str


class VariablePreviews(APIView):
    scope = "read"

    @extend_schema(
        summary="Work out an expression", request=VariablePreviewRequest, responses=replies(200, VariableValue)
    )
    def post(self, request: Request) -> Response:
        asked = VariablePreviewRequest.parse(json_object(request))
        now = (asked.now or timezone.now()).astimezone(ZoneInfo(asked.timezone))
        try:
            return answer(VariableValue(value=evaluate(asked.expression, now, asked.last_success)))
        except ValueError as error:
            raise Invalid.at("expression", str(error)) from None


class SchedulePreviewRequest(Options):
    schedule_config: Schedule
    count: int = Field(5, ge=1, le=1000)


class Runs(Options):
    runs: list[datetime]


class SchedulePreviews(APIView):
    scope = "read"

    @extend_schema(summary="List a schedule's next runs", request=SchedulePreviewRequest, responses=replies(200, Runs))
    def post(self, request: Request) -> Response:
        asked, now = SchedulePreviewRequest.parse(json_object(request)), timezone.now()
        asked.schedule_config.refuse_past(now, "scheduleConfig")
        return answer(Runs(runs=asked.schedule_config.upcoming(now, asked.count)))
