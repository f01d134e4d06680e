"""Alerts as news. Their messages name files and columns, and quote no cell."""

from typing import Any

from notifications.news import News
from notifications.outbox import notify
from notifications.wording import address_of
from pipelines.health.models import Alert

_TITLES = {
    "late": "{} is late",
    "unusual_size": "{} had a delivery of an unusual size",
    "empty_column": "{} had a delivery with an empty column",
}


def tell(alert: Alert, **_: Any) -> None:
    pipeline, execution_id = alert.pipeline, alert.execution_id
    news = News(
        type=alert.kind,
        title=_TITLES[alert.kind].format(f"{pipeline.customer}: {pipeline}"),
        text=f"{alert.message} It was loaded." if execution_id else alert.message,
        url=address_of("execution", execution_id) if execution_id else address_of("pipeline", pipeline.pk),
        data={"alert": {"id": alert.id, "executionId": execution_id} | alert.details},
    )
    notify(pipeline, [alert.kind], lambda event, reader: news)
