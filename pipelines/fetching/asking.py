"""Asking an input for its data, and storing the files that come."""

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from connectors.kinds.base import Kind
from connectors.kinds.fetches import Arrival, Fetch, Passed
from connectors.models import Connector
from pipelines.executions.claims import Claim
from pipelines.intake.deliveries import StoredFile, store_path

_MOST_NOTES = 10


@contextmanager
def asking(
    connector: Connector | Kind[Any], request: Mapping[str, Any] | None, **more: Any
) -> Iterator[Iterator[Arrival | Passed]]:
    """`more` are the fields of a `Fetch`."""
    kind = connector.open() if isinstance(connector, Connector) else connector
    assert kind.request_model
    with (
        tempfile.TemporaryDirectory(prefix="fetch-") as folder,
        closing(kind.fetch(kind.request_model.parse(request or {}), Fetch(Path(folder), **more))) as results,
    ):
        yield results


def pages_of(kind: Kind[Any], request: Mapping[str, Any], **more: Any) -> list[str]:
    """The bodies, of a request for whole pages."""
    with asking(kind, request, **more) as results:
        files = (result.path.read_bytes() for result in results if isinstance(result, Arrival))
        return [json.loads(line)["response"] for file in files for line in file.splitlines()]


def noting(claim: Claim, prefix: str = "") -> Callable[[str], None]:
    def note(sentence: str) -> None:
        if prefix + sentence not in (notes := claim.execution.notes) and len(notes) < _MOST_NOTES:
            claim.save(notes=[*notes, prefix + sentence])

    return note


def first_arrival(
    results: Iterator[Arrival | Passed], empty_table: Callable[[], StoredFile] | None = None
) -> StoredFile | None:
    for result in results:
        if isinstance(result, Arrival):
            return store_path(result.path, result.name)
        if result.refusal:
            raise result.refusal
        if result.is_empty_table and empty_table:
            return empty_table()
    return None
