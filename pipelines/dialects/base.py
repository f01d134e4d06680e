"""What every front door's document is translated into."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from pydantic import Field

from config.access.actors import Actor
from config.access.models import Customer
from config.core.errors import Invalid
from config.core.options import Name, Options
from connectors.models import Connector
from pipelines.engine.definition import Definition
from pipelines.schedules import Schedule
from tdm.models import Tdm

DEFAULT_CUSTOMER_COLUMN = "customer_id"


class ErrorConfig(Options):
    error_threshold: float = Field(
        0,
        ge=0,
        le=100,
        title="Error threshold (%)",
        description="While fewer cells than this are bad, the good rows load. Otherwise nothing does.",
    )


@dataclass
class Resolver:
    """Finds what a document names, among what its customer may use."""

    actor: Actor
    customer: Customer
    previous: dict[str, Any] = field(default_factory=dict)
    """The document that this one replaces."""
    destination_is_trusted: bool = False
    """A shared template fixed it, so a customer may use it on a shared connector."""
    connectors: dict[str, Connector] = field(default_factory=dict)

    def connector(self, id: str, direction: str, path: str) -> Connector:
        connector = Connector.objects.visible_to(self.customer.as_actor).filter(pk=id).first()
        if connector is None:
            raise Invalid.at(
                path, f'The customer "{self.customer}" has no connector "{id}", and none is shared under that id.'
            )
        if connector.direction != direction:
            raise Invalid.at(path, f'"{connector}" is not an {direction} connector.')
        return self.connectors.setdefault(id, connector)

    def tdm(self, id: str, path: str) -> Tdm:
        tdm = Tdm.objects.visible_to(self.customer.as_actor).filter(pk=id).first()
        if tdm is None:
            raise Invalid.at(
                path, f'The customer "{self.customer}" has no model "{id}", and none is shared under that id.'
            )
        return tdm


@dataclass(frozen=True)
class Translation:
    definition: Definition
    document: dict[str, Any]
    """To be stored: as it was written, and with the defaults that must not move later."""
    source: Connector
    output: Connector
    schedule: Schedule | None
    tdm: Tdm | None = None


class Document(Options):
    dialect: ClassVar[str]

    name: Name = Field(title="Name")
    customer_id: str | None = None
    error_config: ErrorConfig | None = None

    @property
    def error_threshold(self) -> float:
        return self.error_config.error_threshold if self.error_config else 0

    def as_written(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)

    def translate(self, resolver: Resolver) -> Translation:
        raise NotImplementedError
