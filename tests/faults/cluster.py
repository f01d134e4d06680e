"""A production set-up on one machine: processes that share only PostgreSQL, Redis and a bucket."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys

from tests.docs.manual import ROOT, example
from tests.support.api import Api
from tests.support.programs import eventually, free_port, installed, is_up, processes
from tests.support.server import MANAGE


class Cluster:
    def __init__(self, folder, database, storage, workers=2, beats=2):
        self.folder, self.processes, web, redis = folder, {}, free_port(), free_port()
        self.url, self.workers = f"http://127.0.0.1:{web}", [f"worker{number}" for number in range(workers)]
        self._environment = os.environ | storage | {
            "DJANGO_SETTINGS_MODULE": "config.settings",
            "DATABASE_URL": database.url,
            "CELERY_BROKER_URL": f"redis://127.0.0.1:{redis}/0",
            "HEADRACE_WORKERS": "1",
            "HEADRACE_WORKERS_PER_CUSTOMER": str(workers),
            "HEADRACE_SILENCE_SECONDS": "4",
            "HEADRACE_RETRY_SECONDS": "1,1,1",
        }  # fmt: skip
        manual = example("deploying.md", "gunicorn --config").filled({"0.0.0.0:8000": f"127.0.0.1:{web}"})
        self._migrate, python = manual.command("migrate")[1:], [sys.executable, "-m"]
        self._commands = {
            "redis": [installed("redis-server"), "--bind", "127.0.0.1", "--port", str(redis), "--save", ""],
            "web": [*python, *manual.command("gunicorn")],
            "chores": [*python, *manual.command("chores")],
            **{name: [*python, *manual.command("executions")] for name in self.workers},
            **{f"beat{number}": [*python, *manual.command("beat")] for number in range(beats)},
        }

    def __enter__(self):
        self._manage(*self._migrate)
        self.api = Api(self._manage("create_api_key", "tests").strip(), self.url)
        for name in self._commands:
            self._start(name)
        try:
            eventually(self.answers, 120)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in self.processes:
            self.signal(name, signal.SIGKILL)
            self.processes[name].wait()

    def answers(self):
        return is_up(f"{self.url}/healthz")

    def signal(self, name, number):
        """To the program and its children."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, number)

    def kill(self, name):
        """And start it again, with an empty disk."""
        self.signal(name, signal.SIGKILL)
        self.processes[name].wait()
        shutil.rmtree(self.folder / name, ignore_errors=True)
        self._start(name)

    def kill_child(self, name):
        """As the kernel does for lack of memory."""
        for pid, parent, command in processes("pid", "ppid", "args"):
            if int(parent) == self.processes[name].pid and "spawn_main" in command:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)

    def _start(self, name):
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                self._commands[name], env=self._own(name), cwd=ROOT, stdout=log, stderr=log, process_group=0
            )

    def _own(self, name):
        return self._environment | {"HEADRACE_DATA_DIR": str(self.folder / name)}

    def _manage(self, *arguments):
        return subprocess.check_output([*MANAGE, *arguments], env=self._own("admin"), text=True)
