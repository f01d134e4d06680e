"""A table from one PostgreSQL database into another on dlt's `sql_table`, loaded as Parquet through ADBC.

Arguments: the back end and the two URLs. Prints the seconds that it took, without its imports.
"""

import os
import sys
import tempfile
import time

os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "RUNTIME__LOG_LEVEL": "ERROR"}

import dlt
from dlt.sources.sql_database import sql_table

backend, source, target = sys.argv[1:]
started = time.perf_counter()
with tempfile.TemporaryDirectory() as folder:
    pipeline = dlt.pipeline("orders", folder, destination=dlt.destinations.postgres(target), dataset_name="public")
    table = sql_table(source, table="orders", backend=backend, reflection_level="full_with_precision")
    pipeline.run(table, loader_file_format="parquet")
print(time.perf_counter() - started)
