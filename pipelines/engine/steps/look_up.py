from collections.abc import Iterator

import polars as pl
from pydantic import Field as Option

from config.core.errors import ReviewNeeded
from config.core.frames import only
from config.core.options import Options
from config.core.sources import ROW
from config.core.words import quoted
from pipelines.engine.pairing import KeyPair, OtherTable
from pipelines.engine.schema import REJECTED, Field, Schema, SourceName, no_rows, renamed
from pipelines.engine.steps.base import Step, steps
from pipelines.engine.steps.map import find_columns
from tdm.types.base import Problem


class LookUpOptions(Options):
    keys: list[KeyPair] = Option(min_length=1)
    fields: dict[SourceName, SourceName] | None = None
    """New column: column of the other table. By default, all but its keys, under their own names."""


@steps.register("look_up")
class LookUp(Step[LookUpOptions]):
    """A left join that never multiplies rows. The second input is only consulted, and its rows are not counted."""

    label = "Look up"
    options_model = LookUpOptions
    input_counts = (2,)
    awaits_other_inputs = only_consults_other_inputs = True

    def plan(self, schema: Schema) -> Schema:
        other, given = self.inputs[1].schema, self.options.fields
        own = find_columns([key.left for key in self.options.keys], schema)
        theirs = find_columns([*(key.right for key in self.options.keys), *(given or {}).values()], other)
        self._keys = [KeyPair(left=own[key.left], right=theirs[key.right]) for key in self.options.keys]
        rest = {name: name for name in other if name not in theirs.values()}
        self._fields = rest if given is None else {target: theirs[source] for target, source in given.items()}
        if clashes := [name for name in self._fields if name in schema]:
            cause = f'The step "{self.name}" would write over the column {quoted(clashes)}.'
            raise ReviewNeeded("column_clash", cause, "Name the fields to look up, or map that column to another name.")
        self._other = OtherTable(self._keys, schema, other, self._kept(no_rows(other)), self.attempt.environment.folder)
        return schema | {target: Field(other[source].storage) for target, source in self._fields.items()}

    def take(self, place: int, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        if place == 0:
            yield from super().take(place, batch)
        elif batch[REJECTED].any():
            row = batch[ROW].filter(batch[REJECTED])[0]
            cause = f'Row {row} of the table that "{self.name}" looks up is malformed or has a bad cell.'
            raise ReviewNeeded("bad_look_up_table", cause, "Correct that table, and run the delivery again.")
        else:
            self._other.add(batch, self._kept(batch))

    def push(self, batch: pl.DataFrame) -> pl.DataFrame | None:
        # A child execution's own rows never share a batch with the others.
        rows = self._other.worth_pairing(batch) if self.attempt.environment.only_rows is None else batch
        return None if rows is None else self._completed(rows)

    def finish(self) -> Iterator[pl.DataFrame]:
        if (rows := self._other.worth_pairing(None)) is not None:
            yield self._completed(rows)

    def _kept(self, batch: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(renamed(batch, self._fields) | {ROW: batch[ROW]})

    def _completed(self, batch: pl.DataFrame) -> pl.DataFrame:
        places, counts = self._other.matches(batch)
        problem = Problem(counts > 1, "Several rows of the table that is looked up have this key.")
        batch = self.attempt.flag(batch, self._keys[0].left, self.schema[self._keys[0].left], [problem])
        found = self._other.blocks.rows(only(counts == 1, places)).drop(ROW)
        return batch.with_columns(
            values if values.name in self._fields else values.fill_null(False) for values in found
        )
