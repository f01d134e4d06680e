"""A backtest as pages and the API show it."""

from collections import defaultdict
from datetime import datetime
from typing import Literal, get_args

from pydantic import Field

from config.core.options import Options
from config.web.api.collections import Resource
from pipelines.backtests.differences import Differences
from pipelines.backtests.models import Backtest, Comparison
from pipelines.backtests.working import wake_if_unattended

Verdict = Literal["broken", "stops", "different", "pending", "untested", "same"]
"""The worst first."""


class DeliveryResult(Options):
    delivery_id: str
    file_name: str
    received_at: datetime
    differences: Differences | None = Field(description="Null until it has been run.")


class PipelineResult(Options):
    pipeline_id: str
    name: str
    customer_id: str
    customer_name: str
    version: int = Field(description="The one that the edit is compared with.")
    verdict: Verdict = Field(description='"broken": it could not follow the model. "stops": a delivery would not load.')
    broken_reason: str | None
    deliveries: list[DeliveryResult]


class BacktestResource(Resource):
    status: Literal["running", "finished"]
    pipeline_id: str | None
    tdm_id: str | None
    pipelines: list[PipelineResult] = Field(description="The worst first. It grows while the backtest is running.")


def present_backtest(backtest: Backtest) -> BacktestResource:
    backtest.refresh_from_db(fields=["is_finished", "free_from"])
    wake_if_unattended(backtest)
    deliveries = defaultdict(list)
    facts = ("execution__delivery", "execution__delivery__file_name", "execution__delivery__created_at")
    comparisons = Comparison.objects.filter(candidate__backtest=backtest).order_by("pk")
    for candidate, result, id, name, received_at in comparisons.values_list("candidate", "result", *facts):
        told = DeliveryResult(delivery_id=id, file_name=name, received_at=received_at, differences=result)
        deliveries[candidate].append(told)
    candidates = backtest.candidates.select_related("current__pipeline", "current__customer")
    pipelines = [
        PipelineResult(
            pipeline_id=each.current.pipeline_id,
            name=each.current.pipeline.name,
            customer_id=each.current.customer_id,
            customer_name=each.current.customer.name,
            version=each.current.number,
            verdict="broken" if each.broken_reason else _verdict(deliveries[each.pk]),
            broken_reason=each.broken_reason or None,
            deliveries=deliveries[each.pk],
        )
        for each in candidates.defer("edited", "current__document", "current__definition")
    ]
    return BacktestResource(
        id=backtest.pk,
        created_at=backtest.created_at,
        status="finished" if backtest.is_finished else "running",
        pipeline_id=backtest.pipeline_id,
        tdm_id=backtest.tdm_id,
        pipelines=sorted(
            pipelines, key=lambda each: (get_args(Verdict).index(each.verdict), each.customer_name, each.name)
        ),
    )


def _verdict(deliveries: list[DeliveryResult]) -> Verdict:
    done = [each.differences for each in deliveries if each.differences]
    if any(each.stops for each in done):
        return "stops"
    if any(each.is_any for each in done):
        return "different"
    if len(done) < len(deliveries):
        return "pending"
    # A delivery that neither version gets as far as the rows of shows nothing.
    return "same" if any(each.after and each.after.counts.rows_read for each in done) else "untested"
