from django.apps import AppConfig


class RetentionConfig(AppConfig):
    name = "pipelines.retention"

    def ready(self) -> None:
        from pipelines.retention import erasing  # noqa: F401 (it listens for deletions)
        from pipelines.tracing import copies  # noqa: F401 (likewise, and it registers a task)
