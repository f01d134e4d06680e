import polars as pl
from pydantic import Field

from pipelines.engine.formulas.formula import Expression, Formula, file_columns_in
from pipelines.engine.formulas.values import Text
from pipelines.engine.schema import Schema, as_arrived
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.transformation import ColumnOptions, Rewritten, Settings, Transformation


class Calculation(Settings):
    expression: Expression = Field(
        title="Formula",
        description='One SQL expression, such as "Qty" * "Price". The word value stands for this column\'s text.',
    )

    @property
    def file_columns(self) -> list[str]:
        return file_columns_in(self.expression)


class FormulaOptions(Calculation, ColumnOptions):
    pass


@steps.register("formula")
class Calculate(Transformation[FormulaOptions]):
    label = "Formula"
    settings_model, options_model = Calculation, FormulaOptions
    needs_source = False

    def plan(self, schema: Schema) -> Schema:
        column = self.options.column
        self._formula = Formula(self.options.expression, self.attempt.spellings, self.name, column)
        self._names = {name: column if name is None else as_arrived(name) for name in self._formula.columns}
        return super().plan(schema)

    def rewrite(self, text: pl.Series, batch: pl.DataFrame) -> Rewritten:
        result, self._failures = self._formula.evaluate(Text, batch, self._names)
        return Rewritten(result.text, native=result.native)

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch, column = super().push(batch), self.options.column
        for failure in self._failures:
            # It is reported with the file's cell that made the formula fail, which is the one to correct.
            cause = self._names[failure.columns[0]] if failure.columns else column
            batch = self.attempt.flag(batch, column, self.schema[cause], [failure.problem])
        return batch
