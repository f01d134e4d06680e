"""What a pipeline asks of a database."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from config.core.options import Options
from connectors.kinds.databases.queries import Query

SqlName = Annotated[str, StringConstraints(min_length=1, max_length=300, pattern=r"^[^\x00]*$")]


class DatabaseRequest(Options):
    dialect: ClassVar[str]

    schema_name: SqlName | None = Field(None, title="Schema", description="The connector's own if not set.")
    table_name: SqlName | None = Field(None, title="Table", description="Or a view.", examples=["orders"])
    query: str | None = Field(
        None,
        title="Query",
        description="One SELECT statement, instead of a table. Variables in it are values, never SQL.",
        max_length=100_000,
        pattern=r"^[^\x00]*$",
        json_schema_extra={"multiline": True},
    )
    cursor_column: SqlName | None = Field(
        None,
        title="Take only new rows, by the column",
        description="One that only rises, such as an id or the time of the last change. Without it, all rows are read.",
        examples=["updated_at"],
    )
    columns: list[SqlName] = Field(
        [], title="Columns", description="All if none is named.", json_schema_extra={"advanced": True}
    )
    timeout_seconds: int = Field(
        3600, ge=1, le=86_400, title="Time limit in seconds", json_schema_extra={"advanced": True}
    )

    @field_validator("query")
    @classmethod
    def _one_statement(cls, query: str | None) -> str | None:
        if query is not None:
            Query(query, cls.dialect)
        return query

    @model_validator(mode="after")
    def _table_or_query(self) -> Self:
        if (self.table_name is None) == (self.query is None):
            raise ValueError("Give either a table's name or a query")
        return self
