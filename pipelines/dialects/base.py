"""What every front door's document is translated into."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from pydantic import Field

from config.access.actors import Actor
from config.access.models import Customer
from config.core.destinations import OUTPUT_VARIABLES
from config.core.errors import Invalid
from config.core.options import Name, Options
from config.core.placeholders import placeholders_in
from connectors.formats.base import ReadOptions
from connectors.models import Connector
from connectors.openapi.requirements import require_parameters
from pipelines.dialects.repairs import Formats, RenamedColumns
from pipelines.engine.definition import Definition
from pipelines.engine.first_read import with_repairs
from pipelines.schedules import Schedule
from pipelines.variables import Variable, Variables, unknown_placeholders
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


class Guards(Options):
    repeats: bool = Field(True, description="Hold a delivery that brings what the pipeline has appended before.")
    shrinking: bool = Field(True, description="Hold a replace or sync that leaves fewer than half of the rows.")


@dataclass
class Resolver:
    """Finds what a document names, among what its customer may use."""

    actor: Actor
    customer: Customer
    previous: dict[str, Any] = field(default_factory=dict)
    """The document that this one replaces."""
    variables: list[Variable] = field(default_factory=list)
    destination_is_trusted: bool = False
    """A shared template fixed it, so a customer may use it on a shared connector."""
    variables_are_trusted: bool = False
    connectors: dict[str, Connector] = field(default_factory=dict)

    def connector(self, id: str, direction: str, path: str) -> Connector:
        if (connector := self._named(id, path)).direction != direction:
            raise Invalid.at(path, f'"{connector}" is not an {direction} connector.')
        return connector

    def readable(self, id: str, path: str) -> Connector:
        """For a look-up, which may also read the customer's own output."""
        if (connector := self._named(id, path)).shared:
            raise Invalid.at(path, "A shared connector holds other customers' rows, so no pipeline reads from it.")
        return connector

    def _named(self, id: str, path: str) -> Connector:
        """By its id or its alias. The customer's own alias goes before a shared connector's."""
        usable = Connector.objects.visible_to(self.customer.as_actor)
        connector = usable.filter(pk=id).first() or usable.exclude(alias="").filter(alias=id).order_by("shared").first()
        if connector is None:
            raise Invalid.at(
                path, f'The customer "{self.customer}" has no connector "{id}", and none is shared under that id.'
            )
        return self.connectors.setdefault(connector.id, connector)

    def request(self, connector: Connector, given: dict[str, Any] | None, path: str) -> dict[str, Any] | None:
        """What a read step asks of its input."""
        request = self._for_kind(connector, connector.kind_class.request_model, given, path, ())
        if given != self.previous.get("source"):  # A newer description must not stop a pipeline that works.
            require_parameters(connector, request, path)
        return request

    def output_options(self, connector: Connector, given: dict[str, Any] | None, path: str) -> dict[str, Any] | None:
        options = self._for_kind(connector, connector.kind_class.output_model, given, path, OUTPUT_VARIABLES)
        if connector.shared and not self.actor.is_staff and not self.variables_are_trusted:
            used = {name for _, name in placeholders_in(options)}
            before = [Variable.model_validate(variable) for variable in self.previous.get("variables", ())]
            if any(variable.name in used and variable not in before for variable in self.variables):
                raise Invalid.at("variables", "Only staff set the variables that a shared output uses.")
        return options

    def _for_kind(
        self,
        connector: Connector,
        model: type[Options] | None,
        given: dict[str, Any] | None,
        path: str,
        built_in: tuple[str, ...],
    ) -> dict[str, Any] | None:
        if model is None:
            if given:
                raise Invalid.at(path, f'A "{connector.kind}" connector takes none of this.')
            return None
        parsed = model.parse(given or {}, path).as_json()
        if faults := list(unknown_placeholders(parsed, self.variables, built_in)):
            raise Invalid(*faults).under(path)
        return parsed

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
    guards: Guards | None = None
    variables: Variables = Field([], description="For {{name}} in what is asked of inputs and told to outputs.")
    file_options: ReadOptions | None = None
    renamed_columns: RenamedColumns = {}
    formats: Formats = {}

    @property
    def error_threshold(self) -> float:
        return self.error_config.error_threshold if self.error_config else 0

    def as_written(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)

    def repaired(self, definition: Definition) -> Definition:
        return with_repairs(definition, self.renamed_columns, self.formats, self.file_options)

    def translate(self, resolver: Resolver) -> Translation:
        raise NotImplementedError
