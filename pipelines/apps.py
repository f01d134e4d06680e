from typing import Any

from django.apps import AppConfig

from config.starting import spare_arrow_pandas


class PipelinesConfig(AppConfig):
    name = "pipelines"

    def ready(self) -> None:
        from tdm.saving import columns_changed

        columns_changed.connect(_follow_model)
        spare_arrow_pandas()


def _follow_model(tdm: Any, actor: Any, **_: Any) -> None:
    from pipelines.saving import follow_change  # It brings every dialect, step and kind with it.

    follow_change(actor, tdm.pipelines.all())
