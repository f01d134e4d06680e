"""READ_FILES."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from sqlglot import exp

from connectors.formats.base import ReadOptions, Stack
from pipelines.dialects.yaml.actions.base import Action, actions, casts
from pipelines.dialects.yaml.branch import Branch
from pipelines.dialects.yaml.outline import Text, YamlOptions
from pipelines.dialects.yaml.table_definition import SparkOnly
from pipelines.engine.sql.date_patterns import pattern_parts
from pipelines.engine.sql.shapes import has_struct
from pipelines.engine.sql.syntax import column_sql, parse_fields, text_sql, written
from pipelines.engine.sql.types import Type, storage_for

_NESTED = ("json", "parquet", "xml")


def _leaves(fields: Iterable[tuple[str, exp.DataType]]) -> Iterator[tuple[str, exp.DataType]]:
    """Each field of a struct is a column, named by its path."""
    for name, type in fields:
        if type.this is Type.STRUCT:
            yield from _leaves((f"{name}.{part}", kind) for part, kind in parse_fields(written(type)))
        else:
            yield name, type


def _known_schema(schema: str) -> str:
    for _, type in _leaves(parse_fields(schema)):
        storage_for(type)
    return schema


def _known_pattern(text: str) -> str:
    pattern_parts(text)
    return text


def _format(name: Any) -> Any:
    if (name := str(name).lower().lstrip(".")) == "delta":
        raise ValueError("Only Spark can read Delta files. Use READ_CATALOG_TABLE, or export them as Parquet.")
    return {"text": "txt"}.get(name, name)


SchemaText = Annotated[str, AfterValidator(_known_schema)]
DatePattern = Annotated[str, AfterValidator(_known_pattern)]
Format = Annotated[Literal["csv", "tsv", "json", "jsonl", "parquet", "txt", "xml"], BeforeValidator(_format)]


class _ReaderOptions(YamlOptions):
    """Those of Spark's readers, in any letter case."""

    sep: Text | None = None
    delimiter: Text | None = None
    header: bool = False
    encoding: str | None = None
    charset: str | None = None
    quote: Literal['"'] = '"'
    escape: Literal['"', "\\"] = Field('"', description="Both are recognised.")
    multiLine: bool = Field(True, description="Always understood.")
    inferSchema: bool = Field(False, description="Without a schema, types the columns whose cells all allow it.")
    mergeSchema: Literal[True] = True
    mode: Literal["PERMISSIVE", "FAILFAST"] = Field("PERMISSIVE", description="A malformed row is always rejected.")
    nullValue: Text | None = None
    ignoreLeadingWhiteSpace: bool = False
    ignoreTrailingWhiteSpace: bool = False
    dateFormat: DatePattern | None = None
    timestampFormat: DatePattern | None = None
    rowTag: str | None = None
    recursiveFileLookup: bool = False

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, given: Any) -> Any:
        names = {name.lower(): name for name in cls.model_fields}
        return (
            {names.get(key.lower(), key): value for key, value in given.items()} if isinstance(given, dict) else given
        )


def add_read(branch: Branch, location: str, file: dict[str, Any], is_deep: bool, path: str) -> str:
    """Returns the folder that the files' names are below."""
    options = ReadOptions.parse(file)
    found = branch.places.files(location, options.stack or Stack(), is_deep, path)
    branch.add("read", {"connector": found.connector, "request": found.request, "file": options}, [])
    return found.folder


@actions.register("READ_FILES")
class ReadFiles(Action):
    location: str = Field(min_length=1)
    extension: Format | None = None
    spark_format: Format | None = None
    search_subdirs: bool = False
    schema_: SchemaText | None = Field(None, alias="schema")
    add_metadata_column: bool = True
    options: _ReaderOptions | None = None
    delta_load_options: SparkOnly = None

    @model_validator(mode="after")
    def _has_a_format(self) -> Self:
        if not self.extension and not self.spark_format:
            raise ValueError("Give extension or spark_format.")
        if self.options and (self.options.dateFormat or self.options.timestampFormat) and not self.schema_:
            raise ValueError("dateFormat and timestampFormat need a schema that names the columns of those types.")
        return self

    def add_to(self, branch: Branch) -> None:
        reader, format = self.options or _ReaderOptions(), self.spark_format or self.extension
        fields = dict(_leaves(parse_fields(self.schema_))) if self.schema_ else {}
        is_delimited, separator = format in ("csv", "tsv"), reader.sep or reader.delimiter
        file = {
            "separator": "\t" if separator == r"\t" else separator,
            "encoding": reader.encoding or reader.charset,
            "hasHeader": reader.header or not is_delimited,
            "sheet": reader.rowTag,
            "wholeObjects": True,
            "stack": {"extension": self.extension, "asLines": format == "txt"},
        }
        folder = add_read(branch, self.location, file, self.search_subdirs or reader.recursiveFileLookup, "location")
        cells: dict[str, Any] = {
            "numberedNames": "_c" if is_delimited and not reader.header else None,
            "namesByPlace" if is_delimited else "names": list(fields) or None,
            "shapes": {name: written(type) for name, type in fields.items() if has_struct(type)},
            "isNested": format in (*_NESTED, "jsonl"),
            "metadataFolder": folder if self.add_metadata_column else None,
        }
        if is_delimited:
            cells |= {"trimStart": reader.ignoreLeadingWhiteSpace, "trimEnd": reader.ignoreTrailingWhiteSpace}
        if reader.nullValue and (is_delimited or format == "xml"):
            cells["replacements"] = [(reader.nullValue, None)]
        branch.add("as_read", cells)
        if reader.inferSchema and not fields and (is_delimited or format == "xml"):
            branch.add("infer_types", {})
        typed = casts({name: written(type) for name, type in fields.items()})
        for name, type in fields.items():
            spelling = reader.dateFormat if type.this is Type.DATE else reader.timestampFormat
            if spelling and (function := {"date": "to_date", "timestamp": "to_timestamp"}.get(storage_for(type))):
                typed[name] = f"{function}({column_sql(name)}, {text_sql(spelling)})"
        branch.compute(typed)
