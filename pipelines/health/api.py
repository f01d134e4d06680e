import datetime as dt
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import ConfigDict, Field
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from config.core.errors import Invalid
from config.core.options import Options
from config.web.api.authentication import actor_of
from config.web.api.collections import ReadOnlyCollection, Resource, answer, documented, replies
from pipelines.health import alerts, waiting
from pipelines.health.models import Alert
from pipelines.health.overview import STATES, add_history, worst_first
from pipelines.models import Execution


class AlertResource(Resource):
    kind: str = Field(description="late, unusual_size or empty_column.")
    status: str = Field(description="open, resolved or dismissed.")
    message: str
    details: dict[str, Any]
    customer_id: str
    pipeline_id: str
    execution_id: str | None
    closed_at: dt.datetime | None
    dismissed_by: str


@documented("alert")
class Alerts(ReadOnlyCollection[Alert]):
    model = Alert
    resource = AlertResource
    filters = {
        "customerId": "customer_id",
        "pipelineId": "pipeline_id",
        "executionId": "execution_id",
        "kind": "kind",
        "status": "status",
    }

    @extend_schema(summary="Dismiss an alert", request=None, responses=replies(200, AlertResource))
    @action(detail=True, methods=["post"])
    def dismiss(self, request: Request, pk: str) -> Response:
        alerts.dismiss(self.actor, alert := self.get_object())
        return answer(self.present(alert))


class WaitingResource(Resource):
    """Its id is the execution's."""

    reason: str = Field(description="failed, needs_review or rejected_rows.")
    code: str
    rows_rejected: int
    customer_id: str
    pipeline_id: str
    delivery_id: str | None


@documented("execution that waits for a person", "executions that wait for a person")
class Waiting(ReadOnlyCollection[Execution]):
    model = Execution
    resource = WaitingResource
    filters = {"customerId": "customer_id", "pipelineId": "pipeline_id"}

    def get_queryset(self) -> QuerySet[Execution]:
        every = super().get_queryset()
        stopped, rejected = waiting.stopped(every).values("pk"), waiting.with_rejected_rows(every).values("pk")
        return every.filter(pk__in=stopped.union(rejected))

    def present(self, item: Execution) -> Resource:
        names = {
            name: getattr(item, name) for name in ("id", "created_at", "customer_id", "pipeline_id", "delivery_id")
        }
        reason = item.status if item.status in waiting.STOPPED else "rejected_rows"
        code = (item.report or {}).get("code", "")
        return WaitingResource(reason=reason, code=code, rows_rejected=item.counts.rows_rejected, **names)

    @extend_schema(summary="Stop counting rejected rows as waiting", request=None, responses=replies(204, None))
    @action(detail=True, methods=["post"])
    def dismiss(self, request: Request, pk: str) -> Response:
        waiting.give_up_rows(self.get_object())
        return Response(status=204)


class _Figures(Options):
    model_config = ConfigDict(from_attributes=True)


class HealthConcerns(_Figures):
    failed: int
    needs_review: int
    late: int
    outdated: int
    unusual: int
    rejected_rows: int = Field(description="Executions that have some, and not the rows.")


class HealthDay(_Figures):
    date: dt.date
    rows: int
    error_rate: float | None


class CustomerHealth(_Figures):
    customer_id: str
    name: str
    external_id: str
    state: str = Field(description=f"The worst that applies, of {', '.join(STATES)}.")
    pipelines: int
    concerns: HealthConcerns
    last_delivery_at: dt.datetime | None
    days: list[HealthDay]


class HealthPage(Options):
    results: list[CustomerHealth]
    next: str | None


class _Asked(Options):
    customer_id: str | None = None
    state: str | None = None
    q: str = ""
    offset: int = Field(0, ge=0)
    limit: int = Field(100, ge=1, le=500)


_PARAMETERS = [str(field.alias) for field in _Asked.model_fields.values()]


class CustomersHealth(APIView):
    @extend_schema(
        summary="List customers' health, the worst first",
        parameters=[OpenApiParameter(name) for name in _PARAMETERS],
        responses=replies(200, HealthPage),
    )
    def get(self, request: Request) -> Response:
        asked = _Asked.parse({name: request.query_params[name] for name in _PARAMETERS if name in request.query_params})
        if asked.state and asked.state not in STATES:
            raise Invalid.at("state", f"The states are {', '.join(STATES)}.")
        every = worst_first(actor_of(request), asked.customer_id)
        found = [each for each in every if each.matches(asked.q) and each.state == (asked.state or each.state)]
        end = asked.offset + asked.limit
        add_history(shown := found[asked.offset : end])
        more = replace_query_param(request.build_absolute_uri(), "offset", end) if end < len(found) else None
        return answer(HealthPage(results=list(map(CustomerHealth.model_validate, shown)), next=more))
