from django.apps import AppConfig


class BacktestsConfig(AppConfig):
    name = "pipelines.backtests"

    def ready(self) -> None:
        from pipelines.backtests import tasks  # noqa: F401 (it registers the task)
