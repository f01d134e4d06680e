"""The actions that work on each row by itself."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from sqlglot import exp

from pipelines.dialects.yaml.actions.base import Action, Columns, actions, casts, faults_at
from pipelines.dialects.yaml.actions.files import DatePattern
from pipelines.dialects.yaml.branch import Branch
from pipelines.dialects.yaml.outline import Text, YamlOptions
from pipelines.dialects.yaml.statements import Statement
from pipelines.dialects.yaml.table_definition import TypeName
from pipelines.engine.schema import SourceName
from pipelines.engine.sql.expression import verified
from pipelines.engine.sql.syntax import column_sql, parse, text_sql
from tdm.checks import Pattern

SqlText = Annotated[Text, Field(min_length=1), AfterValidator(lambda text: verified(text))]


@actions.register("TRANSFORM_FILTER")
class Filter(Action):
    condition: SqlText

    def add_to(self, branch: Branch) -> None:
        branch.add("where", {"condition": self.condition})


@actions.register("TRANSFORM_SELECT_COLUMNS")
class Select(Action):
    include_columns: Columns | None = None
    exclude_columns: Columns | None = None
    raise_on_non_existing_columns: bool = True

    @model_validator(mode="after")
    def _includes_or_excludes(self) -> Self:
        self.exactly_one_of("include_columns", "exclude_columns")
        return self

    def add_to(self, branch: Branch) -> None:
        included = [{"column": name} for name in self.include_columns or ()]
        chosen = {"include": included} if included else {"exclude": self.exclude_columns}
        branch.add("select_columns", chosen | {"missingIsFine": not self.raise_on_non_existing_columns})


@actions.register("TRANSFORM_RENAME_COLUMNS")
class Rename(Action):
    columns: dict[SourceName, SourceName] = Field(min_length=1)

    def add_to(self, branch: Branch) -> None:
        pairs = [{"column": old, "name": new} for old, new in self.columns.items()]
        branch.add("select_columns", {"rename": pairs, "missingIsFine": True})


@actions.register("TRANSFORM_CLEAN_COLUMN_NAMES")
class CleanNames(Action):
    def add_to(self, branch: Branch) -> None:
        branch.add("select_columns", {"cleanNames": True})


@actions.register("TRANSFORM_CHANGE_DATATYPE")
class ChangeTypes(Action):
    columns: dict[SourceName, TypeName] = Field(min_length=1)

    def add_to(self, branch: Branch) -> None:
        branch.compute(casts(self.columns))


def _verified_unless_windowed(text: str) -> str:
    return text if parse(text).find(exp.Window) else verified(text)


@actions.register("TRANSFORM_WITH_COLUMN")
class WithColumn(Action):
    columns: dict[SourceName, Annotated[Text, AfterValidator(_verified_unless_windowed)]] = Field(min_length=1)

    def add_to(self, branch: Branch) -> None:
        if not any(parse(text).find(exp.Window) for text in self.columns.values()):
            branch.compute(self.columns)
            return
        for name, text in self.columns.items():
            with faults_at(f"columns.{name}"):
                Statement(branch).add_column(name, parse(text))


def _joined(columns: list[str], separator: str | None) -> str:
    listed = ", ".join(map(column_sql, columns))
    return f"concat_ws({text_sql(separator)}, {listed})" if separator else f"concat({listed})"


@actions.register("TRANSFORM_CONCAT_COLUMNS")
class Concatenate(Action):
    name: SourceName
    columns: Columns
    separator: Text | None = None

    def add_to(self, branch: Branch) -> None:
        branch.compute({self.name: _joined(self.columns, self.separator)})


@actions.register("TRANSFORM_REPLACE_VALUES")
class ReplaceValues(Action):
    replace: dict[SourceName, dict[str, str | bool | int | float | None]] = Field(min_length=1)

    def add_to(self, branch: Branch) -> None:
        replacements = [
            # Spark takes an old and a new value of one type, so the new one tells whether they are text.
            {
                "column": column,
                "old": old,
                "new": str(new).lower() if isinstance(new, bool | int | float) else new,
                "anySpelling": not isinstance(new, str),
            }
            for column, values in self.replace.items()
            for old, new in values.items()
        ]
        branch.add("replace_values", {"replacements": replacements})


class _Extraction(YamlOptions):
    pattern: Pattern | None = None
    extract_column_name: SourceName | None = None
    keep_original_column: bool = True
    replace_by: Text | None = None
    match_info_column_name: SourceName | None = None

    def extract(self, branch: Branch, source: str) -> None:
        target, cell = self.extract_column_name or f"{source}_extracted", column_sql(source)
        pattern = text_sql(self.pattern or "")
        branch.compute({target: f"regexp_extract({cell}, {pattern}, 0)"})
        if self.replace_by:
            branch.compute({source: f"regexp_replace({cell}, {pattern}, {text_sql(self.replace_by)})"})
        if self.match_info_column_name:
            branch.compute({self.match_info_column_name: f"coalesce({column_sql(target)} != '', false)"})
        if not self.keep_original_column and target != source:
            branch.add("select_columns", {"exclude": [source]})


@actions.register("TRANSFORM_REGEX_EXTRACT")
class Extract(_Extraction, Action):
    source_column_name: SourceName | None = None
    extract_columns: dict[SourceName, _Extraction] | None = None

    @property
    def _extractions(self) -> dict[str, _Extraction]:
        return {self.source_column_name: self} if self.source_column_name else self.extract_columns or {}

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self._extractions or not all(each.pattern for each in self._extractions.values()):
            raise ValueError("Give source_column_name and pattern, or extract_columns with a pattern for each.")
        return self

    def add_to(self, branch: Branch) -> None:
        for source, extraction in self._extractions.items():
            extraction.extract(branch, source)


_TO_TIMESTAMP = {"unixtime": "timestamp_seconds", "unixtime_ms": "timestamp_millis"}
_FROM_TIMESTAMP = {"timestamp": "timestamp", "unixtime": "unix_timestamp", "date": "to_date"}


@actions.register("TRANSFORM_CONVERT_TIMESTAMP")
class ConvertTimestamp(Action):
    columns: Columns
    source_format: Literal["string", "date", "unixtime", "unixtime_ms", "timestamp"]
    target_format: Literal["timestamp", "unixtime", "date"] | DatePattern

    def add_to(self, branch: Branch) -> None:
        def converted(column: str) -> str:
            time = f"{_TO_TIMESTAMP.get(self.source_format, 'timestamp')}({column_sql(column)})"
            function = _FROM_TIMESTAMP.get(self.target_format)
            return f"{function}({time})" if function else f"date_format({time}, {text_sql(self.target_format)})"

        branch.compute({column: converted(column) for column in self.columns})


class _Hash(YamlOptions):
    columns: Columns
    algorithm: Annotated[
        Literal["md5", "sha1", "sha2", "crc32", "xxhash64", "hash"], BeforeValidator(lambda name: str(name).lower())
    ]
    bits: Annotated[Literal[224, 256, 384, 512], BeforeValidator(lambda bits: int(str(bits)))] | None = None

    @model_validator(mode="after")
    def _is_portable(self) -> Self:
        if self.algorithm == "hash":
            raise ValueError('Only Spark can honour the algorithm "hash". Choose another, such as xxhash64.')
        if (self.algorithm == "sha2") != (self.bits is not None):
            raise ValueError("sha2 needs bits, and no other algorithm takes them.")
        return self

    @property
    def sql(self) -> str:
        return f"string({self.algorithm}({_joined(self.columns, '||')}{f', {self.bits}' if self.bits else ''}))"


@actions.register("TRANSFORM_HASH_COLUMNS")
class HashColumns(Action):
    hash_config: dict[SourceName, _Hash] = Field(min_length=1)

    def add_to(self, branch: Branch) -> None:
        branch.compute({name: each.sql for name, each in self.hash_config.items()})
