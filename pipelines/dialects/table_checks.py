"""Setting a pipeline against the table that it will load, before any delivery comes."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from config.access.actors import Actor
from config.core.destinations import Database, Target
from config.core.errors import Fault, HeadraceError
from connectors.models import Connector
from pipelines.engine.definition import Definition
from pipelines.engine.load_settings import LoadOptions
from pipelines.engine.targets import target_of

_UNFIT = "The destination's table does not fit these columns. Please tell the site's support."


def may_see_table(actor: Actor, output: Connector) -> bool:
    """A customer learns nothing of a shared database, but what becomes of their own rows."""
    return actor.is_staff or not output.shared


def table_faults(
    actor: Actor, definition: Definition, connectors: Mapping[str, Connector], customer: str
) -> list[Fault]:
    """It asks the databases, so call it outside any transaction. `customer` is the external id.

    A load without a model has its columns from the file, and is checked when one comes."""
    return [
        fault
        for load in definition.options_of(LoadOptions).values()
        if load.layout
        for fault in _faults(actor, connectors[load.connector], _target(load, customer))
    ]


def _target(load: LoadOptions, customer: str) -> Target:
    return target_of(load, {name: storage for name, storage in load.layout if name not in load.unmapped}, customer)


def _faults(actor: Actor, connector: Connector, target: Target) -> Iterator[Fault]:
    # A database that cannot be asked now may well be there for the first delivery, which checks all this again.
    with suppress(HeadraceError):
        if isinstance(database := connector.open(), Database):
            messages = [str(error) if may_see_table(actor, connector) else _UNFIT for error in database.faults(target)]
            yield from (Fault("destination", message) for message in dict.fromkeys(messages))
