"""READ_EXCEL."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, model_validator

from pipelines.dialects.yaml.actions.base import Action, OneOrMore, actions, casts
from pipelines.dialects.yaml.actions.files import add_read
from pipelines.dialects.yaml.branch import Branch
from pipelines.dialects.yaml.outline import Text
from pipelines.dialects.yaml.table_definition import SparkOnly, TypeName
from pipelines.engine.sql.syntax import column_sql, text_sql

_PANDAS_TYPES = {"str": "string", "object": "string", "int": "bigint", "int64": "bigint", "int32": "int"}
_PANDAS_TYPES |= {"float64": "double", "float32": "float", "bool": "boolean", "datetime64[ns]": "timestamp"}
_PANDAS_NULLS = ["#N/A", "#NA", "<NA>", "N/A", "n/a", "NA", "NULL", "null", "NaN", "nan", "-NaN", "-nan", "None"]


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
    sheet_name: OneOrMore[NonNegativeInt | str] | None = Field(
        list[int | str]([0]), description="Null reads all sheets."
    )
    header: NonNegativeInt | None = Field(0, description="From 0. If it is not given, a title above it is passed over.")
    usecols: Annotated[
        list[NonNegativeInt] | list[str] | None, BeforeValidator(_column_places, json_schema_input_type=Any)
    ] = None
    nrows: NonNegativeInt | None = None
    true_values: OneOrMore[Text] | None = None
    false_values: OneOrMore[Text] | None = None
    na_values: OneOrMore[Text] | None = None
    keep_default_na: bool = Field(False, description="Takes NA, null and the like for empty.")
    parse_dates: list[str] | Literal[False] = False
    thousands: str | None = None
    load_as_strings: bool = Field(True, description="If not, types the columns whose cells all allow it.")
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
        places = [each for each in self.usecols or () if isinstance(each, int)]
        file = {
            "hasHeader": self.header is not None,
            "headerRow": self.header + 1 if self.header is not None and "header" in self.model_fields_set else None,
            "stack": {
                "extension": extension,
                "sheets": self.sheet_name or "all",
                "byPosition": True,
                "columns": places,
            },
        }
        location, option = (self.file, "file") if self.file else (self.path or "", "path")
        folder = add_read(branch, location, file, self.recursive and not self.file, option)
        empty = [*(self.na_values or ()), *(_PANDAS_NULLS if self.keep_default_na else ())]
        cells = {
            "numberedNames": "" if self.header is None else None,
            # Without a header, a column is named by its place.
            "useColumns": list(map(str, self.usecols))
            if self.usecols and (self.header is None or not places)
            else None,
            "replacements": [(text, None) for text in empty],
            "fillWith": self.fillna if isinstance(self.fillna, str) else None,
            "thousands": self.thousands,
            "mostRows": self.nrows,
            "sheetColumn": "sheet_name" if self.sheet_name_as_column else None,
            "metadataFolder": folder if self.add_metadata_column else None,
        }
        branch.add("as_read", cells)
        fillers = self.fillna if isinstance(self.fillna, dict) else {}
        branch.compute({name: f"coalesce({column_sql(name)}, {text_sql(text)})" for name, text in fillers.items()})
        self._add_types(branch)

    def _add_types(self, branch: Branch) -> None:
        types = dict.fromkeys(self.parse_dates or (), "timestamp") | (self.dtype or {})
        truths = dict.fromkeys(self.true_values or (), True) | dict.fromkeys(self.false_values or (), False)
        if truths or not self.load_as_strings:
            inferring = {"exclude": [*types, "sheet_name"], "truths": truths, "onlyTruths": self.load_as_strings}
            branch.add("infer_types", inferring)
        stated = [name for name, type in types.items() if type.lower() == "boolean"]
        if words := [{"column": name, "old": word, "new": str(truths[word])} for name in stated for word in truths]:
            branch.add("replace_values", {"replacements": words})
        branch.compute(casts(types))
