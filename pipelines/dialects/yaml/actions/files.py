"""READ_FILES and READ_EXCEL."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, model_validator

from connectors.formats.base import ReadOptions, Stack
from pipelines.dialects.yaml.actions.base import Action, OneOrMore, actions, casts
from pipelines.dialects.yaml.branch import Branch
from pipelines.dialects.yaml.outline import Text, YamlOptions
from pipelines.dialects.yaml.table_definition import SparkOnly, TypeName
from pipelines.engine.sql.moments import pattern
from pipelines.engine.sql.syntax import column_sql, parse_fields, text_sql, written
from pipelines.engine.sql.types import Type, storage_for

_NESTED = ("json", "parquet", "xml")
_PANDAS_TYPES = {"str": "string", "object": "string", "int": "bigint", "int64": "bigint", "int32": "int"}
_PANDAS_TYPES |= {"float64": "double", "float32": "float", "bool": "boolean", "datetime64[ns]": "timestamp"}
_PANDAS_NULLS = ["#N/A", "#NA", "<NA>", "N/A", "n/a", "NA", "NULL", "null", "NaN", "nan", "-NaN", "-nan", "None"]


def _known_schema(schema: str) -> str:
    for _, type in parse_fields(schema):
        storage_for(type)
    return schema


def _known_pattern(text: str) -> str:
    pattern(text)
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
    inferSchema: bool = Field(
        False, description="Cells stay text, and are read as numbers where they are used as such."
    )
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


def _read(branch: Branch, location: str, file: dict[str, Any], is_deep: bool, path: str) -> str:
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
        return self

    def add_to(self, branch: Branch) -> None:
        reader, format = self.options or _ReaderOptions(), self.spark_format or self.extension
        fields = dict(parse_fields(self.schema_)) if self.schema_ else {}
        is_delimited, separator = format in ("csv", "tsv"), reader.sep or reader.delimiter
        file = {
            "separator": "\t" if separator == r"\t" else separator,
            "encoding": reader.encoding or reader.charset,
            "hasHeader": reader.header or not is_delimited,
            "sheet": reader.rowTag,
            "stack": {"extension": self.extension, "asLines": format == "txt"},
        }
        folder = _read(branch, self.location, file, self.search_subdirs or reader.recursiveFileLookup, "location")
        cells = {
            "numberedNames": "_c" if is_delimited and not reader.header else None,
            "namesByPlace" if is_delimited else "names": list(fields) or None,
            "isNested": format in (*_NESTED, "jsonl"),
            "trimStart": reader.ignoreLeadingWhiteSpace,
            "trimEnd": reader.ignoreTrailingWhiteSpace,
            "replacements": [(reader.nullValue, None)] if reader.nullValue else [],
            "metadataFolder": folder if self.add_metadata_column else None,
        }
        branch.add("as_read", cells)
        typed = casts({name: written(type) for name, type in fields.items() if type.this is not Type.STRUCT})
        for name, type in fields.items():
            spelling = reader.dateFormat if type.this is Type.DATE else reader.timestampFormat
            if spelling and (function := {"date": "to_date", "timestamp": "to_timestamp"}.get(storage_for(type))):
                typed[name] = f"{function}({column_sql(name)}, {text_sql(spelling)})"
        branch.compute(typed)


def _column_places(given: Any) -> Any:
    """From letters, such as A:C,F."""
    if not isinstance(given, str):
        return given
    from openpyxl.utils import column_index_from_string

    spans = [re.split(" *: *", span.strip().upper()) for span in given.split(",")]
    return [
        place - 1
        for span in spans
        for place in range(column_index_from_string(span[0]), column_index_from_string(span[-1]) + 1)
    ]


def _pandas_only(value: Any) -> Any:
    if value is not None and value is not False:
        raise ValueError("Only pandas can honour this option. Leave it out.")
    return value


_PandasOnly = Annotated[Any, AfterValidator(_pandas_only)]
_PandasType = Annotated[TypeName, BeforeValidator(lambda name: _PANDAS_TYPES.get(str(name).lower(), name))]


@actions.register("READ_EXCEL")
class ReadExcel(Action):
    file: str | None = None
    path: str | None = None
    extension: str = "xlsx"
    recursive: bool = False
    sheet_name: OneOrMore[NonNegativeInt | str] | None = Field([0], description="Null reads all sheets.")
    header: NonNegativeInt | None = Field(0, description="From 0. If it is not given, a title above it is passed over.")
    usecols: Annotated[
        list[NonNegativeInt | str] | None, BeforeValidator(_column_places, json_schema_input_type=Any)
    ] = None
    nrows: NonNegativeInt | None = None
    true_values: OneOrMore[Text] | None = None
    false_values: OneOrMore[Text] | None = None
    na_values: OneOrMore[Text] | None = None
    keep_default_na: bool = Field(False, description="Takes NA, null and the like for empty.")
    parse_dates: list[str] | Literal[False] = False
    thousands: str | None = None
    load_as_strings: bool = Field(True, description="Cells are always read as text.")
    add_metadata_column: bool = True
    dtype: dict[str, _PandasType] | None = None
    fillna: dict[str, Text] | Text | None = None
    sheet_name_as_column: bool = False
    index_col: _PandasOnly = None
    include_index: _PandasOnly = None
    date_parser: _PandasOnly = None
    options: SparkOnly = None

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        self.exactly_one_of("file", "path")
        return self

    def add_to(self, branch: Branch) -> None:
        extension = None if self.file else self.extension.lstrip(".")
        file = {
            "hasHeader": self.header is not None,
            "headerRow": self.header + 1 if self.header is not None and "header" in self.model_fields_set else None,
            "stack": {"extension": extension, "sheets": self.sheet_name or "all", "byPosition": True},
        }
        location, option = (self.file, "file") if self.file else (self.path or "", "path")
        folder = _read(branch, location, file, self.recursive and not self.file, option)
        empty = [*(self.na_values or ()), *(_PANDAS_NULLS if self.keep_default_na else ())]
        meanings = [(self.true_values, "true"), (self.false_values, "false"), (empty, None)]
        cells = {
            "numberedNames": "" if self.header is None else None,
            "useColumns": self.usecols,
            "replacements": [(old, new) for values, new in meanings for old in values or ()],
            "fillWith": self.fillna if isinstance(self.fillna, str) else None,
            "thousands": self.thousands,
            "mostRows": self.nrows,
            "sheetColumn": "sheet_name" if self.sheet_name_as_column else None,
            "metadataFolder": folder if self.add_metadata_column else None,
        }
        branch.add("as_read", cells)
        fillers = self.fillna if isinstance(self.fillna, dict) else {}
        branch.compute({name: f"coalesce({column_sql(name)}, {text_sql(text)})" for name, text in fillers.items()})
        branch.compute(casts(dict.fromkeys(self.parse_dates or (), "timestamp") | (self.dtype or {})))
