"""`manage.py serve`, with its real worker and scheduler."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.support.api import Api
from tests.support.programs import free_port, is_up

MANAGE = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]


class Server:
    def __init__(self, folder, program=MANAGE, serve=None, **environment):
        """`serve` gives another command that starts it, for a port."""
        self._folder, self._program = folder, program
        self.port, self.log, self.data = free_port(), folder / "serve.log", folder / "data"
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = serve(self.port) if serve else [*program, "serve", "--port", str(self.port)]
        own = {"HEADRACE_DATA_DIR": str(self.data), "DJANGO_SETTINGS_MODULE": "config.settings"}
        self._environment = os.environ | own | environment

    def __enter__(self):
        self.start()
        with contextlib.ExitStack() as undo:
            undo.callback(self.kill)
            self.password = re.search(r"password (\S+)", self.log.read_text())[1]
            self.api = Api(self.manage("create_api_key", "tests").strip(), self.url)
            undo.pop_all()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self._folder, env=self._environment, stdout=log, stderr=log, process_group=0
            )
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            if is_up(f"{self.url}/healthz"):
                return
            time.sleep(0.1)
        self.kill()
        raise AssertionError(f"The server did not start:\n{self.log.read_text()}")

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def manage(self, *arguments):
        return subprocess.check_output([*self._program, *arguments], cwd=self._folder, env=self._environment, text=True)
