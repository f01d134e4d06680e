from collections.abc import Iterator
from typing import Literal

import polars as pl

from config.core.errors import ReviewNeeded
from config.core.options import Options
from config.core.sources import native_mask
from config.core.storage_types import dtype_of
from config.core.words import quoted
from pipelines.engine.schema import BOOKKEEPING, Field, Schema, merged_origins, renamed
from pipelines.engine.sql.casts import cast, common_storage
from pipelines.engine.steps.base import Step, steps
from pipelines.engine.steps.map import find_column
from tdm.types.reading import nulls


class UnionOptions(Options):
    by: Literal["name", "position"] = "name"
    """By name, a column that an input lacks is empty in its rows."""


@steps.register("union")
class Union(Step[UnionOptions]):
    """The rows of all inputs. Where their types differ, a column gets one that holds both."""

    label = "Append"
    options_model = UnionOptions
    input_counts = range(2, 1000)

    def plan(self, schema: Schema) -> Schema:
        self._sources: list[dict[str, str]] = []
        fields: dict[str, list[Field]] = {}
        for step in self.inputs:
            self._sources.append(self._placed(step, list(fields or schema)))
            for target, source in self._sources[-1].items():
                fields.setdefault(target, []).append(step.schema[source])
        return {
            name: Field(common_storage((each.storage for each in alike), text_gives_way=False), merged_origins(alike))
            for name, alike in fields.items()
        }

    def _placed(self, step: Step[Options], names: list[str]) -> dict[str, str]:
        if self.options.by == "name":
            free = [name for name in names if name not in step.schema]
            placed: dict[str, str] = {}
            for name in step.schema:
                placed[find_column(name, [other for other in free if other not in placed]) or name] = name
            return placed
        if len(step.schema) != len(names):
            first = self.inputs[0].name
            cause = f'"{self.name}" appends by position, but "{first}" has {len(names)} columns'
            raise ReviewNeeded(
                "inputs_differ",
                f'{cause} and "{step.name}" has {len(step.schema)}.',
                "Select the same columns in both.",
            )
        if moved := [own for name, own in zip(names, step.schema, strict=True) if own != name and own in names]:
            warning = f'"{self.name}" appends by position, so {quoted(moved)} of "{step.name}" went into other columns.'
            self.attempt.warnings.append(warning)
        return dict(zip(names, step.schema, strict=True))

    def take(self, place: int, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        sources, given = self._sources[place], self.inputs[place].schema
        columns = renamed(batch, sources)
        for name, field in self.schema.items():
            if name not in sources:
                columns[name] = nulls(dtype_of(field.storage), batch.height)
            elif given[sources[name]].storage is not field.storage:
                columns[name] = cast(columns[name], field.storage).values
                if columns[name].dtype == pl.String:
                    columns[native_mask(name)] = columns[name].is_not_null()
        yield self.push(
            pl.DataFrame({name: batch[name] for name in BOOKKEEPING} | dict.fromkeys(self.schema) | columns)
        )

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        return batch
