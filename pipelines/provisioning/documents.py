"""What a request for target tables says, and what is said of each table."""

from typing import Literal

from pydantic import Field

from config.core.destinations import Identifier, TableName
from config.core.options import Name, Options


class SourceTable(Options):
    database: Name | None = Field(None, description="If given, it must be the connector's.")
    schema_name: Identifier | None = Field(None, alias="schema")
    table: Identifier | None = Field(None, description="Not needed where the pipeline's source is no database.")

    def __str__(self) -> str:
        return ".".join(filter(None, [self.schema_name, self.table]))


class TargetTable(SourceTable):
    table: TableName


class TableMapping(Options):
    source: SourceTable
    target: TargetTable


class DatasetDetails(Options):
    type: Literal["TABLE"]
    table_mappings: list[TableMapping] = Field(min_length=1, max_length=1000)


class DatasetRequest(Options):
    dataset_details: DatasetDetails


class TableResult(TableMapping):
    status: Literal["PENDING", "CREATED", "MATCHING", "DIFFERING", "FAILED"] = "PENDING"
    message: str | None = None
    differences: list[str] = []
