import logging.config
import os
from typing import Any

from celery import Celery
from celery.loaders.app import AppLoader
from celery.signals import setup_logging, task_success, worker_init
from django.conf import settings

from config.starting import importing

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # They would import every view into every process.


class Loader(AppLoader):  # type: ignore[misc]
    def import_default_modules(self) -> Any:
        """Where a worker, each of its children and beat set Django up."""
        with importing():
            return super().import_default_modules()


app = Celery("headrace", loader="config.celery:Loader")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


@worker_init.connect  # type: ignore[untyped-decorator]
def _poll_often(**_: Any) -> None:
    if settings.HAS_EMBEDDED_BROKER:
        with importing():
            from config.server.polling import poll_often  # With Redis, SQLAlchemy need not be imported.

        poll_often()


@setup_logging.connect  # type: ignore[untyped-decorator]
def _log_as_the_rest_does(loglevel: int | None, **_: Any) -> None:
    logging.config.dictConfig(settings.LOGGING)
    logging.getLogger("celery").setLevel(loglevel or logging.WARNING)


@task_success.connect  # type: ignore[untyped-decorator]
def _note_the_tick(sender: Any, **_: Any) -> None:
    from config.server.models import TICK, Pulse  # Django is not set up when this module is imported.

    if sender.name == TICK:
        Pulse.note(TICK)
