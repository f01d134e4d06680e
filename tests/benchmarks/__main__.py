"""`make bench`: times a running server through its API and its pages. docs/performance.md has the method.

ONLY names groups, or `matrix` for all of the matrix, or the cases of a group that have a word in their name:
`ONLY="formats types:phone"`.
SIZES leaves sizes of the matrix out: `SIZES=small,usual`.
"""

import importlib
import logging
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import matrix
from tests.benchmarks.bench import BENCHMARKS, SEED, Bench
from tests.support.postgres import running_postgres
from tests.support.server import Server

for module in sorted(Path(__file__).parent.glob("bench_*.py")):
    importlib.import_module(f"tests.benchmarks.{module.stem}")

asked = sys.argv[1:] or ["matrix", *BENCHMARKS]
chosen = [each.partition(":")[::2] for word in asked for each in (matrix.GROUPS if word == "matrix" else [word])]
known = [*matrix.GROUPS, *BENCHMARKS]
if unknown := [group for group, _ in chosen if group not in known]:
    sys.exit(f"There is no group {', '.join(unknown)}. Choose from: matrix, {', '.join(known)}.")

logging.disable(logging.WARNING)  # The emulators log each request.
print(f"Seed {SEED}")
report = matrix.Report()
with tempfile.TemporaryDirectory() as name, running_postgres(durable=True) as postgres, Server(Path(name)) as server:
    bench = Bench(server, postgres, Path(name))
    for _ in range(4):  # What a first load costs is timed in `start_up`.
        bench.load(bench.csv(1000))
    for group, cases in chosen:
        if group in matrix.GROUPS:
            report.run(bench, group, cases)
        else:
            BENCHMARKS[group](bench)
sys.exit(report.close())
