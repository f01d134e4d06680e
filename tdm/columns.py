"""A target data model as a document: its columns, their types and their checks."""

from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Self

import polars as pl
from pydantic import AfterValidator, ConfigDict, Field, model_validator

from config.core.column_values import Reference
from config.core.destinations import Identifier
from config.core.errors import Invalid
from config.core.options import Name, Options
from config.core.storage_types import Storage
from config.core.words import quoted
from tdm.checks import Check
from tdm.types.base import Cells, column_types

MAX_COLUMNS = 2000

TypeName = Annotated[str, AfterValidator(column_types.known)]


def _with_each_type(schema: dict[str, Any]) -> None:
    schema["anyOf"] = [
        {
            "title": kind.label,
            "type": "object",
            "properties": {
                "type": {"type": "string", "enum": [name]},
                **kind.options_model.model_json_schema()["properties"],
            },
        }
        for name, kind in column_types.items()
    ]


class Column(Check):
    """The options of its type, such as a category's `options`, stand beside these fields."""

    model_config = ConfigDict(extra="allow", json_schema_extra=_with_each_type)

    key: Identifier = Field(title="Key", description="The column's name in the destination.")
    label: Name | None = Field(None, title="Label", description="What people see. The key by default.")
    description: str | None = Field(None, max_length=2000, title="Description")
    type: TypeName = Field("string", title="Type")
    default: str | None = Field(
        None, title="Default", description="Goes into empty cells. Write numbers like 12.5 and dates like 2024-03-01."
    )
    unique: bool = Field(False, title="Unique")
    unique_with: list[Name] = Field([], title="Unique together with", description="Keys of other columns.")
    references: Reference | None = Field(None, description="Its cells name rows, whose ids are loaded. For staff.")
    checks: list[Check] = Field([], description="Further checks, each with its own message and level.")

    @model_validator(mode="before")
    @classmethod
    def _default_as_text(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(data.get("default"), bool | int | float):
            return data | {"default": str(data["default"]).lower()}
        return data

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        try:
            options = self.type_options
        except Invalid as error:
            raise ValueError(str(error)) from None
        if self.default is not None:
            default = Cells(pl.Series([self.default]), pl.Series([True]))
            for problem in column_types[self.type](options).convert(default).problems:
                if problem.rows.any():
                    raise ValueError(f"The default does not fit the column's type. {problem.message}")
        return self

    @cached_property
    def type_options(self) -> Options:
        return column_types[self.type].options_model.parse(self.model_extra)

    @property
    def title(self) -> str:
        return self.label or self.key

    @property
    def storage(self) -> Storage:
        return column_types[self.type].storage

    @property
    def all_checks(self) -> list[Check]:
        own = Check.model_construct(**{name: getattr(self, name) for name in Check.model_fields})
        return [check for check in (own, *self.checks) if check.has_rules]

    @property
    def needs_mapping(self) -> bool:
        return self.default is None and any(check.required and check.level == "error" for check in self.all_checks)

    @property
    def unique_key(self) -> list[str]:
        return [self.key, *self.unique_with] if self.unique or self.unique_with else []


def _consistent(columns: list[Column]) -> list[Column]:
    # SQLite, for one, does not tell "Name" from "name".
    uses = Counter(column.key.casefold() for column in columns)
    if repeated := [key for key, count in uses.items() if count > 1]:
        raise ValueError(f"More than one column has the key {quoted(repeated)}.")
    storages = {column.key: column.storage for column in columns}
    for column in columns:
        try:
            if unknown := [key for key in column.unique_with if key not in storages or key == column.key]:
                raise ValueError(f"There is no other column {quoted(unknown)}.")
            for check in column.all_checks:
                check.verify(column.key, storages)
        except ValueError as error:
            raise ValueError(f'Column "{column.key}": {error}') from None
    return columns


Columns = Annotated[list[Column], Field(min_length=1, max_length=MAX_COLUMNS), AfterValidator(_consistent)]


def type_for_storage(storage: Storage) -> str:
    """The plainest column type that is stored so."""
    return {Storage.TEXT: "string", Storage.TIMESTAMP: "datetime"}.get(storage, storage.value)


def unique_keys(columns: list[Column]) -> list[list[str]]:
    """Each distinct set of columns whose values may not repeat."""
    return list({frozenset(column.unique_key): column.unique_key for column in columns if column.unique_key}.values())
