"""What a step is. One instance serves one pass over a delivery."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import polars as pl

from config.core.options import Options
from config.core.registry import Registry
from pipelines.engine.attempt import Attempt
from pipelines.engine.schema import Schema, require_columns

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


steps: Registry[type[Step[Any]]] = Registry("step", "pipelines.engine.steps")
