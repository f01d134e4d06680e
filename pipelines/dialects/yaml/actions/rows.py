"""The actions that combine rows, or make them."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from config.core.errors import Invalid
from config.core.storage_types import Storage
from pipelines.dialects.yaml.actions.base import Action, Columns, OneOrMore, StepReference, actions, casts, faults_at
from pipelines.dialects.yaml.branch import Branch
from pipelines.dialects.yaml.outline import REFERENCE
from pipelines.dialects.yaml.statements import Statement
from pipelines.engine.schema import SourceName
from pipelines.engine.sql.expression import Sql
from pipelines.engine.sql.syntax import column_sql, parse_fields, parse_struct, written
from pipelines.engine.sql.types import storage_for

_JOINS = {"outer": "full", "fullouter": "full", "leftouter": "left", "rightouter": "right"}
_JOINS |= {"leftsemi": "semi", "leftanti": "anti"}
_Lower = BeforeValidator(lambda word: str(word).lower())


def _join_kind(how: Any) -> str:
    return _JOINS.get(name := str(how).lower().replace("_", ""), name)


@actions.register("TRANSFORM_UNION")
class Union(Action):
    union_data: OneOrMore[StepReference]

    def add_to(self, branch: Branch) -> None:
        branch.add("union", {"by": "position"}, [branch.input, *map(branch.rows_of, self.union_data)])


@actions.register("TRANSFORM_JOIN")
class Join(Action):
    joined_data: StepReference
    join_on: dict[SourceName, SourceName] | Columns | None = None
    join_condition: Sql | None = None
    how: Annotated[
        Literal["inner", "cross", "full", "left", "right", "semi", "anti"],
        BeforeValidator(_join_kind, json_schema_input_type=str),
    ] = "inner"

    @model_validator(mode="after")
    def _says_what_matches(self) -> Self:
        if self.how != "cross":
            self.exactly_one_of("join_on", "join_condition")
        return self

    def add_to(self, branch: Branch) -> None:
        on = self.join_on or []
        pairs = on if isinstance(on, dict) else {name: name for name in on}
        keys = [{"left": left, "right": right} for left, right in pairs.items()]
        options = {"how": self.how, "keys": keys, "mergeKeys": isinstance(on, list), "condition": self.join_condition}
        branch.add("join_tables", options, [branch.input, branch.rows_of(self.joined_data)])


@actions.register("TRANSFORM_DISTINCT")
class Distinct(Action):
    subset: Columns | None = None

    def add_to(self, branch: Branch) -> None:
        branch.add("distinct", {"columns": self.subset})


@actions.register("TRANSFORM_DEDUPLICATION")
class Deduplicate(Action):
    key_columns: Columns
    order_by_columns: Columns
    descending: bool = True

    @model_validator(mode="after")
    def _lists_differ(self) -> Self:
        if set(self.key_columns) & set(self.order_by_columns):
            raise ValueError("A column cannot be in both key_columns and order_by_columns.")
        return self

    def add_to(self, branch: Branch) -> None:
        branch.add(
            "keep_best", {"keys": self.key_columns, "orderBy": self.order_by_columns, "descending": self.descending}
        )


@actions.register("TRANSFORM_GROUP_AGGREGATE")
class Group(Action):
    grouping_columns: Columns
    aggregations: dict[SourceName, OneOrMore[Annotated[Literal["avg", "mean", "min", "max", "sum", "count"], _Lower]]]

    def add_to(self, branch: Branch) -> None:
        aggregates = [
            {"name": f"{name}_{column}", "function": "avg" if name == "mean" else name, "column": column}
            for column, names in self.aggregations.items()
            for name in names
        ]
        branch.add("group", {"keys": self.grouping_columns, "aggregates": aggregates})


@actions.register("TRANSFORM_JSON_NORMALIZE")
class Normalize(Action):
    exclude_columns: list[SourceName] | None = None

    def add_to(self, branch: Branch) -> None:
        branch.add("flatten", {"exclude": self.exclude_columns or []})


@actions.register("TRANSFORM_DECODE")
class Decode(Action):
    column: SourceName
    input_format: Annotated[Literal["base64", "json"], _Lower]
    schema_: str | None = Field(None, alias="schema")

    def add_to(self, branch: Branch) -> None:
        with faults_at("schema"):
            if self.input_format == "base64":
                branch.compute({self.column: f"unbase64({column_sql(self.column)})"})
                branch.compute(casts({self.column: self.schema_} if self.schema_ else {}))
                return
            fields = dict(parse_fields(self.schema_)) if self.schema_ else {}
            typed = {name: written(type) for name, type in fields.items() if storage_for(type) is not Storage.TEXT}
            shape = written(parse_struct(self.schema_)) if self.schema_ else None
        branch.add("decode_json", {"column": self.column, "fields": list(fields) or None, "shape": shape})
        branch.compute(casts(typed))


@actions.register("TRANSFORM_SQL")
class RunSql(Action):
    """Further options fill the {name} slots. One that refers to a step is a table."""

    model_config = ConfigDict(extra="allow")

    sql_statement: str

    def add_to(self, branch: Branch) -> None:
        slots, tables = {"DATA_FRAME": "`{DATA_FRAME}`"}, {"{DATA_FRAME}": branch.input}
        for name, value in (self.model_extra or {}).items():
            if f"{{{name}}}" not in self.sql_statement:
                raise Invalid.at(name, f"The statement has no slot {{{name}}} for this option.")
            if reference := REFERENCE.fullmatch(str(value).strip()):
                tables[f"{{{name}}}"] = branch.rows_of(reference[1])
            slots[name] = f"`{{{name}}}`" if reference else str(value)

        def filled(slot: re.Match[str]) -> str:
            if slot[1] and slot[1] not in slots:
                raise ValueError(f"No option fills the slot {slot[0]}.")
            return slots[slot[1]] if slot[1] else slot[0][0]

        with faults_at("sql_statement"):
            Statement(branch).add(re.sub(r"\{\{|\}\}|\{([A-Za-z_]\w*)\}", filled, self.sql_statement), tables)
