"""What the steps share that evaluate Spark SQL."""

from collections.abc import Iterable

import polars as pl

from config.core.storage_types import Storage
from pipelines.engine.fates import Fate
from pipelines.engine.schema import REJECTED, WORKING_PREFIX, Field, Schema, missing_columns, partner_columns
from pipelines.engine.sql.casts import cast, whole_numbers
from pipelines.engine.sql.expression import Failure, resolved
from pipelines.engine.sql.ordering import unordered
from pipelines.engine.steps.base import OptionsT, Step


class SqlStep(Step[OptionsT]):
    def found(self, schema: Schema, names: Iterable[str]) -> list[str]:
        """Letter case makes no difference, and `left.` or `right.` may stand before a name."""
        places = [(name, resolved(name.split("."), schema)) for name in names]
        if missing := [name for name, place in places if not place or place[1]]:
            raise missing_columns(missing, list(schema), f'The step "{self.name}" needs it.')
        return [place[0] for _, place in places if place]

    def blame(self, batch: pl.DataFrame, schema: Schema, failures: Iterable[Failure], target: str = "") -> pl.DataFrame:
        """A cell that a join brought from a right row is reported in that row, and both rows are rejected."""
        for column, problem in failures:
            field = schema[column] if column else Field()
            names = (target, column, *field.origins.values())
            shown = next((name for name in names if name and not name.startswith(WORKING_PREFIX)), None)
            partner = partner_columns(field.partner) if field.partner else {}
            if partner and all(name in batch for name in partner.values()):
                theirs = batch.select(*(pl.coalesce(other, own).alias(own) for own, other in partner.items()), REJECTED)
                self.attempt.flag(theirs, shown, field, [problem])
                self.attempt.fates.mark(batch.filter(problem.rows), Fate.REJECTED)
                batch = batch.with_columns(batch[REJECTED] | problem.rows.fill_null(False))
            else:
                batch = self.attempt.flag(batch, shown, field, [problem])
        return batch

    def orderable(self, batch: pl.DataFrame, schema: Schema, columns: Iterable[str]) -> pl.DataFrame:
        return self.blame(batch, schema, [(name, problem) for name in columns for problem in unordered(batch[name])])

    def numbers(self, batch: pl.DataFrame, schema: Schema, column: str) -> tuple[pl.DataFrame, pl.Series]:
        values = batch[column]
        if values.dtype.is_numeric():
            return batch, values
        if values.dtype == pl.String and (whole := whole_numbers(values)) is not None:
            return batch, whole
        converted = cast(values, Storage.DECIMAL)
        return self.blame(batch, schema, [(column, problem) for problem in converted.problems]), converted.values
