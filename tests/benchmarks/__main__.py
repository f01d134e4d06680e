"""`make bench`: times a running server through its API and its pages. docs/performance.md has the method."""

import importlib
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.bench import BENCHMARKS, Bench
from tests.support.postgres import running_postgres
from tests.support.server import Server

for module in sorted(Path(__file__).parent.glob("bench_*.py")):
    importlib.import_module(f"tests.benchmarks.{module.stem}")

with tempfile.TemporaryDirectory() as name, running_postgres(durable=True) as postgres, Server(Path(name)) as server:
    bench = Bench(server, postgres, Path(name))
    for chosen in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[chosen](bench)
