import polars as pl

from config.core.options import Options
from config.core.storage_types import Storage
from pipelines.engine.fates import Fate
from pipelines.engine.schema import IDENTITY, REJECTED, Schema
from pipelines.engine.sql.expression import Expression, Sql
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.sql_step import SqlStep


class WhereOptions(Options):
    condition: Sql


@steps.register("where")
class Where(SqlStep[WhereOptions]):
    """Keeps the rows for which the condition is true. A row that cannot be judged is rejected, never left out."""

    label = "Filter by SQL"
    options_model = WhereOptions

    def plan(self, schema: Schema) -> Schema:
        now = self.attempt.environment.now
        self._condition = Expression(self.options.condition, schema, self.name, now, Storage.BOOLEAN)
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        holds, failures = self._condition.evaluate(batch)
        batch = self.blame(batch, self.schema, failures)
        kept = holds.fill_null(False) | batch[REJECTED]
        self.attempt.fates.drop(batch.select(IDENTITY).filter(~kept), Fate.FILTERED, self.name)
        return batch.filter(kept)
