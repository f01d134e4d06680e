import polars as pl

from config.core.words import quoted
from pipelines.engine.schema import REJECTED
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.deduplicate import Deduplicate
from tdm.types.base import Problem


@steps.register("unique")
class Unique(Deduplicate):
    """Among good rows, rejects those whose key came before."""

    label = "Check uniqueness"

    def set_aside(self, repeats: pl.DataFrame) -> None:
        column, *others = keys = self.options.keys
        message = f"An earlier row has the same {quoted(keys) if others else 'value'}, which must be unique."
        self.attempt.good_rows(
            self.attempt.flag(repeats, column, self.schema[column], [Problem(~repeats[REJECTED], message)])
        )
