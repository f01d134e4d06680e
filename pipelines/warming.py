"""Much is imported or built only on first use. A process that people wait for does all that when it starts."""

from importlib import import_module

from django.conf import settings

from config.core.options import Options
from connectors.formats.base import formats
from connectors.kinds.base import kinds
from pipelines.dialects.yaml.actions.base import actions
from pipelines.engine.steps.base import steps
from tdm.types.base import column_types

_MODULES = [
    "connectors.kinds.sqlite.session",
    "notifications.sending",
    "numpy.ma",
    "pipelines.backtests.working",
    "pipelines.executions.running",
    "pipelines.executions.ticking",
    "pipelines.provisioning.jobs",
    "pipelines.wizard.checking",
    "pyarrow.csv",
]


def warm_up() -> None:
    for registry in (formats, kinds, steps, column_types, actions):
        len(registry)
    for name in _MODULES:
        import_module(name)
    if settings.PUBLIC_URL:  # Notifications then link to pages.
        import_module(settings.ROOT_URLCONF)
    Options.build_all()
