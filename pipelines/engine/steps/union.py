import polars as pl

from config.core.errors import HeadraceError
from config.core.options import Options
from pipelines.engine.schema import Field, Schema
from pipelines.engine.steps.base import Step, steps


@steps.register("union")
class Union(Step[Options]):
    """The rows of all inputs, which must have the same columns."""

    label = "Append"
    input_counts = range(2, 1000)

    def plan(self, schema: Schema) -> Schema:
        layouts = [{name: field.storage for name, field in step.schema.items()} for step in self.inputs]
        if any(layout != layouts[0] for layout in layouts):
            cause = f'The inputs of "{self.name}" differ in their columns or types.'
            raise HeadraceError("inputs_differ", cause, "Map and convert them alike before that step.")
        return {
            name: Field(
                field.storage,
                {file: source for step in self.inputs for file, source in step.schema[name].origins.items()},
            )
            for name, field in schema.items()
        }

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        return batch
