"""What a connector kind is."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TypeVar, get_args

from pydantic import SecretStr

from config.core.destinations import ExistingColumn, Transaction
from config.core.options import Options
from config.core.registry import Registry

Direction = Literal["input", "output"]
ConfigT = TypeVar("ConfigT", bound=Options)


@dataclass(frozen=True)
class Site:
    """Where one connector stands in this installation."""

    folder: Path
    """Its own, for kinds that keep files. It need not exist yet."""
    allow_private: bool = False


class Kind(Generic[ConfigT]):
    label: ClassVar[str]
    description: ClassVar[str]
    directions: ClassVar[tuple[Direction, ...]]
    config_model: ClassVar[type[Options]] = Options
    address_fields: ClassVar[tuple[str, ...]] = ()
    """Changing one of these clears the secrets, which would otherwise be sent to the new address."""

    def __init__(self, config: ConfigT, site: Site) -> None:
        self.config, self.site = config, site

    @classmethod
    def secret_fields(cls) -> list[str]:
        """Their names in JSON."""
        fields = cls.config_model.model_fields.items()
        return [
            field.alias or name
            for name, field in fields
            if SecretStr in (field.annotation, *get_args(field.annotation))
        ]

    @property
    def host(self) -> str | None:
        return None

    def test(self) -> None:
        """Raise a HeadraceError unless the connector can be used."""

    def describe(self, table: str, schema: str | None = None) -> dict[str, ExistingColumn]:
        """The columns of a table in a database. None where there is no such table."""
        return {}

    def begin(self, execution_id: str, ledger_schema: str | None) -> AbstractContextManager[Transaction]:
        """Output kinds are destinations."""
        raise NotImplementedError


kinds: Registry[type[Kind[Any]]] = Registry("connector kind", "connectors.kinds")
