"""What a connector kind is."""

from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Generic, Literal, TypeVar, get_args

from pydantic import SecretStr

from config.core.destinations import ExistingColumn, Mode, Transaction
from config.core.options import Options
from config.core.registry import Registry
from connectors.kinds.fetches import Arrival, Fetch, Passed
from connectors.kinds.site import Endpoint, Site

Direction = Literal["input", "output"]
ConfigT = TypeVar("ConfigT", bound=Options)


class Kind(Generic[ConfigT]):
    """Every kind is imported on starting, so each imports its client library only where it uses it."""

    label: ClassVar[str]
    description: ClassVar[str]
    directions: ClassVar[tuple[Direction, ...]]
    config_model: ClassVar[type[Options]] = Options
    """Each secret in it, at any depth, is a `SecretStr | None`."""
    address_fields: ClassVar[tuple[str, ...]] = ()
    """Dotted paths in JSON. Changing one clears the secrets, which would otherwise be sent to the new address."""
    is_for_staff: ClassVar[bool] = False
    """Only staff can create or change one."""
    extra: ClassVar[tuple[str, str] | None] = None
    """The optional part of the package that it needs, and a module by which to tell that it is installed."""

    request_model: ClassVar[type[Options] | None] = None
    """What a pipeline asks of this input. None where deliveries are brought, not fetched."""
    takes: ClassVar[str] = ""
    """Tells a person what each run fetches, where the request's fields do not."""
    output_model: ClassVar[type[Options] | None] = None
    """What a pipeline tells this output beside a table's name. None for databases."""
    modes: ClassVar[tuple[Mode, ...]] = get_args(Mode)

    def __init__(self, config: ConfigT, site: Site) -> None:
        self.config, self.site = config, site

    @classmethod
    def secret_fields(cls) -> list[str]:
        """Their dotted paths in JSON, over all variants of the config."""
        return list(dict.fromkeys(_secret_paths(cls.config_model, "")))

    @property
    def endpoints(self) -> list[Endpoint]:
        """The servers that its config names."""
        return []

    def test(self, direction: Direction) -> None:
        """Raise a HeadraceError unless the connector can be used."""

    def fetch(self, request: Any, fetch: Fetch) -> Generator[Arrival | Passed, None, None]:
        """What is new since `fetch.marks`, oldest first. `request` is of the `request_model`."""
        raise NotImplementedError

    def describe(self, table: str, schema: str | None = None) -> dict[str, ExistingColumn]:
        """The columns of a table in a database. None where there is no such table."""
        return {}

    def begin(self, execution_id: str, ledger_schema: str | None) -> AbstractContextManager[Transaction]:
        """Output kinds are destinations."""
        raise NotImplementedError


def _secret_paths(annotation: Any, path: str) -> Iterator[str]:
    if annotation is SecretStr:
        yield path
    elif isinstance(annotation, type) and issubclass(annotation, Options):
        for name, field in annotation.model_fields.items():
            yield from _secret_paths(field.annotation, f"{path}.{field.alias or name}".lstrip("."))
    else:
        for part in get_args(annotation):
            yield from _secret_paths(part, path)


kinds: Registry[type[Kind[Any]]] = Registry("connector kind", "connectors.kinds")
