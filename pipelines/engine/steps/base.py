"""What a step is. One instance serves one pass over a delivery."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Generic, TypeVar

import polars as pl

from config.core.options import Options
from config.core.registry import Registry
from config.core.sources import native_mask
from config.core.storage_types import Storage
from pipelines.engine.attempt import Attempt
from pipelines.engine.schema import Schema, cells_of, require_columns
from tdm.types.base import Problem

OptionsT = TypeVar("OptionsT", bound=Options)


class Step(ABC, Generic[OptionsT]):
    label: ClassVar[str]
    options_model: ClassVar[type[Options]] = Options
    input_counts: ClassVar[Container[int]] = (1,)

    def __init__(self, name: str, options: OptionsT, inputs: Sequence["Step[Any]"], attempt: Attempt) -> None:
        self.name, self.options, self.inputs, self.attempt = name, options, inputs, attempt
        self.schema: Schema = self.plan(dict(inputs[0].schema) if inputs else {})

    def plan(self, schema: Schema) -> Schema:
        """Get ready for rows of the first input's schema, and return that of the output."""
        return schema

    @abstractmethod
    def push(self, batch: pl.DataFrame) -> pl.DataFrame | None:
        """Take a batch, and return the rows that can go on now."""

    def finish(self) -> Iterable[pl.DataFrame]:
        """The inputs have ended. A whole-set step gives up the rows that it held back."""
        return ()

    def publish(self) -> None:
        """The gate has passed, and the commit is next."""

    def require(self, schema: Schema, columns: Iterable[str]) -> None:
        require_columns(schema, columns, f'The step "{self.name}" needs it: map it, or add it to the file.')


class ColumnOptions(Options):
    column: str


TextOptionsT = TypeVar("TextOptionsT", bound=ColumnOptions)


class TextStep(Step[TextOptionsT]):
    """Rewrites the text of one column."""

    @abstractmethod
    def rewrite(self, text: pl.Series) -> pl.Series: ...

    def problems(self, text: pl.Series) -> list[Problem]:
        return []

    def plan(self, schema: Schema) -> Schema:
        column = self.options.column
        self.require(schema, [column])
        return schema | {column: replace(schema[column], storage=Storage.TEXT)}

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        column = self.options.column
        cells = cells_of(batch, column)
        text = self.rewrite(cells.text)
        changed = [text.alias(column)]
        if cells.native is not None:
            changed.append((cells.native & (text == cells.text)).fill_null(False).alias(native_mask(column)))
        return self.attempt.flag(batch.with_columns(changed), column, self.schema[column], self.problems(text))


def empty_as_null(text: pl.Series) -> pl.Series:
    empty = text == ""
    return text.set(empty, None) if empty.any() else text


steps: Registry[type[Step[Any]]] = Registry("step", "pipelines.engine.steps")
