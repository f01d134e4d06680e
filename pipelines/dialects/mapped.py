"""The pipeline of the wizard and of REST: a file's columns mapped onto a target data model."""

from collections.abc import Iterator
from typing import Any, Self

from django.utils import timezone
from pydantic import Field, model_validator

from config.core.destinations import Identifier, TableName
from config.core.errors import Fault, Invalid
from config.core.options import Options
from config.core.registry import unknown_name
from config.core.words import quoted
from connectors.models import Connector
from pipelines.dialects.base import Document, Resolver, Translation
from pipelines.dialects.mapped_steps import DEVELOPER_ROWS, steps_of
from pipelines.dialects.transformations import TRANSFORMATIONS, TransformationSpec, settings_of
from pipelines.engine.definition import Definition
from pipelines.engine.first_read import with_repairs
from pipelines.engine.load_settings import LoadSettings
from pipelines.engine.renaming import find_header
from pipelines.engine.schema import SourceName
from pipelines.engine.steps.filter import RowFilter
from pipelines.engine.steps.map import find_column
from pipelines.models import Template
from pipelines.schedules import Schedule
from tdm.columns import Column
from tdm.models import Tdm
from tdm.starters import snake_name
from tdm.types.base import column_types

__all__ = [
    "Destination",
    "MappedPipeline",
    "Mapping",
    "RowFilter",
    "SourceName",
    "default_table_name",
]


class Mapping(Options):
    source: SourceName | None = Field(None, description="A column of the file. A constant or a formula needs none.")
    target: str = Field(description="The key of a column of the model.")
    format: str | None = Field(
        None, max_length=100, description="How its dates or numbers are written, if not as found."
    )
    transformations: list[TransformationSpec] = Field(
        [], max_length=20, description="Applied in order to the text, before it is converted to the column's type."
    )

    @model_validator(mode="after")
    def _has_something_to_start_from(self) -> Self:
        first = self.transformations[0] if self.transformations else None
        if self.source is None and (not first or TRANSFORMATIONS[first["type"]].needs_source):
            raise ValueError("Choose a source column, or start with a constant or a formula.")
        return self

    @property
    def other_columns(self) -> list[str]:
        """The file's columns that its transformations read."""
        return [name for transformation in self.transformations for name in settings_of(transformation).file_columns]


class Destination(LoadSettings):
    schema_name: Identifier | None = Field(None, title="Schema", description="The connector's by default.")
    table_name: TableName | None = Field(None, title="Table", description="It is created if it does not exist.")


class MappedPipeline(Document):
    dialect = "mapped"

    input_connector_id: str
    output_connector_id: str
    tdm_id: str
    mappings: list[Mapping]
    filters: list[RowFilter] = Field([], max_length=20, description="A row is kept if it meets all of them.")
    source: dict[str, Any] | None = Field(None, description="What is asked of the input, by its kind.")
    destination: Destination | None = None
    schedule_config: Schedule | None = None
    developer_mode: bool = Field(
        False,
        title="Developer mode",
        description=f"Loads only the first {DEVELOPER_ROWS} good rows, and deletes nothing.",
    )
    template_id: str | None = None

    @property
    def used_columns(self) -> list[str]:
        """The file's columns that it reads."""
        mapped = (name for mapping in self.mappings for name in (mapping.source, *mapping.other_columns) if name)
        return list(dict.fromkeys([*mapped, *(name for rule in self.filters for name in rule.file_columns)]))

    def columns_not_in(self, headers: list[str]) -> list[str]:
        return [name for name in self.used_columns if not find_header(name, headers, self.renamed_columns)]

    def translate(self, resolver: Resolver) -> Translation:
        source = resolver.connector(self.input_connector_id, "input", "inputConnectorId")
        output = resolver.connector(self.output_connector_id, "output", "outputConnectorId")
        tdm = resolver.tdm(self.tdm_id, "tdmId")
        columns = tdm.parsed_columns()
        if faults := [*self._mapping_faults(columns), *self.unmapped_faults(columns)]:
            raise Invalid(*faults)
        self._refuse_repairs_past_template(resolver)
        destination = self._destination(resolver, tdm, output)
        if self.schedule_config:
            self._refuse_new_past_dates(self.schedule_config, resolver.previous.get("scheduleConfig") or {})
        document = self.as_written() | {"destination": destination.as_json()}
        document |= {"inputConnectorId": source.id, "outputConnectorId": output.id}
        complete = self.model_copy(
            update={
                "input_connector_id": source.id,
                "output_connector_id": output.id,
                "source": resolver.request(source, self.source, "source"),
            }
        )
        options = resolver.output_options(output, destination.options, "destination.options")
        settled = destination.model_copy(update={"options": options}).within(output.kind_class.modes, "destination")
        definition = complete.definition(columns, settled, output.shared)
        return Translation(definition, document, source, output, self.schedule_config, tdm)

    def definition(self, columns: list[Column], destination: Destination, stamped: bool = False) -> Definition:
        steps = steps_of(self, columns, destination, stamped)
        return self.repaired(Definition(steps=steps, error_threshold=self.error_threshold))

    def repaired(self, definition: Definition) -> Definition:
        """What was mapped or stated after a repair goes before it."""
        used, stated = self.used_columns, {mapping.target for mapping in self.mappings if mapping.format}
        renames = {
            name: [header for header in headers if not find_column(header, used)]
            for name, headers in self.renamed_columns.items()
            if find_column(name, used)
        }
        formats = {column: format for column, format in self.formats.items() if column not in stated}
        return with_repairs(definition, renames, formats)

    def unmapped_faults(self, columns: list[Column]) -> Iterator[Fault]:
        mapped = {mapping.target for mapping in self.mappings}
        if missing := [column.key for column in columns if column.needs_mapping and column.key not in mapped]:
            yield Fault("mappings", f"The model requires {quoted(missing)}. Map a column onto each.")
        elif not mapped:
            yield Fault("mappings", "Map at least one column.")

    def _mapping_faults(self, columns: list[Column]) -> Iterator[Fault]:
        types, taken = {column.key: column.type for column in columns}, set()
        for index, mapping in enumerate(self.mappings):
            if mapping.target not in types:
                yield Fault(f"mappings[{index}].target", unknown_name("model column", mapping.target, list(types)))
            elif mapping.target in taken:
                yield Fault(f"mappings[{index}].target", f'Two columns are mapped onto "{mapping.target}".')
            elif mapping.format:
                try:
                    column_types[types[mapping.target]].check_format(mapping.format)
                except ValueError as error:
                    yield Fault(f"mappings[{index}].format", str(error))
            taken.add(mapping.target)

    def _refuse_repairs_past_template(self, resolver: Resolver) -> None:
        for name, given in {"renamedColumns": self.renamed_columns, "formats": self.formats}.items():
            if given and given != resolver.previous.get(name) and not resolver.actor.is_staff:
                template = Template.unscoped.filter(pk=self.template_id).first()
                if template and fixes_columns(template):
                    raise Invalid.at(name, f'The template "{template}" fixes which columns are read, and how.')

    def _destination(self, resolver: Resolver, tdm: Tdm, output: Connector) -> Destination:
        """With its table named, so that renaming the model does not move the rows."""
        given, previous = self.destination or Destination(), resolver.previous
        same_place = (previous.get("outputConnectorId"), previous.get("tdmId")) == (output.id, tdm.id)
        before = Destination.model_validate(previous["destination"]) if same_place else Destination()
        named = Destination.parse({"tableName": before.table_name or default_table_name(tdm)}, "destination")
        if output.shared and not resolver.actor.is_staff:
            if not tdm.shared:
                raise Invalid.at("tdmId", "A shared output connector takes only a shared model.")
            if not resolver.destination_is_trusted:
                if given not in (Destination(), before):
                    message = "On a shared output connector, only staff choose the table and the mode."
                    raise Invalid.at("destination", message)
                given = before
        if given.customer_column and not output.shared:
            raise Invalid.at("destination.customerColumn", "This applies only to a shared output connector.")
        return given.model_copy(update={"table_name": given.table_name or named.table_name})

    @staticmethod
    def _refuse_new_past_dates(schedule: Schedule, previous: dict[str, Any]) -> None:
        now = schedule.as_json()
        kept = {
            field: None
            for field, name in [("starts_on", "startsOn"), ("ends_on", "endsOn")]
            if now.get(name) == previous.get(name)
        }
        schedule.model_copy(update=kept).refuse_past(timezone.now(), "scheduleConfig")


def fixes_columns(template: Template | None) -> bool:
    return template is not None and any(template.fixed.get(name) for name in ("mappings", "filters"))


def default_table_name(tdm: Tdm) -> str:
    name = snake_name(tdm.name, "imported")
    return snake_name(f"my {name}", "") if name.startswith(("headrace_", "sqlite_")) else name
