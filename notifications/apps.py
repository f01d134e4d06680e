from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "notifications"

    def ready(self) -> None:
        from config.web.pages import token_readers
        from notifications import alerts, links, metrics, outcomes
        from pipelines.executions.endings import ended
        from pipelines.health.alerts import raised
        from pipelines.monitoring.metrics import sources

        ended.connect(outcomes.tell)
        raised.connect(alerts.tell)
        sources.append(metrics.collect)
        token_readers[links.PREFIX] = links.actor_for_link
