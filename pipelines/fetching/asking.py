"""Asking an input for its data, and storing the files that come."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from connectors.kinds.fetches import Arrival, Fetch, Passed
from connectors.models import Connector
from pipelines.deliveries import StoredFile, store_path


@contextmanager
def asking(
    connector: Connector, request: Mapping[str, Any] | None, **more: Any
) -> Iterator[Iterator[Arrival | Passed]]:
    """`more` are the fields of a `Fetch`."""
    kind = connector.open()
    assert kind.request_model
    with (
        tempfile.TemporaryDirectory(prefix="fetch-") as folder,
        closing(kind.fetch(kind.request_model.parse(request or {}), Fetch(Path(folder), **more))) as results,
    ):
        yield results


def first_arrival(results: Iterator[Arrival | Passed]) -> StoredFile | None:
    for result in results:
        if isinstance(result, Arrival):
            return store_path(result.path, result.name)
        if result.refusal:
            raise result.refusal
    return None
