import polars as pl
from pydantic import field_validator

from config.core.errors import ReviewNeeded
from config.core.frames import nulls
from config.core.options import Options
from config.core.words import quoted
from pipelines.engine.renaming import squeezed
from pipelines.engine.schema import BOOKKEEPING, Field, Schema, missing_columns, no_columns, renamed
from pipelines.engine.steps.base import Step, steps


class ColumnMapping(Options):
    source: str | None = None
    """None gives an empty column."""
    target: str

    @field_validator("target")
    @classmethod
    def _is_free(cls, name: str) -> str:
        if not name or name in BOOKKEEPING:
            raise ValueError("A column cannot have this name.")
        return name


class MapOptions(Options):
    mappings: list[ColumnMapping]
    keep_unmapped: bool = False


@steps.register("map")
class Map(Step[MapOptions]):
    label = "Map columns"
    options_model = MapOptions

    def plan(self, schema: Schema) -> Schema:
        found = find_columns([mapping.source for mapping in self.options.mappings if mapping.source], schema)
        unmapped = [name for name in schema if name not in found.values()]
        self._sources = {mapping.target: found.get(mapping.source or "") for mapping in self.options.mappings}
        if self.options.keep_unmapped:
            if clashes := [name for name in unmapped if name in self._sources]:
                cause = f"The delivery has a column {quoted(clashes)}, and a mapping would write over it."
                raise ReviewNeeded("column_clash", cause, "Map that column to another name.")
            self._sources |= {name: name for name in unmapped}
        if not self._sources:
            raise no_columns(self.name)
        return {target: schema[source] if source else Field() for target, source in self._sources.items()}

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        columns = renamed(batch, {target: source for target, source in self._sources.items() if source})
        empty = {target: nulls(pl.String, batch.height) for target, source in self._sources.items() if not source}
        return pl.DataFrame(
            {name: batch[name] for name in BOOKKEEPING} | dict.fromkeys(self._sources) | columns | empty
        )


def find_columns(wanted: list[str], schema: Schema) -> dict[str, str]:
    found = {name: column for name in wanted if (column := find_column(name, schema))}
    if missing := [name for name in dict.fromkeys(wanted) if name not in found]:
        fix = "Choose another column in the pipeline's mapping, or correct the file and upload it again."
        raise missing_columns(missing, [name for name in schema if name not in found.values()], fix)
    return found


def find_column(wanted: str, names: Schema | list[str]) -> str | None:
    """Letter case and spacing make no difference, as long as only one column fits."""
    if wanted in names:
        return wanted
    alike = [name for name in names if squeezed(name) == squeezed(wanted)]
    return alike[0] if len(alike) == 1 else None
