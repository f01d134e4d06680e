"""Setting a pipeline against the table that it will load, before any delivery comes."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from config.core.destinations import Database, Target
from config.core.errors import Fault, HeadraceError
from connectors.models import Connector
from pipelines.engine.definition import Definition
from pipelines.engine.load_settings import LoadOptions
from pipelines.engine.targets import target_of


def table_faults(definition: Definition, connectors: Mapping[str, Connector], customer: str) -> list[Fault]:
    """It asks the databases, so call it outside any transaction. `customer` is the external id.

    A load without a model has its columns from the file, and is checked when one comes."""
    return [
        fault
        for load in definition.options_of(LoadOptions).values()
        if load.layout
        for fault in _faults(connectors[load.connector], _target(load, customer))
    ]


def _target(load: LoadOptions, customer: str) -> Target:
    return target_of(load, {name: storage for name, storage in load.layout if name not in load.unmapped}, customer)


def _faults(connector: Connector, target: Target) -> Iterator[Fault]:
    # A database that cannot be asked now may well be there for the first delivery, which checks all this again.
    with suppress(HeadraceError):
        if isinstance(database := connector.open(), Database):
            yield from (Fault("destination", str(error)) for error in database.faults(target))
