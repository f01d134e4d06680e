import contextlib
import os
import shutil
import socket
import subprocess
import time

import httpx
import pytest


def missing(reason):
    """Skip for want of a program. Under CI that would hide untested code, so it fails there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def installed(name, hint=""):
    """The path of a program that a test cannot do without."""
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or missing(f"{name} is not installed. {hint}".strip())


def processes(*columns):
    """These columns of `ps` for each process. Only the last may hold spaces."""
    command = [installed("ps"), "-A", "-ww", *(f"-o{column}=" for column in columns)]
    return [line.split(maxsplit=len(columns) - 1) for line in subprocess.check_output(command, text=True).splitlines()]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_up(url):
    # It is plain HTTP, and loading the certificates for each try would take a good part of a core.
    with contextlib.suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False, verify=False).is_success
    return False


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found
