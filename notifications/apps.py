from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "notifications"

    def ready(self) -> None:
        from config.web.pages import token_readers
        from notifications import links, metrics, outcomes
        from pipelines.executions.endings import ended
        from pipelines.monitoring.metrics import sources

        ended.connect(outcomes.tell)
        sources.append(metrics.collect)
        token_readers[links.PREFIX] = links.actor_for_link
