"""One target table: created like its source, or compared with that where it exists."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from config.core.destinations import Database, ExistingColumn
from config.core.errors import HeadraceError
from config.core.storage_types import Storage
from connectors.models import Connector
from pipelines.engine.load_settings import LoadOptions
from pipelines.models import Pipeline
from pipelines.provisioning.documents import SourceTable, TableMapping
from pipelines.provisioning.output_columns import target_of

Columns = Mapping[str, ExistingColumn]


class TableMaker:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def make(self, mapping: TableMapping) -> dict[str, Any]:
        load = self._load_for(mapping.target.table)
        connector = self._pipeline.connectors.get(pk=load.connector)
        database, schema = _database(connector, mapping.target), mapping.target.schema_name or load.schema_name
        wanted = self._wanted(mapping, load)
        if database.create_table(mapping.target.table, wanted, schema):
            return {"status": "CREATED"}
        if differences := list(_differences(wanted, database.describe(mapping.target.table, schema))):
            return {"status": "DIFFERING", "message": "It exists, and was left as it is.", "differences": differences}
        return {"status": "MATCHING"}

    def _load_for(self, table: str) -> LoadOptions:
        loads = [load for load in self._pipeline.version.loads if load.connector == self._pipeline.output_connector_id]
        return next((load for load in loads if load.table_name == table), loads[-1])

    def _wanted(self, mapping: TableMapping, load: LoadOptions) -> dict[str, ExistingColumn]:
        source = self._pipeline.input_connector
        if not isinstance(source.open(), Database):
            target = target_of(self._pipeline, load)
            return {
                name: ExistingColumn(storage, required=name in target.keys, in_primary_key=name in target.keys)
                for name, storage in target.layout.items()
            }
        if not mapping.source.table:
            raise HeadraceError("invalid", "The pipeline's source is a database.", "Name the source table.")
        schema = mapping.source.schema_name or (self._pipeline.version.first_read.request or {}).get("schemaName")
        if not (columns := _database(source, mapping.source).describe(mapping.source.table, schema)):
            raise HeadraceError("table_unknown", f'The source has no table "{mapping.source}".', "Check its name.")
        columns = {name: replace(column, is_generated=False, unique=False) for name, column in columns.items()}
        if not load.customer_column:
            return columns
        if load.customer_column in columns:
            cause = f'The source has a column "{load.customer_column}", which only the server may fill.'
            raise HeadraceError("customer_column", cause, "Name another customer column in the pipeline.")
        is_keyed = any(column.in_primary_key for column in columns.values())
        return {load.customer_column: ExistingColumn(Storage.TEXT, required=True, in_primary_key=is_keyed)} | columns


def _database(connector: Connector, table: SourceTable) -> Database:
    kind, own = connector.open(), connector.config.get("database")
    assert isinstance(kind, Database)
    if own and table.database not in (None, own):
        cause = f'The connector "{connector}" leads to the database "{own}", and not to "{table.database}".'
        raise HeadraceError("database_unknown", cause, "Name that one, or none.")
    return kind


def _differences(wanted: Columns, found: Columns) -> Iterator[str]:
    for name, column in wanted.items():
        if name not in found:
            yield f'It has no column "{name}".'
            continue
        dialects = {each.declared[0] if each.declared else None for each in (column, found[name])}
        own, other = (_in_words(each, is_exact=len(dialects) == 1) for each in (found[name], column))
        if own != other:
            yield f'"{name}" is {own}, and would be created as {other}.'
    yield from (f'It has a further column "{name}".' for name in found if name not in wanted)


def _in_words(column: ExistingColumn, is_exact: bool) -> str:
    """Types of two kinds of database can be compared only by what they hold."""
    is_sized_number = column.storage is Storage.DECIMAL and column.precision
    size = (
        f"({column.precision}, {column.scale})"
        if is_sized_number
        else f"({column.max_length})"
        if column.max_length
        else ""
    )
    traits = {"not null": column.required, "in the primary key": column.in_primary_key}
    kind = column.declared[1] if is_exact and column.declared else f"{column.storage}{size}"
    return ", ".join([kind, *(trait for trait, holds in traits.items() if holds)])
