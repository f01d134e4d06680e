from collections.abc import Iterator

from django.db.models import Count
from prometheus_client.metrics_core import Metric

from pipelines.health import waiting
from pipelines.health.models import Alert, Leftover
from pipelines.models import Execution
from pipelines.monitoring.metrics import gauges


def collect() -> Iterator[Metric]:
    alerts = Alert.unscoped.filter(status=Alert.Status.OPEN).values_list("kind").annotate(count=Count("*"))
    yield gauges("alerts_open", "Open alerts.", "kind", dict.fromkeys(Alert.Kind.values, 0) | dict(alerts))
    stopped = waiting.stopped(Execution.unscoped.all()).values_list("status").annotate(count=Count("*"))
    counts = dict.fromkeys(waiting.STOPPED, 0) | dict(stopped)
    counts["rejected_rows"] = waiting.untaken(Leftover.objects.all()).count()
    yield gauges("executions_waiting", "Executions that wait for a person.", "reason", counts)
