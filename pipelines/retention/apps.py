from django.apps import AppConfig


class RetentionConfig(AppConfig):
    name = "pipelines.retention"

    def ready(self) -> None:
        from pipelines.retention import erasing, tasks  # noqa: F401 (they listen for deletions, and register tasks)
        from pipelines.tracing import copies  # noqa: F401 (likewise)
