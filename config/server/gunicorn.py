"""For `gunicorn --config python:config.server.gunicorn`."""

from typing import Any

from config.settings.operations import LOG_FORMATTER

wsgi_app = "config.wsgi"
worker_class = "gthread"  # The default class ends long uploads.
threads = 16
timeout = 120
loglevel = "warning"
control_socket_disable = True


def on_starting(server: Any) -> None:
    for handler in server.log.error_log.handlers:
        handler.setFormatter(LOG_FORMATTER())
