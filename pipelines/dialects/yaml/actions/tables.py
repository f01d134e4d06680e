"""The actions that read and write tables, and WRITE_FILE."""

import posixpath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from config.core.errors import Fault, Invalid
from connectors.models import Connector
from pipelines.dialects.yaml.actions.base import Action, Columns, actions, casts
from pipelines.dialects.yaml.branch import Branch
from pipelines.dialects.yaml.outline import YamlOptions
from pipelines.dialects.yaml.table_definition import SparkOnly, TableDefinition
from pipelines.dialects.yaml.text import YamlText
from pipelines.engine.schema import WORKING_PREFIX
from pipelines.engine.sql.syntax import column_sql, parse_type, text_sql
from pipelines.engine.sql.types import storage_for
from pipelines.engine.steps.select_columns import ALL
from tdm.starters import snake_name

_NEEDS_KEY = "An empty key matches no stored row, so each merge would add this one again. Fill it in, or use coalesce."
_SaveMode = Annotated[
    Literal["append", "overwrite", "error", "errorifexists", "ignore"], BeforeValidator(lambda mode: str(mode).lower())
]


@actions.register("READ_METADATA_YAML_ACTION")
class ReadTableDefinition(Action):
    file_path: str
    catalog_name: str
    schema_name: str
    storage_path: SparkOnly = None

    def add_to(self, branch: Branch) -> None:
        content = branch.places.text_of(self.file_path, "file_path")
        try:
            text = YamlText(content)
            if text.faults:
                raise Invalid(*text.faults)
            table = TableDefinition.parse(text.data)
        except Invalid as error:
            raise Invalid(*(Fault("file_path", f"In that file: {fault}") for fault in error.faults)) from None
        branch.table = table.model_copy(update={"name": f"`{self.catalog_name}`.`{self.schema_name}`.`{table.name}`"})


class _OnTable(Action):
    table_identifier: str | None = Field(None, description="connector.schema.table")

    def table(self, branch: Branch, direction: str) -> tuple[Connector, str, str]:
        if not (identifier := self.table_identifier or (branch.table.name if branch.table else None)):
            raise Invalid.at("table_identifier", "Name the table here, or in a table definition before this step.")
        return branch.places.table(identifier, direction, "table_identifier")

    def write(self, branch: Branch, **settings: Any) -> None:
        connector, schema, table = self.table(branch, "output")
        if defined := branch.table:
            branch.compute(casts({column.name: column.data_type for column in defined.columns}), skip_missing=True)
            rules = {
                f"{column_sql(c.name)} IS NOT NULL": "This needs a value." for c in defined.columns if not c.nullable
            }
            rules |= {
                each.expression: f'This breaks the constraint "{each.name}".' for each in defined.constraints or ()
            }
            _reject_unless(branch, rules)
            settings["layout"] = [(each.name, storage_for(parse_type(each.data_type))) for each in defined.columns]
        branch.add("load", branch.places.load(connector, {"schemaName": schema, "tableName": table} | settings))


def _reject_unless(branch: Branch, rules: dict[str, str]) -> None:
    """`rules` has the message of each condition."""
    for condition, message in rules.items():
        branch.add("where", {"condition": f"assert_true({condition}, {text_sql(message)}) IS NULL"})


class _TableOptions(YamlOptions):
    mergeSchema: Literal[True, "true", "True"] = Field(True, description="A table that Headrace made gains columns.")


@actions.register("READ_CATALOG_TABLE")
class ReadTable(_OnTable):
    options: SparkOnly = None
    delta_load_options: SparkOnly = None
    stream: SparkOnly = None

    def add_to(self, branch: Branch) -> None:
        connector, schema, table = self.table(branch, "input")
        request = branch.places.request(connector, {"schemaName": schema, "tableName": table}, "table_identifier")
        branch.add("read", {"connector": connector.id, "request": request, "keepTypes": True}, [])


@actions.register("WRITE_CATALOG_TABLE")
class WriteTable(_OnTable):
    mode: _SaveMode = "append"
    options: _TableOptions | None = None
    partition_by: SparkOnly = None
    checkpoint_location: SparkOnly = None
    trigger_dict: SparkOnly = None
    await_termination: SparkOnly = None

    def add_to(self, branch: Branch) -> None:
        if_exists = {"append": "load", "overwrite": "load", "ignore": "skip"}.get(self.mode, "fail")
        self.write(branch, mode="replace" if self.mode == "overwrite" else "append", ifTableExists=if_exists)


@actions.register("WRITE_DELTA_APPEND")
class Append(_OnTable):
    ignore_empty_df: bool = False
    options: _TableOptions | None = None

    def add_to(self, branch: Branch) -> None:
        self.write(branch, mode="append")
        if not self.ignore_empty_df:
            branch.add("expect", {"rows": True})


@actions.register("WRITE_DELTA_MERGE")
class Merge(_OnTable):
    key_columns: Columns
    when_matched_update: bool = True
    when_matched_delete: bool = False
    when_not_matched_insert: bool = True
    cols_to_exclude_from_update: list[str] | None = None
    column_mapping: dict[str, str] | None = Field(None, description="Column of the table: column of the rows.")
    ignore_empty_df: bool = False
    create_if_not_exists: bool = True
    use_partition_pruning: bool = Field(True, description="It makes no difference to the result.")
    refresh_table: bool = Field(True, description="It makes no difference to the result.")

    @model_validator(mode="after")
    def _updates_or_deletes(self) -> Self:
        if self.when_matched_update and self.when_matched_delete:
            raise ValueError("A matched row is updated or deleted. To delete it, set when_matched_update to false.")
        return self

    def add_to(self, branch: Branch) -> None:
        if mapping := self.column_mapping:
            branch.compute({f"{WORKING_PREFIX}{target}": column_sql(source) for target, source in mapping.items()})
            mapped = [{"column": f"{WORKING_PREFIX}{target}", "name": target} for target in mapping]
            replaced = [*mapping, *mapping.values()]
            branch.add(
                "select_columns", {"include": [*mapped, {"column": ALL}], "exclude": replaced, "missingIsFine": True}
            )
        _reject_unless(branch, {f"{column_sql(key)} IS NOT NULL": _NEEDS_KEY for key in self.key_columns})
        self.write(
            branch,
            mode="upsert",
            keyFields=self.key_columns,
            insertOnly=self.cols_to_exclude_from_update or [],
            updates=self.when_matched_update,
            inserts=self.when_not_matched_insert,
            deletesMatches=self.when_matched_delete,
        )
        if not self.ignore_empty_df or not self.create_if_not_exists:
            branch.add("expect", {"rows": not self.ignore_empty_df, "existingTable": not self.create_if_not_exists})


class _WriterOptions(YamlOptions):
    header: Literal[True, "true", "True"] = Field(True, description="A CSV file always has one.")
    sep: Literal[",", ";", "|", "\t", r"\t"] = ","
    encoding: Literal["utf-8", "UTF-8", "utf8"] = "utf-8"


@actions.register("WRITE_FILE")
class WriteFile(Action):
    path: str = Field(min_length=1, description="A folder, or a file's whole name.")
    format: Literal["csv", "json", "parquet", "xlsx", "delta"] = "delta"
    mode: _SaveMode = "append"
    options: _WriterOptions | None = None
    partition_cols: SparkOnly = None
    is_stream: SparkOnly = None

    def add_to(self, branch: Branch) -> None:
        if self.format == "delta":
            raise Invalid.at(
                "format", "Only Spark can write Delta files, the default. Choose csv, json, parquet or xlsx."
            )
        if self.mode == "ignore":
            raise Invalid.at("mode", "A file is written with append, overwrite or error.")
        separator = self.options.sep if self.options and self.format == "csv" else ","
        is_tabbed = separator in ("\t", r"\t")
        extension = ".tsv" if is_tabbed else ".jsonl" if self.format == "json" else f".{self.format}"
        name = "part-{{load}}" if self.mode == "append" else "part-0"
        location = self.path if self.path.lower().endswith(extension) else posixpath.join(self.path, name + extension)
        connector, rest = branch.places.file_output(location, "path")
        options = {"path": rest, "ifExists": {"append": "keep_both", "overwrite": "replace"}.get(self.mode, "fail")}
        options |= {} if is_tabbed else {"separator": separator}
        table = f"file_{len(branch.specs)}_{snake_name(branch.name, '')}"[:40]
        branch.add("load", branch.places.load(connector, {"tableName": table, "options": options}))
