import fcntl
import os
import secrets
import shutil
import socket
import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, call_command
from django.db import OperationalError, connections

from config import data_folder
from config.server import broker, health
from config.server.supervisor import Supervisor

_IS_CHECKOUT = sys.argv[0].endswith("manage.py")
_PROGRAM = ".venv/bin/python manage.py" if _IS_CHECKOUT else "headrace"


class Command(BaseCommand):
    help = "Migrate, then run the web server, a worker and the scheduler until interrupted."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        with (settings.DATA_DIR / "serve.lock").open("w") as lock, _listen(port) as listener:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise CommandError(f"Headrace is already running on {settings.DATA_DIR}.") from None
            shutil.rmtree(settings.DATA_DIR / "tmp")  # What killed processes left behind.
            data_folder.prepare(settings.DATA_DIR)
            _migrate()
            broker.prepare()
            health.await_workers()
            self._say(
                f"Headrace is at http://127.0.0.1:{listener.getsockname()[1]}\n"
                f"Its data is in {settings.DATA_DIR}. Ctrl+C stops it."
            )
            self._create_first_admin()
            connections.close_all()
            # The programs import from their working folder first, where any config.py would stand in for ours.
            os.chdir(settings.SOURCE_DIR)
            if not Supervisor(_commands(listener), self._say, [listener.fileno()]).run():
                raise CommandError("Headrace has stopped. The reason is above.")

    def _create_first_admin(self) -> None:
        if not User.objects.exists():
            password = secrets.token_urlsafe(12)
            User.objects.create_superuser("admin", password=password)
            self._say(f"Log in as admin with the password {password}")
            self._say(f"It is shown only this once. `{_PROGRAM} changepassword admin` sets another.")

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()


def _migrate() -> None:
    try:
        call_command("migrate", verbosity=0, interactive=False)
    except OperationalError as error:
        reason = str(error).strip().splitlines()[0]
        raise CommandError(f"Cannot use the application database ({reason}). Check DATABASE_URL.") from None


def _listen(port: int) -> socket.socket:
    """Bound here, so that a browser which comes early waits instead of being refused."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        other = "make run PORT=8001" if _IS_CHECKOUT else "headrace serve --port 8001"
        raise CommandError(f"Cannot listen on port {port} ({error}). Choose another: {other}") from None


def _commands(listener: socket.socket) -> dict[str, list[str]]:
    celery = [sys.executable, "-m", "celery", "--quiet", "--app"]
    worker = [*celery, "config.celery", "worker", "--without-gossip", "--without-mingle", "--without-heartbeat"]
    return {
        "worker": [*worker, "--queues", "executions", "--hostname", "executions@%h"],
        "worker for chores": [*worker, "--queues", "chores", "--hostname", "chores@%h", "--pool", "threads", "-c", "8"],
        "web server": [
            *(sys.executable, "-m", "gunicorn", "--config", "python:config.server.gunicorn"),
            *("--bind", f"fd://{listener.fileno()}", "--graceful-timeout", "5"),
        ],
        "scheduler": [*celery, "config.beat", "beat"],
    }
