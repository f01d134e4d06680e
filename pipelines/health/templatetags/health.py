from django import template

from pipelines.health import charts
from pipelines.health.alerts import open_alerts
from pipelines.health.models import Alert
from pipelines.models import Execution, Pipeline

_MOST_SHOWN = 10

register = template.Library()
register.filter("rows_chart", charts.rows_chart)
register.filter("errors_chart", charts.errors_chart)


@register.simple_tag
def alerts_of(pipeline: Pipeline, execution: Execution | None) -> list[Alert]:
    """An execution keeps its closed ones in sight, as part of its story."""
    alerts = execution.alerts.all() if execution else open_alerts(pipeline)
    return list(alerts.order_by("-created_at")[:_MOST_SHOWN])
