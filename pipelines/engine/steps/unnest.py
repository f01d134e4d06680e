from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import msgspec
import polars as pl

from config.core.errors import ReviewNeeded
from config.core.options import Options
from config.core.storage_types import Storage
from connectors.formats.limits import MAX_NESTING_DEPTH
from connectors.formats.names import tidy_name
from pipelines.engine import nested
from pipelines.engine.fates import Fate
from pipelines.engine.schema import IDENTITY, Field, Schema, SourceName, projected, with_values
from pipelines.engine.spool import Spool
from pipelines.engine.sql.casts import cast
from pipelines.engine.sql.json_keys import may_hold_json
from pipelines.engine.sql.shapes import Shape, shaped
from pipelines.engine.steps.base import OptionsT, steps
from pipelines.engine.steps.sql_step import SqlStep
from tdm.types.base import Problem

_ROWS_AT_ONCE = 30_000


def _add(rows: Spool, batch: pl.DataFrame) -> None:
    """In slices, since each cell becomes Python objects, and each list makes a batch longer."""
    for part in batch.iter_slices(_ROWS_AT_ONCE):
        rows.add(part)


class Unnesting(SqlStep[OptionsT]):
    """Goes over all rows once for each column that it takes apart. Until the end, a new column holds JSON."""

    learns_columns = True

    def plan(self, schema: Schema) -> Schema:
        self._rows, self._new = Spool(self.attempt.environment.folder), set[str]()
        return schema

    def push(self, batch: pl.DataFrame) -> None:
        _add(self._rows, self.attempt.good_rows(batch))

    def _rewrite(self, batches: Iterator[pl.DataFrame]) -> None:
        rows = Spool(self.attempt.environment.folder)
        for batch in batches:
            _add(rows, batch)
        self._rows = rows

    def _openings(self, name: str) -> set[str]:
        return {letter for batch in self._rows if name in batch for letter in nested.openings(batch[name])}

    def _spread(self, column: str, prefix: str) -> Schema:
        """Makes a column of each field of the column's objects."""
        names: dict[str, str] = {}
        taken = {name.casefold() for name in self.schema}

        def spread(batch: pl.DataFrame) -> pl.DataFrame:
            fields = nested.fields_of(batch[column]) if column in batch else {}
            for field in (field for field in fields if field not in names):
                names[field] = self._unused(prefix + (tidy_name(field) or "_"), taken)
            nested.refuse_too_many(taken)
            return with_values(batch, {names[field]: values for field, values in fields.items()})

        self._rewrite(map(spread, self._rows))
        self._new.update(names.values())
        return dict.fromkeys(names.values(), self.schema[column].holding(Storage.JSON))

    def _unused(self, name: str, taken: set[str]) -> str:
        if name.casefold() in taken:
            cause = f'The step "{self.name}" would give two columns the name "{name}".'
            raise ReviewNeeded("column_clash", cause, "Rename the column that has it before that step.")
        taken.add(name.casefold())
        return name

    def _result(self) -> Iterator[pl.DataFrame]:
        new = [name for name in self.schema if name in self._new]
        plain = [name for name in new if not (found := self._openings(name)) or not found <= {"[", "{"}]
        self.schema |= {name: self.schema[name].holding(Storage.TEXT) for name in plain}
        for batch in self._rows:
            batch = batch.with_columns(pl.lit(None, pl.String).alias(name) for name in new if name not in batch)
            for name in plain:
                batch = batch.with_columns(
                    values.alias(as_) for as_, values in nested.as_cells(name, batch[name]).items()
                )
            yield projected(batch, {name: name for name in self.schema}, self.schema)


class DecodeOptions(Options):
    column: SourceName
    fields: list[SourceName] | None = None
    """By default, all that some row has."""
    shape: Shape | None = None


@steps.register("decode_json")
class DecodeJson(Unnesting[DecodeOptions]):
    """The column becomes JSON, and the fields of its objects are added as columns."""

    label = "Decode JSON"
    options_model = DecodeOptions

    def plan(self, schema: Schema) -> Schema:
        (self._column,) = self.found(schema, [self.options.column])
        return super().plan(schema | {self._column: schema[self._column].holding(Storage.JSON)})

    def push(self, batch: pl.DataFrame) -> None:
        read = cast(batch[self._column], Storage.JSON)
        scalars = Problem(~read.values.str.contains(r"^\s*[\[{]"), "This JSON is neither an object nor a list.")
        batch = self.blame(batch, self.schema, [(self._column, problem) for problem in (*read.problems, scalars)])
        values = shaped(read.values, self.options.shape) if self.options.shape else read.values
        super().push(with_values(batch, {self._column: values}))

    def finish(self) -> Iterator[pl.DataFrame]:
        if (found := self._openings(self._column)) == {"[", "{"}:
            cause = f'The column "{self._column}" holds JSON objects in some rows, and lists in others.'
            raise ReviewNeeded("mixed_json", cause, "Filter it down to one of the two.")
        fields = self._spread(self._column, "") if found == {"{"} else {}
        wanted = fields if self.options.fields is None else self.options.fields
        self._new.update(name for name in wanted if name not in self.schema)
        self.schema = self.schema | {name: fields.get(name, Field()) for name in wanted if name in self._new}
        return self._result()


class FlattenOptions(Options):
    exclude: list[SourceName] = []
    """Their lists stay as they are."""


@steps.register("flatten")
class Flatten(Unnesting[FlattenOptions]):
    """Each list becomes rows and each object columns, until none is left. A row whose list is empty is filtered."""

    label = "Flatten JSON"
    options_model = FlattenOptions

    def plan(self, schema: Schema) -> Schema:
        self.require_whole_delivery()
        taken: set[str] = set()
        flat = {name: name.replace(".", "_") if field.may_nest else name for name, field in schema.items()}
        self._sources = {self._unused(target, taken): source for source, target in flat.items()}
        return super().plan({target: schema[source] for target, source in self._sources.items()})

    def push(self, batch: pl.DataFrame) -> None:
        super().push(projected(batch, self._sources, self.schema))

    def finish(self) -> Iterator[pl.DataFrame]:
        kept = {name.replace(".", "_").casefold() for name in self.options.exclude}
        # Spark's own __metadata is a map, which stays whole.
        is_open = {name: may_hold_json(field) for name, field in self.schema.items()}
        waiting = [(name, 0) for name in reversed(self.schema) if is_open[name] and name != "__metadata"]
        while waiting:
            name, depth = waiting.pop()
            found = self._openings(name) if depth < MAX_NESTING_DEPTH else set()
            with suppress(msgspec.DecodeError):  # Then it is text that only begins like JSON.
                if found == {"["} and name.casefold() not in kept:
                    self._explode(name)
                    waiting.append((name, depth + 1))
                elif found == {"{"} and self.schema[name].storage is Storage.JSON:
                    fields = self._spread(name, f"{name}_")
                    parts = (fields if own == name else {own: field} for own, field in self.schema.items())
                    self.schema = {own: field for part in parts for own, field in part.items()}
                    waiting += [(field, depth + 1) for field in reversed(fields)]
        self.schema = {name: replace(field, may_nest=False) for name, field in self.schema.items()}
        return self._result()

    def _explode(self, name: str) -> None:
        without_items = []

        def exploded(batch: pl.DataFrame) -> pl.DataFrame:
            items, places = nested.items_of(batch.get_column(name, default=pl.Series(dtype=pl.String)))
            without_items.append(batch.select(IDENTITY).filter(~pl.int_range(pl.len()).is_in(places.implode())))
            return with_values(batch[places], {name: items})

        self._rewrite(map(exploded, self._rows))
        for rows in without_items:
            self.attempt.fates.drop(rows, Fate.FILTERED, self.name)
        self._new.add(name)
        self.schema[name] = self.schema[name].holding(Storage.JSON)
