"""What a step is. One instance serves one pass over a delivery."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import polars as pl

from config.core.errors import HeadraceError
from config.core.options import Options
from config.core.registry import Registry
from pipelines.engine.attempt import Attempt
from pipelines.engine.schema import Schema, require_columns

OptionsT = TypeVar("OptionsT", bound=Options)


class Step(ABC, Generic[OptionsT]):
    label: ClassVar[str]
    options_model: ClassVar[type[Options]] = Options
    input_counts: ClassVar[Container[int]] = (1,)
    awaits_other_inputs: ClassVar[bool] = False
    """The rows of its first input come only after the other inputs have ended."""
    only_consults_other_inputs: ClassVar[bool] = False
    """Their rows are no part of the delivery, and are not counted."""
    follows_a_load: ClassVar[bool] = False
    """It looks at what a load has done."""
    learns_columns = False
    """Its schema depends on the rows, and is known only after `finish`."""

    def __init__(self, name: str, options: OptionsT, inputs: Sequence["Step[Any]"], attempt: Attempt) -> None:
        self.name, self.options, self.inputs, self.attempt = name, options, inputs, attempt
        self.orders_columns: bool = bool(inputs) and all(each.orders_columns for each in inputs)
        """The pipeline, and no file, says in which order its columns stand."""
        self.schema: Schema = self.plan(dict(inputs[0].schema) if inputs else {})

    def plan(self, schema: Schema) -> Schema:
        """Get ready for rows of the first input's schema, and return that of the output."""
        return schema

    @abstractmethod
    def push(self, batch: pl.DataFrame) -> pl.DataFrame | None:
        """Take a batch, and return the rows that can go on now."""

    def take(self, place: int, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """For a step that tells its inputs apart, or makes several batches of one."""
        if (output := self.push(batch)) is not None:
            yield output

    def finish(self) -> Iterable[pl.DataFrame]:
        """The inputs have ended. A whole-set step gives up the rows that it held back."""
        return ()

    def publish(self) -> None:
        """The gate has passed, and the commit is next."""

    def require(self, schema: Schema, columns: Iterable[str]) -> None:
        require_columns(schema, columns, f'The step "{self.name}" needs it: map it, or add it to the file.')

    def require_whole_delivery(self) -> None:
        """For a step that makes or merges rows: some of what a rejected row belongs to may be loaded already."""
        self.attempt.combines_rows = True
        if self.attempt.environment.only_rows is not None:
            cause = f'The step "{self.name}" combines rows, so corrected rows cannot be loaded by themselves.'
            raise HeadraceError("needs_whole_delivery", cause, "Correct the file, and deliver all of it again.")


steps: Registry[type[Step[Any]]] = Registry("step", "pipelines.engine.steps")
