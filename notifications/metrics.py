from collections.abc import Iterator

from prometheus_client.metrics_core import Metric

from notifications.models import Notification, Trouble
from pipelines.monitoring.metrics import by_status, gauge


def collect() -> Iterator[Metric]:
    yield by_status("notifications", "Notifications in the outbox.", Notification.unscoped.all())
    troubled = Trouble.objects.values("pipeline").distinct().count()
    yield gauge("pipelines_in_trouble", "Pipelines that failed or needed review, and have not worked since.", troubled)
