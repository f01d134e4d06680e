"""The paged API on dlt's REST source. Lists stay JSON in their column, which spares it a child table.

Arguments: the API's address and a PostgreSQL URL. Prints the seconds that it took, without its imports.
"""

import os
import sys
import tempfile
import time

os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "RUNTIME__LOG_LEVEL": "ERROR"}
# Several files, so that each core can normalize and load one.
os.environ |= {"NORMALIZE__WORKERS": str(os.cpu_count()), "DATA_WRITER__FILE_MAX_ITEMS": "25000"}
os.environ |= {"DATA_WRITER__DISABLE_COMPRESSION": "true"}

import dlt
from dlt.sources.rest_api import rest_api_source

if __name__ == "__main__":
    api, url = sys.argv[1:]
    started = time.perf_counter()
    paginator = {"type": "cursor", "cursor_path": "next", "cursor_param": "cursor"}
    orders = {
        "name": "orders",
        "endpoint": {"path": "orders", "data_selector": "data", "paginator": paginator},
        "columns": {"lines": {"data_type": "json"}},
    }
    with tempfile.TemporaryDirectory() as folder:
        pipeline = dlt.pipeline("orders", folder, destination=dlt.destinations.postgres(url), dataset_name="public")
        pipeline.run(rest_api_source({"client": {"base_url": api}, "resources": [orders]}), loader_file_format="csv")
    print(time.perf_counter() - started)
