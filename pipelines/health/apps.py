from django.apps import AppConfig


class HealthConfig(AppConfig):
    name = "pipelines.health"

    def ready(self) -> None:
        from pipelines.executions.endings import ended
        from pipelines.health import metrics, noticing
        from pipelines.monitoring.metrics import sources

        ended.connect(noticing.notice)
        sources.append(metrics.collect)
