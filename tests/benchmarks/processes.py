"""What the server's processes use, as Linux tells it."""

import os
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_BUSY_SHARE = 0.2


@dataclass
class Usage:
    seconds: float = 0
    cpu: float = 0
    """Of Headrace's own processes, and so without the databases'."""
    megabytes: int = 0
    grown: int = 0
    """The part of the peak that the process did not hold beforehand."""


def _cpu_by_process(group):
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(process := int(folder.name)) == group:
                # What clock_getcpuclockid gives. The ticks in /proc are longer than most requests.
                found[folder] = time.clock_gettime(~process << 3 | 2)
    return found


def _peak(folder):
    with suppress(OSError, IndexError):
        return int((folder / "status").read_text().partition("VmHWM:")[2].split()[0]) // 1024
    return 0


def used(group, started, cpu_before=None, held_before=None):
    """The peak is of the largest process that worked: an idle one may still hold what an earlier case left."""
    seconds = time.perf_counter() - started
    spent = {folder: cpu - (cpu_before or {}).get(folder, 0) for folder, cpu in _cpu_by_process(group).items()}
    peaks = {folder: _peak(folder) for folder, cpu in spent.items() if cpu >= _BUSY_SHARE * max(spent.values())}
    growths = [peak - (held_before or {}).get(folder, 0) for folder, peak in peaks.items()]
    return Usage(seconds, sum(spent.values()), max(peaks.values(), default=0), max([0, *growths]))


@contextmanager
def watching(group):
    """What a process group uses during the block."""
    usage, cpu = Usage(), _cpu_by_process(group)
    for folder in cpu:
        with suppress(FileNotFoundError, ProcessLookupError):
            (folder / "clear_refs").write_text("5")  # Sets the peak to what it holds now.
    held, started = {folder: _peak(folder) for folder in cpu}, time.perf_counter()
    yield usage
    vars(usage).update(vars(used(group, started, cpu, held)))
