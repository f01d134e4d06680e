"""The file that READ_METADATA_YAML_ACTION reads."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from pipelines.dialects.yaml.outline import Text, YamlOptions
from pipelines.engine.sql.expression import Sql
from pipelines.engine.sql.syntax import parse_type
from pipelines.engine.sql.types import storage_for


def _spark_only(value: Any) -> Any:
    if value not in (None, False, "", [], {}):
        raise ValueError("Only Spark can honour this option. Leave it out.")
    return value


def _known_type(name: str) -> str:
    storage_for(parse_type(name))
    return name


SparkOnly = Annotated[Any, AfterValidator(_spark_only), Field(description="Only Spark can honour this.")]
TypeName = Annotated[str, AfterValidator(_known_type)]


class _Described(YamlOptions):
    name: str
    comment: Text | None = None
    description: Text | None = None
    business_properties: dict[str, Any] | None = None


class _Column(_Described):
    data_type: TypeName
    nullable: bool = True
    default_value: SparkOnly = None
    generated: SparkOnly = None


class _Constraint(_Described):
    expression: Sql


class TableDefinition(_Described):
    columns: list[_Column] = Field(min_length=1)
    constraints: list[_Constraint] | None = None
    partition_by: SparkOnly = None
    liquid_clustering: SparkOnly = None
    is_external: SparkOnly = None
    storage_path: SparkOnly = None
    properties: SparkOnly = None
    foreign_keys: SparkOnly = None
