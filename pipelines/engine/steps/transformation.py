"""What the steps share that rewrite the text of one column."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar, TypeVar

import polars as pl
from pydantic import Field

from config.core.frames import empty_as_null, with_columns
from config.core.options import Options
from config.core.sources import native_mask
from config.core.storage_types import Storage
from pipelines.engine.schema import Schema, any_of, as_arrived, cells_of, edited_mask, edited_of
from pipelines.engine.steps.base import Step
from tdm.types.base import Problem

ShortText = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]


class Settings(Options):
    """What a person fills in for a transformation."""

    @property
    def file_columns(self) -> list[str]:
        """Those that it reads besides its own. A map step must keep each under the name `as_arrived`."""
        return []


class ColumnOptions(Settings):
    column: str


@dataclass(frozen=True)
class Rewritten:
    text: pl.Series
    problems: list[Problem] = field(default_factory=list)
    native: pl.Series | None = None
    """By default, the native cells that kept their text."""
    edited: pl.Series | None = None
    """Further cells whose text came from a person rather than from the file."""


OptionsT = TypeVar("OptionsT", bound=ColumnOptions)


class Transformation(Step[OptionsT]):
    settings_model: ClassVar[type[Settings]] = Settings
    """Its options without the column."""
    needs_source: ClassVar[bool] = True

    @abstractmethod
    def rewrite(self, text: pl.Series, batch: pl.DataFrame) -> Rewritten: ...

    def plan(self, schema: Schema) -> Schema:
        column, others = self.options.column, [as_arrived(name) for name in self.options.file_columns]
        self.require(schema, [column, *others])
        origins = next(filter(None, (schema[name].origins for name in (column, *others))), schema[column].origins)
        return schema | {column: replace(schema[column], storage=Storage.TEXT, origins=origins)}

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        column = self.options.column
        before = cells_of(batch, column)
        after = self.rewrite(before.text, batch)
        native = after.native
        changed = [empty_as_null(after.text).alias(column)]
        if native is None and before.native is not None:
            native = (before.native & (after.text == before.text)).fill_null(False)
        if native is not None:
            changed.append(native.alias(native_mask(column)))
        read = (column, *map(as_arrived, self.options.file_columns))
        if (edited := any_of([after.edited, *(edited_of(batch, name) for name in read)])) is not None:
            changed.append(edited.alias(edited_mask(column)))
        return self.attempt.flag(with_columns(batch, changed), column, self.schema[column], after.problems)
