"""Running several programs as one."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence

_GRACE_SECONDS = 25
_STEADY_SECONDS = 20
_SET_PARENT_DEATH_SIGNAL = 1


def _end_with_parent() -> None:
    """Programs that outlived a killed supervisor would keep its port."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGTERM)


class Supervisor:
    def __init__(
        self, commands: Mapping[str, Sequence[str]], say: Callable[[str], None], pass_fds: Sequence[int]
    ) -> None:
        self._commands, self._say, self._pass_fds = commands, say, pass_fds
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._started: dict[str, float] = {}
        self._stopping = False

    def run(self) -> bool:
        """Until a signal to stop. False if a program could not be kept running."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._ask_to_stop)
        # A closed terminal would leave the programs running: they take SIGHUP for "reload". nohup ignores it.
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, self._ask_to_stop)
        try:
            for name in self._commands:
                self._start(name)
            while not self._stopping:
                for name, process in self._processes.items():
                    if process.poll() is not None and not self._stopping:
                        self._say(f"The {name} ended with status {process.returncode}.")
                        if process.returncode > 0 and time.monotonic() < self._started[name] + _STEADY_SECONDS:
                            return False
                        self._start(name)
                time.sleep(0.2)
            return True
        finally:
            self._stop()

    def _ask_to_stop(self, *_: object) -> None:
        self._stopping = True

    def _start(self, name: str) -> None:
        self._processes[name] = subprocess.Popen(
            self._commands[name], stdin=subprocess.DEVNULL, pass_fds=self._pass_fds, preexec_fn=_end_with_parent
        )
        self._started[name] = time.monotonic()

    def _stop(self) -> None:
        for process in self._processes.values():
            process.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for process in self._processes.values():
            try:
                process.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                # SIGQUIT means "now, and your children too". The work is taken up at the next start.
                process.send_signal(signal.SIGQUIT)
                process.wait()
