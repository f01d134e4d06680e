from django.apps import AppConfig


class PipelinesConfig(AppConfig):
    name = "pipelines"

    def ready(self) -> None:
        import pipelines.saving  # noqa: F401 (it listens for changes to target data models)
